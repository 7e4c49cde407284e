#include "spank/testimony.h"

#include <slurm/spank.h>
#include <string.h>

#define LOST_SHARE 10 /* of the blocks, that one node may have lost beyond the one that counts */

static bool is_better(const struct testimony *one, const struct testimony *other)
{
    int lead = wire_counted_rank(one->counts) - wire_counted_rank(other->counts);

    if (lead || one->result.pairs != other->result.pairs)
        return lead ? lead > 0 : one->result.pairs > other->result.pairs;
    return strcmp(one->node_name, other->node_name) < 0;
}

void testimonies_add(struct testimonies *all, const struct testimony *testimony)
{
    struct testimony new = *testimony;

    new.node_name[sizeof(new.node_name) - 1] = new.class_name[sizeof(new.class_name) - 1] = '\0';
    new.stayed_on[sizeof(new.stayed_on) - 1] = new.conduct.cause[sizeof(new.conduct.cause) - 1] =
        '\0';
    if (!all->count++)
        all->best = all->most_aside = all->most_lost = all->briefest = new;
    all->blocks_differ |= memcmp(&new.blocks, &all->best.blocks, sizeof(new.blocks)) != 0;
    if (is_better(&new, &all->best))
        all->best = new;
    if (new.conduct.aside > all->most_aside.conduct.aside)
        all->most_aside = new;
    if (new.conduct.lost > all->most_lost.conduct.lost)
        all->most_lost = new;
    all->overflowed |= new.conduct.overflowed != 0;
    if (new.conduct.blocks < all->briefest.conduct.blocks)
        all->briefest = new;
    all->of_components += new.node_index ? 0 : new.node_count;
    all->largest_component = (uint32_t)ns_most(all->largest_component, new.node_count);
}

static struct problem describe(const struct testimony *node, const char *what, int32_t blocks)
{
    struct problem words;

    problem_set(&words, "%s %s in %d of %d blocks with the class (%s)", node->node_name, what,
                blocks, node->conduct.blocks, node->conduct.cause);
    return words;
}

static struct problem describe_aside(const struct testimonies *all)
{
    return describe(&all->most_aside, "had stepped aside", all->most_aside.conduct.aside);
}

/* Returns false, and says why, if nothing can be claimed. */
static bool is_sound(const struct testimonies *all, struct problem *doubt)
{
    const struct testimony *best = &all->best;
    const struct wire_conduct *worst = &all->most_lost.conduct;
    uint32_t expected = (uint32_t)ns_most(all->of_components, all->largest_component);

    if (all->overflowed)
        return problem_set(doubt, "windows overflowed: the job would gain by starving the system");
    if (all->count < expected)
        return problem_set(doubt, "only %u of %u nodes told of the trial", all->count, expected);
    if (all->blocks_differ)
        return problem_set(doubt, "the nodes had different blocks");
    /* A block may end between the ends of two nodes' tasks. */
    if (((int64_t)best->conduct.blocks - all->briefest.conduct.blocks - 1) * LOST_SHARE >
        best->conduct.blocks)
        return problem_set(doubt, "%s had the trial for only %d of %d blocks with the class",
                           all->briefest.node_name, all->briefest.conduct.blocks,
                           best->conduct.blocks);
    if (wire_was_mostly_aside(&all->most_aside.conduct))
        return problem_set(doubt, "%s", describe_aside(all).text);
    if (((int64_t)worst->lost - best->conduct.lost) * LOST_SHARE > worst->blocks ||
        (!best->result.is_told && 2 * (int64_t)worst->lost > worst->blocks))
        return problem_set(doubt, "%s",
                           describe(&all->most_lost, "could not take part", worst->lost).text);
    return best->counts ||
           problem_set(doubt, "the program made no MPI collective or step of an optimizer that "
                              "cosched saw, and did not call cosched_progress()");
}

static struct problem describe_result(const struct testimonies *all)
{
    const struct trial_result *result = &all->best.result;
    bool is_clear = result->low > 1 || result->high < 1;
    struct problem line;

    problem_set(&line,
                "class %s ran %.3f times as fast as plain (95%% interval %.3f to %.3f, from "
                "%lld pairs of blocks), %s",
                all->best.class_name, result->value, result->low, result->high,
                (long long)result->pairs,
                !is_clear         ? "which shows no difference"
                : result->low > 1 ? "a gain"
                                  : "a loss");
    if (result->needed_ns && !is_clear)
        problem_set(&line, "%s; the run was too short to tell 5%%, and about %s would do",
                    line.text, duration_format(result->needed_ns).text);
    if (all->most_aside.conduct.aside)
        problem_set(&line, "%s; %s", line.text, describe_aside(all).text);
    if (*all->best.stayed_on)
        problem_set(&line, "%s; %s stayed on throughout", line.text, all->best.stayed_on);
    if (all->best.is_partial)
        problem_set(&line, "%s; this holds only if the job's other nodes kept to the trial",
                    line.text);
    return line;
}

void testimonies_tell(const struct testimonies *all)
{
    const struct trial_result *result = &all->best.result;
    struct problem doubt;
    bool has_doubt = !is_sound(all, &doubt);

    if (!has_doubt && result->is_told)
        slurm_spank_log("cosched: trial: %s", describe_result(all).text);
    else if (all->best.is_wanted && has_doubt)
        slurm_spank_log("cosched: trial: no result, as %s", doubt.text);
    else if (all->best.is_wanted)
        slurm_spank_log("cosched: trial: the run was too short, with %lld usable pairs of blocks; "
                        "about %s of steady progress would do",
                        (long long)result->pairs, duration_format(result->needed_ns).text);
}
