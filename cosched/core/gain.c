#include "cosched/core/gain.h"

#include <stdlib.h>

#define GUESSES_PER_PROOF 4
#define SHORTEST_DELAY_NS NS_PER_MS
#define LONGEST_DELAY_NS (16 * NS_PER_MS)
#define TRIALS_TO_IGNORE 4
#define BETWEEN_TRIALS_NS (8 * NS_PER_S) /* so that they cost a job which does wait under 1% */
#define SHORTEST_IGNORING_NS (4 * NS_PER_S)
#define LONGEST_IGNORING_NS (64 * NS_PER_S)

static int64_t judge_trial(struct gain *gain, int64_t cycle_ns, int64_t now_ns)
{
    bool unmoved = llabs(cycle_ns - gain->cycle_ns) < gain->delay_ns / 4;

    gain->unmoved = unmoved ? gain->unmoved + 1 : 0;
    if (unmoved && gain->unmoved < TRIALS_TO_IGNORE)
        return gain->delay_ns;
    gain->delay_ns = gain->cycle_ns = gain->unmoved = 0;
    if (!unmoved) {
        gain->ignored_for_ns = 0;
        gain->next_trial_ns = now_ns + BETWEEN_TRIALS_NS;
        return 0;
    }
    if (gain->ignored_for_ns < LONGEST_IGNORING_NS)
        gain->ignored_for_ns =
            gain->ignored_for_ns ? 2 * gain->ignored_for_ns : SHORTEST_IGNORING_NS;
    gain->ignored_until_ns = now_ns + gain->ignored_for_ns;
    return GAIN_NEVER;
}

int64_t gain_note_wake(struct gain *gain, int64_t now_ns)
{
    int64_t cycle_ns = now_ns - gain->woken_ns;
    int64_t delay_ns = ns_least(cycle_ns / 2, LONGEST_DELAY_NS);

    gain->woken_ns = now_ns;
    if (gain_is_proven(gain, now_ns))
        return 0;
    if (now_ns < gain->ignored_until_ns)
        return GAIN_NEVER;
    if (gain->delay_ns)
        return judge_trial(gain, cycle_ns, now_ns);

    /* A delay shows only against a steady beat. Without one, the job has the benefit of doubt. */
    bool steady = delay_ns >= SHORTEST_DELAY_NS && llabs(cycle_ns - gain->cycle_ns) < delay_ns / 4;
    gain->cycle_ns = cycle_ns;
    return gain->delay_ns = steady && now_ns >= gain->next_trial_ns ? delay_ns : 0;
}

void gain_note_proof(struct gain *gain, int64_t now_ns)
{
    *gain = (struct gain){gain->woken_ns, .proven_until_ns = now_ns + GAIN_PROOF_LASTS_NS};
}

void gain_note_guess(struct gain *gain)
{
    if (++gain->guesses >= GUESSES_PER_PROOF)
        gain->proven_until_ns = 0;
}

bool gain_is_proven(const struct gain *gain, int64_t now_ns)
{
    return now_ns < gain->proven_until_ns;
}
