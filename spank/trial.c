#include "spank/trial.h"

#include "cosched/core/class.h"
#include "cosched/core/trial.h"

#include <string.h>

void trial_prepare(spank_t spank, const struct option_value *option, bool is_heterogeneous,
                   struct wire_join *request)
{
    (void)spank;
    /* The policy picks jobs by their ids, and each component has its own. */
    request->flags |= (option->trial ? WIRE_TRIAL : 0) |
                      (option->no_trial || is_heterogeneous ? WIRE_NO_TRIAL : 0);
}

void trial_announce(const struct wire_join *step, bool has_trial)
{
    bool has_asked = step->flags & WIRE_TRIAL;

    if (has_trial && !has_asked)
        slurm_spank_log("cosched: the site gives this job a trial: class %s is on for only half of "
                        "the time, to measure its gain (decline with --cosched=%s,trial=no)",
                        step->class_name, step->class_name);
    if (has_asked && !has_trial)
        slurm_spank_log("cosched: class %s only watches, so a trial has nothing to compare; the "
                        "step runs without one",
                        step->class_name);
}

static struct problem explain(const struct wire_join *step, bool spoiled)
{
    const struct wire_trial *trial = &step->details.trial;
    struct trial_sums sums;
    struct problem line;

    memcpy(&sums, trial->sums, sizeof(sums));
    struct trial_result result = trial_judge(&sums, trial->block_ns);
    bool is_clear = result.low > 1 || result.high < 1;
    if (spoiled)
        problem_set(&line,
                    "no result, as windows overflowed: the job would gain by starving the system");
    else if (!trial->counts)
        problem_set(&line, "no result, as the program made no blocking MPI collective that the "
                           "hook saw, and did not call cosched_progress()");
    else if (!result.is_told)
        problem_set(&line,
                    "the run was too short, with %lld usable pairs of blocks; about %s of steady "
                    "progress would do",
                    (long long)result.pairs, duration_format(result.needed_ns).text);
    else
        problem_set(&line,
                    "class %s ran %.3f times as fast as plain (95%% interval %.3f to %.3f, from "
                    "%lld pairs of blocks), %s",
                    step->class_name, result.value, result.low, result.high,
                    (long long)result.pairs,
                    !is_clear        ? "which shows no difference"
                    : result.low > 1 ? "a gain"
                                     : "a loss");
    if (!spoiled && result.is_told && result.needed_ns && !is_clear)
        problem_set(&line, "%s; the run was too short to tell 5%%, and about %s would do",
                    line.text, duration_format(result.needed_ns).text);
    return line;
}

void trial_conclude(const struct wire_join *step, struct notices *notices, uint32_t node_count)
{
    const struct wire_class *class = &step->details.class;
    struct class_text stayed = class_format_constants(class->pin, class->measures, class->balance,
                                                      step->details.collections.processes);
    bool spoiled = step->details.trial.spoiled, elsewhere = false;

    /* A script, or a job that has not asked, needs no word that it has made no progress. */
    if (!step->details.trial.counts &&
        (step->step_id == WIRE_BATCH_STEP || !(step->flags & WIRE_TRIAL)))
        return;
    bool knows_all = notices_has_any_told(notices, node_count, WIRE_SPOILED_TRIAL, &elsewhere);
    slurm_spank_log("cosched: trial: %s%s%s%s%s", explain(step, spoiled || elsewhere).text,
                    *stayed.text ? "; " : "", stayed.text,
                    *stayed.text ? " stayed on throughout" : "",
                    knows_all ? "" : "; this holds only if no other node has told of overflows");
}
