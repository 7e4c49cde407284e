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

static bool parse_modifier(const char *word, struct option_value *value, struct problem *problem)
{
    const struct {
        const char *word;
        bool *flag;
    } modifiers[] = {
        {"strict", &value->strict},         {"detached", &value->detached},
        {"io=auto", &value->io_auto},       {"beside", &value->beside},
        {"preload=no", &value->no_preload}, {"trial", &value->trial},
        {"trial=no", &value->no_trial},     {"gc", &value->gc},
    };
    struct suggestion suggestion = {.word = word};

    if (!strncasecmp(word, "report=", strlen("report=")))
        return parse_report(word + strlen("report="), value, problem);
    for (size_t i = 0; i < sizeof(modifiers) / sizeof(*modifiers); i++) {
        if (!strcasecmp(word, modifiers[i].word))
            return *modifiers[i].flag = true;
        suggestion_offer(&suggestion, modifiers[i].word);
    }
    if (suggestion.best)
        return problem_set(problem, "unknown word '%s'; did you mean '%s'?", word, suggestion.best);
    return problem_set(problem, "unknown word '%s'; write " OPTION_SYNTAX, word);
}

bool option_parse(const char *text, struct option_value *value, struct problem *problem)
{
    char copy[OPTION_MAX_LENGTH + 1], *rest = copy;
    struct option_value parsed = {.kind = OPTION_CLASS};

    if (snprintf(copy, sizeof(copy), "%s", text) > OPTION_MAX_LENGTH)
        return problem_set(problem, "longer than %d characters", OPTION_MAX_LENGTH);

    const char *first = next_word(&rest);
    if (!*first)
        return problem_set(problem, "no class given; write " OPTION_SYNTAX ", off or help");
    if (!strcasecmp(first, "off") || !strcasecmp(first, "help")) {
        if (rest)
            return problem_set(problem, "'%s' stands alone", first);
        parsed.kind = strcasecmp(first, "off") ? OPTION_HELP : OPTION_OFF;
    } else if (class_name_check(first, problem)) {
        snprintf(parsed.class_name, sizeof(parsed.class_name), "%s", first);
    } else {
        return false;
    }
    while (rest)
        if (!parse_modifier(next_word(&rest), &parsed, problem))
            return false;
    if (parsed.trial && parsed.no_trial)
        return problem_set(problem, "write either trial or trial=no");
    *value = parsed;
    return true;
}
