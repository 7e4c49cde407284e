#include "cosched/isolate/pass.h"

#include <stdarg.h>

void pass_leave(struct pass *pass, const char *format, ...)
{
    struct problem item;
    va_list arguments;

    va_start(arguments, format);
    problem_vset(&item, format, arguments);
    va_end(arguments);
    problem_append(&pass->result.unmoved, "; ", item.text);
}
