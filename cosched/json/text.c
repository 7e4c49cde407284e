#include "cosched/json/text.h"

#include "cosched/core/printable.h"

#include <stdlib.h>
#include <string.h>

json_t *json_text(const char *text)
{
    if (!text || !*text)
        return json_null();

    char *copy = strdup(text);
    if (copy)
        make_printable(copy);
    json_t *value = json_string(copy);
    free(copy);
    return value;
}
