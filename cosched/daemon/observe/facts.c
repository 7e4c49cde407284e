#include "cosched/daemon/observe/facts.h"

size_t step_position(const struct step *step, pid_t tid)
{
    size_t low = 0, high = step->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (step->threads[middle]->tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct thread *step_find(const struct step *step, pid_t tid)
{
    size_t i = step_position(step, tid);

    return i < step->count && step->threads[i]->tid == tid ? step->threads[i] : NULL;
}

struct thread *step_find_process(const struct step *step, pid_t process)
{
    struct thread *thread = step_find(step, process);

    for (size_t i = 0; !thread && i < step->count; i++)
        if (step->threads[i]->process == process)
            thread = step->threads[i];
    return thread;
}

const struct step *facts_find_tag(const struct facts *facts, uint32_t tag)
{
    FOR_EACH_STEP (step, facts)
        if (step->tag == tag)
            return step;
    return NULL;
}

bool facts_only_watch(const struct facts *facts)
{
    FOR_EACH_STEP (step, facts)
        if (!step_is_watched(step))
            return false;
    return true;
}
