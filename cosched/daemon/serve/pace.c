/* For the word "profile": how much each rank computes, by its own word. */
#include "cosched/daemon/serve/parts.h"

#define LARGEST_FIGURE 1e15F

/* Any process of the step can send any number, or none. */
static float bound(float figure, float most)
{
    return figure > 0 ? (figure < most ? figure : most) : 0;
}

void pace_hear(struct step_books *step, pid_t process, const struct wire_pace *pace,
               int64_t grid_ns)
{
    struct noise_detail *detail = &step->noise.kept.detail;
    const struct thread *first = step_find(step->step, process);
    int64_t elapsed_ns = ns_least(ns_most(pace->elapsed_ns, 0), grid_ns - detail->start_ns);
    uint32_t index = 0;

    while (index < detail->rank_count && detail->ranks[index].number != pace->rank)
        index++;
    if (!first || index == NOISE_RANKS || pace->rank < 0 || pace->rank > INT32_MAX)
        return;
    struct noise_rank *rank = &detail->ranks[index];
    detail->rank_count += index == detail->rank_count;
    step->threads[first->slot].noise.rank = index + 1;
    rank->number = (int32_t)pace->rank;
    if (elapsed_ns <= 0)
        return;
    rank->computing = bound((float)pace->computed_ns / (float)pace->elapsed_ns, 1);
    /* One that has gone silent must not speak for the node. */
    if (index != detail->paced_by && rank->computing < detail->ranks[detail->paced_by].computing &&
        elapsed_ns < 4 * detail->profile_ns)
        return;
    detail->paced_by = index;
    detail->profile_start_ns = grid_ns - elapsed_ns;
    detail->profile_ns = elapsed_ns;
    detail->waits = ns_most(pace->waits, 0);
    for (int i = 0; i < NOISE_GRAINS; i++)
        detail->grains[i] =
            (struct noise_grain){bound(pace->grains[i].count, LARGEST_FIGURE),
                                 bound(pace->grains[i].seconds, (float)elapsed_ns / NS_PER_S)};
}

uint16_t pace_find_rank(const struct step_books *step, const struct thread *thread)
{
    const struct thread *first =
        !thread || thread->tid == thread->process ? thread : step_find(step->step, thread->process);
    unsigned rank = first ? step->threads[first->slot].noise.rank : 0;

    return rank ? rank - 1 : NOISE_NO_RANK;
}
