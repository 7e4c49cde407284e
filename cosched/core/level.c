#include "cosched/core/level.h"

#include "cosched/core/quantity.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *const names[] = {
    [LEVEL_OWN] = "own", [LEVEL_IDLE] = "idle", [LEVEL_NICE] = "nice",
    [LEVEL_RR] = "rr",   [LEVEL_FIFO] = "fifo",
};

bool level_parse(const char *text, struct level *level)
{
    size_t length = strcspn(text, ":");
    int64_t value = 0;

    for (enum level_kind kind = LEVEL_IDLE; kind <= LEVEL_FIFO; kind++) {
        if (strlen(names[kind]) != length || strncasecmp(text, names[kind], length) != 0)
            continue;
        if ((kind == LEVEL_IDLE) != !text[length])
            return false;
        if (kind == LEVEL_NICE &&
            !integer_parse(text + length + 1, -20, LEVEL_WEAKEST_NICE, &value))
            return false;
        if (kind > LEVEL_NICE && !integer_parse(text + length + 1, 1, LEVEL_MAX_PRIORITY, &value))
            return false;
        *level = (struct level){kind, (int)value};
        return true;
    }
    return false;
}

struct level_text level_format(struct level level)
{
    struct level_text out;

    if (level.kind < LEVEL_NICE)
        snprintf(out.text, sizeof(out.text), "%s", names[level.kind]);
    else
        snprintf(out.text, sizeof(out.text), "%s:%d", names[level.kind], level.value);
    return out;
}

bool level_is_realtime(struct level level)
{
    return level.kind >= LEVEL_RR;
}

bool level_equal(struct level a, struct level b)
{
    return a.kind == b.kind && a.value == b.value;
}

int level_rank(struct level level)
{
    if (level_is_realtime(level))
        return 100 + level.value;
    return level.kind == LEVEL_IDLE ? -100 : -level.value;
}
