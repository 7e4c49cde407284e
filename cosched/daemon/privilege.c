#include "cosched/daemon/privilege.h"

#include "cosched/daemon/task.h"

#include <linux/capability.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CAP(name) (UINT32_C(1) << CAP_##name)

/* Set other users' priorities, and see their threads where /proc is mounted with hidepid. */
#define SCHEDULING (CAP(SYS_NICE) | CAP(SYS_PTRACE) | CAP(DAC_OVERRIDE) | CAP(IPC_LOCK))
#define NETWORK (CAP(NET_ADMIN) | CAP(NET_RAW) | CAP(NET_BIND_SERVICE))

/* CAP_SYS_ADMIN lifts the rate limit on autogroups, and CAP_SYS_RESOURCE allows prlimit(). */
static const struct {
    const char *name;
    int rung;
    uint32_t capabilities;
} ranks[] = {
    [RANK_GUARD] = {"cosched-guard", RUNG_GUARD, SCHEDULING | CAP(SYS_ADMIN)},
    [RANK_DAEMON] = {"coschedd", RUNG_DAEMON, SCHEDULING | CAP(SYS_RESOURCE)},
    [RANK_CLERK] = {"cosched-clerk", RUNG_CLERK, SCHEDULING | CAP(SYS_ADMIN) | NETWORK},
    [RANK_ADMISSION] = {"cosched-admit", 0, CAP(DAC_OVERRIDE)},
    [RANK_ISOLATOR] = {"cosched-isolate", 0, SCHEDULING},
    [RANK_PTP4L] = {"ptp4l", RUNG_PROTECTED, NETWORK},
};

bool privilege_assume(enum rank rank)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct held[2];

    prctl(PR_SET_NAME, ranks[rank].name);
    if (ranks[rank].rung && !task_set_level(0, (struct level){LEVEL_FIFO, ranks[rank].rung}))
        return false;
    /* A page fault could wait for a file system whose daemons the job keeps off the CPU. */
    if (rank == RANK_GUARD || rank == RANK_DAEMON)
        mlockall(MCL_CURRENT);

    if (syscall(SYS_capget, &header, held) < 0)
        return false;
    uint32_t kept = held[0].permitted & ranks[rank].capabilities;
    struct __user_cap_data_struct wanted[2] = {{.effective = kept, .permitted = kept}};
    /* Otherwise root would get every capability back with exec(). */
    return syscall(SYS_capset, &header, wanted) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}
