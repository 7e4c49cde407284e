#include "spank/choice.h"

#include "cosched/core/list.h"
#include "spank/classes.h"

#include <stdio.h>
#include <string.h>

/* For the policy's file system. If that hangs, the daemon will find the same and say so. */
#define PATIENCE_MS 5000
#define PLAIN_PATIENCE_MS 1000 /* of a step that has asked for nothing */

/* A first word such as "trial" names a class only if the policy has one of that name. */
static bool parse(const char *text, struct option_value *value, struct problem *problem)
{
    if (!option_parse(text, value, problem))
        return false;
    const struct classes *classes = value->class_may_be_word ? classes_read(PATIENCE_MS) : NULL;
    return !classes || list_has_any_case(classes->names, value->class_name) ||
           option_take_class_as_word(value, problem);
}

/* A value that is too long comes out as one that the parser refuses. */
static bool get(spank_t spank, const char *name, char text[sizeof(plugin.option)])
{
    return spank_getenv(spank, name, text, sizeof(plugin.option)) != ESPANK_ENV_NOEXIST && *text;
}

/* Returns whether that value settles it, by naming a class or by being "off". */
static bool inherit_from(const char *text, struct option_value *option)
{
    struct option_value other;

    if (!parse(text, &other, &(struct problem){""}))
        return false;
    memcpy(option->class_name, other.class_name, sizeof(option->class_name));
    return other.kind == OPTION_OFF || *other.class_name;
}

/* Returns whether that class only watches. */
static bool take_default(const struct job_facts *facts, int patience_ms,
                         struct option_value *option)
{
    if (*facts->partition) {
        memcpy(option->class_name, facts->default_class, sizeof(option->class_name));
        return facts->default_only_watches;
    }
    const struct classes *classes = classes_read(patience_ms);
    snprintf(option->class_name, sizeof(option->class_name), "%s",
             classes ? classes->general_default : "");
    return classes && classes->default_only_watches;
}

static void inherit(spank_t spank, const char *mp_priority, const struct job_facts *facts,
                    struct option_value *option)
{
    char outranked[sizeof(plugin.option)] = "", *rest = outranked;

    get(spank, CARRIED_OUTRANKED, outranked);
    while (rest)
        if (inherit_from(strsep(&rest, ","), option))
            return;
    if (!inherit_from(mp_priority, option))
        take_default(facts, PATIENCE_MS, option);
}

struct choice choice_make(spank_t spank, bool is_batch_step, const struct job_facts *facts)
{
    char given[sizeof(plugin.option)] = "", mp_priority[sizeof(plugin.option)] = "";
    const char *text = get(spank, CARRIED_INPUT, given)                     ? given
                       : plugin.option_given                                ? plugin.option
                       : is_batch_step && get(spank, CARRIED_OPTION, given) ? given
                                                                            : NULL;
    struct choice choice = {.asked = true};

    if (!get(spank, CARRIED_MP_PRIORITY, mp_priority))
        get(spank, "MP_PRIORITY", mp_priority);
    if (!text && !*mp_priority) {
        choice.is_silent = take_default(facts, PLAIN_PATIENCE_MS, &choice.option);
        choice.asked = choice.by_default = *choice.option.class_name;
        return choice;
    }
    if (!parse(text ? text : mp_priority, &choice.option, &choice.obstacle)) {
        problem_set(&choice.obstacle, "%s: %s", text ? "--cosched" : "MP_PRIORITY",
                    choice.obstacle.text);
        return choice;
    }
    choice.asked = choice.option.kind == OPTION_CLASS;
    if (choice.asked && !*choice.option.class_name)
        inherit(spank, mp_priority, facts, &choice.option);
    if (choice.asked && !*choice.option.class_name)
        problem_set(&choice.obstacle,
                    "'%.80s' names no class, and the step gets none from its allocation, "
                    "MP_PRIORITY or its partition (put one of --cosched=help first)",
                    text ? text : mp_priority);
    return choice;
}
