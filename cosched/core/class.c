#include "cosched/core/class.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

const char *const balance_names[] = {"no", "uniform", "adaptive"};
const char *const measure_names[] = {"daemons", "interrupts", "workqueues", "block"};

bool class_name_check(const char *name, struct problem *problem)
{
    static const char *const reserved[] = {"off", "help", "strict", "detached"};

    if (!strspn(name, ALPHANUMERIC) || name[strspn(name, ALPHANUMERIC "_.-")] ||
        strlen(name) >= CLASS_NAME_SIZE)
        return problem_set(problem,
                           "'%.64s' is not a class name: use up to %d letters, digits, '_', '.' "
                           "and '-', with a letter or digit first",
                           name, CLASS_NAME_SIZE - 1);
    for (size_t i = 0; i < sizeof(reserved) / sizeof(*reserved); i++)
        if (!strcasecmp(name, reserved[i]))
            return problem_set(problem, "'%s' is a word of --cosched, so it cannot name a class",
                               name);
    return true;
}

struct level class_level(const struct job_class *class, enum standing standing, enum role role)
{
    if (standing == STANDING_OUT)
        return (struct level){LEVEL_OWN, 0};

    struct level level = standing == STANDING_FAVORED ? class->favored : class->unfavored;
    if (role == ROLE_HELPER && level_is_realtime(level))
        level.value++;
    return level;
}

int64_t class_floor(const struct job_class *class, int64_t stock_floor_ns, bool guard_is_shrunk)
{
    if (!class->reserves)
        return 0;
    return class->shrinks && guard_is_shrunk ? SHRUNK_WINDOW_NS : stock_floor_ns;
}

bool class_places_threads(const struct job_class *class)
{
    return class->pin || class->balance;
}

static void append(struct class_text *out, const char *separator, const char *word)
{
    size_t used = strlen(out->text);

    snprintf(out->text + used, sizeof(out->text) - used, "%s%s",
             separator + (!used && *separator == ' '), word);
}

struct class_text class_format_extras(const struct job_class *class)
{
    struct class_text out = {""};

    if (!class->elastic && schedule_flips(&class->schedule))
        append(&out, " Window=", "fixed");
    if (!class->rescue && !class_only_watches(class))
        append(&out, " Rescue=", "no");
    if (*class->defer)
        append(&out, " Defer=", class->defer);
    if (class->pin)
        append(&out, " Pin=", "yes");
    if (class->measures == ALL_MEASURES)
        append(&out, " Isolate=", "yes");
    for (unsigned i = 0; i < MEASURE_KINDS && class->measures != ALL_MEASURES; i++)
        if (class->measures & 1U << i)
            append(&out, class->measures & ((1U << i) - 1) ? "," : " Isolate=", measure_names[i]);
    if (class->balance)
        append(&out, " Balance=", balance_names[class->balance]);
    return out;
}

struct class_text class_format_constants(bool pin, unsigned measures, unsigned balance, bool gc)
{
    struct class_text out =
        class_format_extras(&(struct job_class){.rescue = true,
                                                .pin = pin,
                                                .balance = balance % BALANCE_KINDS,
                                                .measures = measures & ALL_MEASURES});

    if (gc)
        append(&out, " ", "gc");
    return out;
}
