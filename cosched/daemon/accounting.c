#include "cosched/daemon/accounting.h"

#include "cosched/wire/wire.h"

void accounting_book_time(struct step *step, int64_t now_ns)
{
    enum standing standing = step->roster.crew.standing;
    enum wire_use use = standing == STANDING_FAVORED  ? WIRE_USE_FAVORED
                        : standing == STANDING_WINDOW ? WIRE_USE_WINDOW
                        : step->pause == PAUSE_CLOCK  ? WIRE_USE_OUT_OF_SYNC
                                                      : WIRE_USE_PAUSED;

    /* Until its verdict, Slurm holds the tasks. */
    if (step->answered && now_ns > step->tallied_ns)
        tally_spend(&step->tally, use, step->pause ? 0 : step->detached_share,
                    now_ns - step->tallied_ns);
    step->tallied_ns = now_ns > step->tallied_ns ? now_ns : step->tallied_ns;
}

void accounting_count_detached(struct step *step, int64_t now_ns)
{
    struct census census = roster_census(&step->roster);

    accounting_book_time(step, now_ns);
    step->detached_share = census.threads ? (double)census.detached / census.threads : 0;
}

bool accounting_book_waits(struct step *step, bool at_tick)
{
    enum standing standing = step->waits_due ? step->ended_standing : step->roster.crew.standing;

    if (!(step->admission.flags & WIRE_REPORT) || (!at_tick && !step->waits_due))
        return false;
    if (!at_tick && standing == STANDING_WINDOW)
        return true;
    int64_t waited_ns = roster_take_waits(&step->roster, step->waits_due);
    if (standing != STANDING_OUT)
        step->tally.waited_ns[standing == STANDING_FAVORED ? WIRE_USE_FAVORED : WIRE_USE_WINDOW] +=
            waited_ns;
    step->waits_due = false;
    return false;
}

void accounting_send(struct step *step)
{
    accounting_book_time(step, instant_now().monotonic_ns);
    if (step->answered && step->admission.flags & WIRE_REPORT)
        wire_send(step->fd, &step->tally, sizeof(step->tally));
}
