/* The Theil-Sen line: its slope is the median of the slopes between all pairs of samples. */
#include "clocksync/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The fewest samples whose line survives one outlier. */
#define MIN_SAMPLES 5

/* Four median deviations are 2.7 standard ones. */
#define SCATTER_DEVIATIONS 4

/* A miss below this is never reason to drop the history. */
#define MIN_STRAY_NS (20.0 * USEC)

/* Relative to the newest sample, where a double is exact enough. */
struct line {
    double offset_ns;
    double rate;
    double scatter_ns;
};

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;

    return (a > b) - (a < b);
}

static double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof(*values), compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double elapsed_ns(const struct fit *fit, int from, int to)
{
    return (double)(fit->samples[to].monotonic_ns - fit->samples[from].monotonic_ns);
}

static double gained_ns(const struct fit *fit, int from, int to)
{
    return (double)(fit->samples[to].offset_ns - fit->samples[from].offset_ns);
}

static double residual_ns(const struct fit *fit, const struct line *line, int i)
{
    return gained_ns(fit, 0, i) - line->offset_ns - line->rate * elapsed_ns(fit, 0, i);
}

static struct line fit_line(const struct fit *fit)
{
    double values[FIT_SAMPLES * (FIT_SAMPLES - 1) / 2];
    struct line line = {0};
    int pairs = 0;

    for (int i = 0; i < fit->count; i++)
        for (int j = 0; j < i; j++)
            values[pairs++] = gained_ns(fit, i, j) / elapsed_ns(fit, i, j);
    line.rate = median(values, pairs);

    for (int i = 0; i < fit->count; i++)
        values[i] = residual_ns(fit, &line, i);
    line.offset_ns = median(values, fit->count);

    for (int i = 0; i < fit->count; i++)
        values[i] = fabs(residual_ns(fit, &line, i));
    line.scatter_ns = SCATTER_DEVIATIONS * median(values, fit->count);
    return line;
}

/* A long run of strays means that a clock has jumped or changed its rate. */
static bool is_outdated(const struct fit *fit, const struct line *line)
{
    for (int i = 0; i < MIN_SAMPLES; i++)
        if (fabs(residual_ns(fit, line, i)) <= line->scatter_ns + MIN_STRAY_NS)
            return false;
    return true;
}

/*
 * One stray is a late time stamp, but two may be the start of such a run. So the newest counts as
 * far as the one before bears it out: under a slew, and with uneven polls, up to fourfold.
 */
static double miss_ns(const struct fit *fit, const struct line *line)
{
    double newest_ns = fabs(residual_ns(fit, line, 0));
    double credible_ns = 4 * fabs(residual_ns(fit, line, 1));

    return newest_ns < credible_ns ? newest_ns : credible_ns;
}

void fit_add(struct fit *fit, struct sample sample, int64_t bias_ns, struct estimate *estimate)
{
    if (fit->count > 0 && sample.monotonic_ns <= fit->samples[0].monotonic_ns)
        return;
    memmove(fit->samples + 1, fit->samples, (FIT_SAMPLES - 1) * sizeof(sample));
    fit->samples[0] = sample;
    if (fit->count < FIT_SAMPLES)
        fit->count++;
    if (fit->count < MIN_SAMPLES)
        return;

    struct line line = fit_line(fit);
    if (is_outdated(fit, &line)) {
        fit->count = MIN_SAMPLES;
        line = fit_line(fit);
    }

    double doubt_ns = line.scatter_ns + miss_ns(fit, &line);
    *estimate = (struct estimate){
        .bounded = true,
        .monotonic_ns = sample.monotonic_ns,
        .offset_ns = sample.offset_ns + whole_ns(line.offset_ns),
        .error_ns = bias_ns + whole_ns(doubt_ns),
        .rate = line.rate,
        .rate_error = 2 * doubt_ns / elapsed_ns(fit, fit->count - 1, 0),
    };
}
