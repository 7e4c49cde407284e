#include "pmix-hook/lib/pattern.h"

#include "cosched/linux/clock.h"

#define SHORTEST_GAP_NS (16 * NS_PER_MS)  /* a shorter one is a small part of any block */
#define HARMLESS_GAP_NS (250 * NS_PER_MS) /* to have counted unevenly before it was found */
#define FORGOTTEN_AFTER 16                /* times a gap's length */

static int64_t fade(int64_t longest, int64_t latest)
{
    return ns_most(longest - longest / 16, latest);
}

/*
 * A stall looks like a stretch of computing, and a class makes one in each window. So long gaps are
 * a pattern only if they take most of the time, or if they come after a fixed number of
 * collectives.
 */
static bool is_in_pattern(const struct pattern *pattern, int64_t now_ns)
{
    return now_ns - pattern->burst_ns <= pattern->gap_ns || pattern->burst <= pattern->fixed_burst;
}

static void end_burst(struct pattern *pattern, int64_t gap_ns, int64_t now_ns)
{
    if (pattern->burst == pattern->last_burst)
        pattern->fixed_burst = pattern->burst;
    pattern->holds = 2 * pattern->gap_ns >= gap_ns && is_in_pattern(pattern, now_ns - gap_ns);
    pattern->longest_burst = pattern->holds ? fade(pattern->longest_burst, pattern->burst) : 0;
    pattern->gap_ns = fade(pattern->gap_ns, gap_ns);
    pattern->is_new = pattern->holds && gap_ns > ns_most(4 * pattern->found_ns, HARMLESS_GAP_NS);
    if (pattern->is_new)
        pattern->found_ns = gap_ns;
    pattern->last_burst = pattern->burst;
    pattern->burst = 0;
    pattern->burst_ns = now_ns;
}

int64_t pattern_hear(struct pattern *pattern, int64_t now_ns)
{
    int64_t gap_ns = pattern->last_ns ? now_ns - pattern->last_ns : 0,
            count = ++pattern->unreported;
    bool is_long = gap_ns >= ns_most(pattern->gap_ns / 2, SHORTEST_GAP_NS);
    bool held = pattern->holds;

    pattern->last_ns = now_ns;
    pattern->is_new = false;
    if (is_long)
        end_burst(pattern, gap_ns, now_ns);
    pattern->burst++;
    pattern->holds &= is_in_pattern(pattern, now_ns);
    if (now_ns - pattern->burst_ns > FORGOTTEN_AFTER * pattern->gap_ns)
        pattern->gap_ns = 0;
    /* Where a pattern has several long gaps, only the one after its largest burst ends it. */
    if (held && pattern->holds && !pattern->is_new &&
        (!is_long || 4 * count < 3 * pattern->longest_burst))
        return 0;
    pattern->unreported = 0;
    return count;
}
