/* Who has taken the time of a running step's ranks, for cosched status and its metrics. */
#include "cosched/cli/cli.h"
#include "cosched/cli/exposition.h"
#include "cosched/cli/survey.h"
#include "cosched/orders/counters.h"

#include <string.h>

#define MOST_SHOWN 5
#define LEAST_SHOWN 1e-4

static int most_first(const void *a, const void *b)
{
    int64_t more_ns =
        ((const struct noise_cause *)b)->taken_ns - ((const struct noise_cause *)a)->taken_ns;

    return (more_ns > 0) - (more_ns < 0);
}

static void show_cause(const struct noise_cause *cause, double share)
{
    struct problem programs = {""};

    for (int i = 0; i < NOISE_PROGRAMS && cause->programs[i].taken_ns; i++)
        if (strncmp(cause->programs[i].name, cause->name, sizeof(cause->programs[i].name) - 1) != 0)
            problem_append(&programs, ", ", cause->programs[i].name);
    print_line("    %-7s %s (%s%s%s)", share_format(share).text, cause->name,
               wire_noise_kind(cause->kind), *programs.text ? "; it ran " : "", programs.text);
}

void causes_show(const struct wire_step *step)
{
    struct noise_sums sums = step->noise;
    double ranks_ns = (double)sums.ranks_ns;
    int64_t length_ns = 0;

    for (int use = 0; use < WIRE_USES; use++)
        length_ns += step->spent_ns[use];
    if (!wire_noise_is_told(&sums, length_ns)) {
        if (!strcmp(step->state, "watched"))
            puts("  The ranks were seen running too little to tell what others took.");
        return;
    }
    printf("  Others took %s of the ranks' time on this node.\n",
           share_format((double)sums.taken_ns / ranks_ns).text);
    qsort(sums.causes, NOISE_CAUSES, sizeof(*sums.causes), most_first);
    for (int i = 0; i < MOST_SHOWN && (double)sums.causes[i].taken_ns >= LEAST_SHOWN * ranks_ns;
         i++)
        show_cause(&sums.causes[i], (double)sums.causes[i].taken_ns / ranks_ns);
}

size_t causes_label(const struct wire_step *step, struct labelled_cause found[NOISE_CAUSES])
{
    size_t count = 0;

    for (const struct noise_cause *c = step->noise.causes; c < step->noise.causes + NOISE_CAUSES;
         c++) {
        struct labelled_cause *same = found;
        char name[NOISE_NAME_SIZE];
        if (!c->taken_ns)
            continue;
        counters_name_cause(c->kind, c->name, name);
        found[count].taken_ns = 0;
        snprintf(found[count].labels, sizeof(found->labels), ",kind=\"%s\",cause=\"%s\"",
                 wire_noise_kind(c->kind), exposition_quote(name).text);
        while (strcmp(same->labels, found[count].labels) != 0)
            same++;
        same->taken_ns += c->taken_ns;
        count += same == found + count;
    }
    return count;
}
