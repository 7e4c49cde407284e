#include "cosched/core/option.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static char *next_word(char **rest)
{
    char *word = strsep(rest, ",");

    word += strspn(word, " \t");
    for (size_t end = strlen(word); end && isblank((unsigned char)word[end - 1]); end--)
        word[end - 1] = '\0';
    return word;
}

bool option_expand_report(const char *report, uint32_t job_id, char *folder, size_t size)
{
    size_t used = 0;

    for (const char *c = report; *c && used < size; c++) {
        if (*c == '%' && *++c == 'j')
            used += snprintf(folder + used, size - used, "%u", job_id);
        else
            used += snprintf(folder + used, size - used, "%c", *c);
    }
    return used < size;
}

static bool parse_report(const char *folder, struct option_value *value, struct problem *problem)
{
    if (!*folder)
        return problem_set(problem, "report= needs a folder");
    for (const char *c = folder; (c = strchr(c, '%')); c += 2)
        if (c[1] != 'j' && c[1] != '%')
            return problem_set(problem, "report= knows only %%j, the job's id, and %%%%");
    snprintf(value->report, sizeof(value->report), "%s", folder);
    return true;
}

/* A word such as "strict" is short for "strict=yes". */
static bool parse_word(const char *word, struct option_value *value, struct problem *problem)
{
    const struct {
        const char *name, *usual, *on_value;
        bool *on, *off; /* NULL for what holds anyway */
    } words[] = {
        {"strict", "strict", "yes", &value->strict, NULL},
        {"detached", "detached", "yes", &value->detached, NULL},
        {"beside", "beside", "yes", &value->beside, NULL},
        {"gc", "gc", "yes", &value->gc, NULL},
        {"trial", "trial", "yes", &value->trial, &value->no_trial},
        {"profile", "profile", "yes", &value->profile, NULL},
        {"io", "io=auto", "auto", &value->io_auto, NULL},
        {"preload", "preload=no", "yes", NULL, &value->no_preload},
    };
    size_t length = strcspn(word, "=");
    char name[OPTION_MAX_LENGTH + 1];
    struct suggestion suggestion = {.word = word};

    snprintf(name, sizeof(name), "%.*s", (int)length, word);
    if (!strcasecmp(name, "report"))
        return parse_report(word + length + (word[length] == '='), value, problem);
    for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++) {
        const char *given = word[length] ? word + length + 1 : "yes";
        bool on = !strcasecmp(given, words[i].on_value);
        suggestion_offer(&suggestion, words[i].usual);
        if (strcasecmp(name, words[i].name) != 0)
            continue;
        if ((!on && strcasecmp(given, "no") != 0) || (!word[length] && strchr(words[i].usual, '=')))
            return problem_set(problem, "'%s': write %s=%s or %s=no", word, words[i].name,
                               words[i].on_value, words[i].name);
        bool *flag = on ? words[i].on : words[i].off;
        if (flag)
            *flag = true;
        return !(value->trial && value->no_trial) ||
               problem_set(problem, "write either trial or trial=no");
    }
    if (suggestion.best)
        return problem_set(problem, "unknown word '%s'; did you mean '%s'?", word, suggestion.best);
    return problem_set(problem, "unknown word '%s'; write " OPTION_SYNTAX, word);
}

static bool parse_first(const char *word, struct option_value *value, struct problem *problem)
{
    bool is_word = parse_word(word, &(struct option_value){0}, problem);

    if (!class_name_check(word, problem))
        return (is_word || strchr(word, '=')) && parse_word(word, value, problem);
    snprintf(value->class_name, sizeof(value->class_name), "%s", word);
    value->class_may_be_word = is_word;
    return true;
}

bool option_parse(const char *text, struct option_value *value, struct problem *problem)
{
    char copy[OPTION_MAX_LENGTH + 1], *rest = copy;
    struct option_value parsed = {.kind = OPTION_CLASS};
    struct problem found;

    if (snprintf(copy, sizeof(copy), "%s", text) > OPTION_MAX_LENGTH)
        return problem_set(problem, "longer than %d characters", OPTION_MAX_LENGTH);

    const char *first = next_word(&rest);
    if (!*first)
        return problem_set(problem, "no class given; write " OPTION_SYNTAX ", off or help");
    if (!strcasecmp(first, "off") || !strcasecmp(first, "help")) {
        if (rest)
            return problem_set(problem, "'%s' stands alone", first);
        parsed.kind = strcasecmp(first, "off") ? OPTION_HELP : OPTION_OFF;
    } else if (!parse_first(first, &parsed, &found)) {
        *problem = found;
        return false;
    }
    while (rest)
        if (!parse_word(next_word(&rest), &parsed, problem))
            return false;
    *value = parsed;
    return true;
}

bool option_take_class_as_word(struct option_value *value, struct problem *problem)
{
    char word[sizeof(value->class_name)];

    memcpy(word, value->class_name, sizeof(word));
    *value->class_name = '\0';
    value->class_may_be_word = false;
    return parse_word(word, value, problem);
}
