#include "cosched/isolate/pass.h"

#include <stdarg.h>

void pass_leave(struct pass *pass, const char *format, ...)
{
    struct problem *list = &pass->result.unmoved;
    char item[sizeof(list->text)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(item, sizeof(item), format, arguments);
    va_end(arguments);
    problem_set(list, "%s%s%s", list->text, *list->text ? "; " : "", item);
}
