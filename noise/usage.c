#include "noise/usage.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void die(int status, const struct problem *problem)
{
    fprintf(stderr, "cosched: %s\n", problem->text);
    exit(status);
}

int64_t time_option(const char *name, const char *value, int64_t least_ns, int64_t most_ns)
{
    struct problem problem;
    int64_t ns;

    if (duration_parse(value, NS_PER_S, &ns) && ns >= least_ns && ns <= most_ns)
        return ns;
    problem_set(&problem, "--%s needs a time from %s to %s, not '%.64s'", name,
                duration_format(least_ns).text, duration_format(most_ns).text, value);
    die(2, &problem);
}

int64_t number_option(const char *name, const char *value, int64_t least, int64_t most)
{
    struct problem problem;
    int64_t number;

    if (integer_parse(value, least, most, &number))
        return number;
    problem_set(&problem, "--%s needs a number from %" PRId64 " to %" PRId64 ", not '%.64s'", name,
                least, most, value);
    die(2, &problem);
}
