#include "cosched/clerk/origin.h"

bool origin_find(pid_t tid, pid_t daemon, struct origin *origin)
{
    struct task_status status;

    *origin = (struct origin){tid == daemon ? NOISE_COSCHED : NOISE_USER, .name = "another user"};
    return task_read_status(tid, &status);
}
