/* Numbers and durations as people write them, in any locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

bool integer_parse(const char *text, int64_t least, int64_t most, int64_t *value);

/* "90", "90%" or "92.5%", in hundredths of a percent. */
bool percent_parse(const char *text, int64_t *hundredths);

/* "500ms" or "0.5s". A bare number counts in `bare_unit_ns`, or is refused if that is 0. */
bool duration_parse(const char *text, int64_t bare_unit_ns, int64_t *ns);

struct duration_text {
    char text[32];
};

/* To four digits or so, in the largest unit that fits: "1.86s", "-300ms". */
struct duration_text duration_format(int64_t ns);

/* To two digits, and never as nothing: "11%", "0.42%", "under 0.01%". */
struct duration_text share_format(double share);

static inline int64_t ns_least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t ns_most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}
