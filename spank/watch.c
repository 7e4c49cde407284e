#include "spank/watch.h"

#include "cosched/core/option.h"
#include "cosched/core/tally.h"
#include "cosched/wire/wire.h"

#include <slurm/spank.h>
#include <stdio.h>
#include <string.h>

#define SAFE_IN_A_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./~+-:@=%"

/* The user is meant to paste it into a shell. */
static struct problem quote(const char *folder)
{
    const char *mark = folder[strspn(folder, SAFE_IN_A_SHELL)] ? "'" : "";
    size_t home = *mark && !strncmp(folder, "~/", 2) ? 2 : 0;
    struct problem word;

    problem_set(&word, "%s%.*s%s", *folder == '-' ? "./" : "", (int)home, folder, mark);
    for (const char *rest = folder + home, *end; *rest; rest = end + (*end != '\0')) {
        end = strchrnul(rest, '\'');
        problem_set(&word, "%s%.*s%s", word.text, (int)(end - rest), rest, *end ? "'\\''" : "");
    }
    problem_set(&word, "%s%s", word.text, mark);
    return word;
}

static struct problem point_to_report(struct ending ending)
{
    char folder[OPTION_MAX_LENGTH + 1], what[32] = "the causes";
    struct problem advice;

    if (ending.node_count > 1)
        snprintf(what, sizeof(what), "all %u nodes", ending.node_count);
    if (ending.folder &&
        option_expand_report(ending.folder, ending.step->job_id, folder, sizeof(folder)))
        problem_set(&advice, "for %s, run: cosched report %s", what, quote(folder).text);
    else
        problem_set(&advice, "for %s, run it with --cosched=%s,report=DIR", what,
                    ending.step->class_name);
    return advice;
}

void watch_conclude(struct ending ending)
{
    const struct noise_sums *sums = ending.sums;
    struct tally tally;

    memcpy(&tally, ending.step->tally.totals, sizeof(tally));
    int64_t length_ns = ending.at_ns - tally.since_ns;
    bool is_told = wire_noise_is_told(sums, length_ns);
    /* A script that only waits for its steps leaves the word to them. */
    bool only_waits = wire_only_waits(ending.step->step_id, sums, length_ns);

    if (!wire_class_only_watches(&ending.step->details.class) || length_ns < NOISE_TOLD_NS ||
        only_waits)
        return;
    if (is_told)
        slurm_spank_log("cosched: on %s, others took %s of the ranks' time; %s", ending.node_name,
                        share_format((double)sums->taken_ns / (double)sums->ranks_ns).text,
                        point_to_report(ending).text);
    else
        slurm_spank_log(
            "cosched: on %s, the ranks were seen running too little to tell what others took; %s",
            ending.node_name, point_to_report(ending).text);
}
