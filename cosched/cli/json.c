#include "cosched/cli/cli.h"

#include <string.h>

#define FORMAT_VERSION 1

json_t *json_text(const char *text)
{
    if (!text || !*text)
        return json_null();

    json_t *value = json_string(text);
    char *copy = value ? NULL : strdup(text);

    for (char *c = copy; c && *c; c++)
        if (*c & 0x80)
            *c = '?';
    value = copy ? json_string(copy) : value;
    free(copy);
    return value;
}

void json_report(json_t *object)
{
    json_t *report = json_pack("{si}", "format", FORMAT_VERSION);

    json_object_update(report, object);
    json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(report);
    json_decref(object);
}
