#include "cosched/core/quantity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LARGEST (INT64_MAX / 100) /* that one more digit cannot make overflow */

static const struct {
    const char *name;
    int64_t ns;
} units[] = {
    {"s", NS_PER_S},   {"ms", NS_PER_MS}, {"us", NS_PER_US},   {"ns", 1},
    {"µs", NS_PER_US}, {"sec", NS_PER_S}, {"msec", NS_PER_MS}, {"usec", NS_PER_US},
    {"μs", NS_PER_US}, /* with the Greek letter, which looks like the micro sign */
};

/* Reads `length` characters such as "1.25" and multiplies by `unit`, which must be exact. */
static bool scale(const char *text, size_t length, int64_t unit, int64_t *value)
{
    size_t whole = strspn(text, DIGITS);

    if (length == 0 || (length == 1 && !whole))
        return false;
    *value = 0;
    for (size_t i = 0; i < whole; i++) {
        if (*value > LARGEST)
            return false;
        *value = *value * 10 + (text[i] - '0') * unit;
    }
    for (size_t i = whole + 1; i < length; i++) {
        unit /= 10;
        if (text[i] == '.' || (!unit && text[i] != '0'))
            return false;
        *value += (text[i] - '0') * unit;
    }
    return true;
}

bool integer_parse(const char *text, int64_t least, int64_t most, int64_t *value)
{
    const char *digits = text + (*text == '-' || *text == '+');
    size_t length = strspn(digits, DIGITS);

    if (!length || length > 18 || digits[length])
        return false;
    *value = 0;
    for (size_t i = 0; i < length; i++)
        *value = *value * 10 + (digits[i] - '0');
    if (*text == '-')
        *value = -*value;
    return *value >= least && *value <= most;
}

bool percent_parse(const char *text, int64_t *hundredths)
{
    size_t length = strspn(text, DIGITS ".");
    const char *sign = text + length + strspn(text + length, " ");

    return (!*sign || !strcmp(sign, "%")) && scale(text, length, 100, hundredths);
}

bool duration_parse(const char *text, int64_t bare_unit_ns, int64_t *ns)
{
    size_t length = strspn(text, DIGITS ".");
    const char *unit = text + length + strspn(text + length, " ");

    if (!*unit)
        return bare_unit_ns && scale(text, length, bare_unit_ns, ns);
    for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++)
        if (!strcasecmp(unit, units[i].name))
            return scale(text, length, units[i].ns, ns);
    return false;
}

struct duration_text duration_format(int64_t ns)
{
    uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    struct duration_text out;
    size_t i = 0;

    while (size && size < (uint64_t)units[i].ns)
        i++;
    uint64_t unit = units[i].ns;
    int end = snprintf(out.text, sizeof(out.text), "%s%" PRIu64 ".%03" PRIu64, ns < 0 ? "-" : "",
                       size / unit, size % unit * 1000 / unit);
    while (out.text[end - 1] == '0')
        end--;
    end -= out.text[end - 1] == '.';
    snprintf(out.text + end, sizeof(out.text) - end, "%s", units[i].name);
    return out;
}

struct duration_text share_format(double share)
{
    int hundredths = share < 1 ? (int)(share * 10000 + 0.5) : 10000;
    struct duration_text out = {"under 0.01%"};

    if (hundredths >= 995)
        snprintf(out.text, sizeof(out.text), "%d%%", (hundredths + 50) / 100);
    else if (hundredths >= 100)
        snprintf(out.text, sizeof(out.text), "%d.%d%%", (hundredths + 5) / 100,
                 (hundredths + 5) / 10 % 10);
    else if (share >= 1e-4)
        snprintf(out.text, sizeof(out.text), "0.%02d%%", hundredths);
    return out;
}
