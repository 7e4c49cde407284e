/* By hand, since a program may have an unsetenv() of its own, which is not ready before main(). */
#include "pmix-hook/hook/withdraw.h"

#include <stddef.h>
#include <unistd.h>

#define OWN_PRELOAD "COSCHED_OWN_LD_PRELOAD=" /* see spank/unasked.h */

static char **find(const char *start)
{
    for (char **entry = environ; entry && *entry; entry++) {
        size_t same = 0;
        while (start[same] && start[same] == (*entry)[same])
            same++;
        if (!start[same])
            return entry;
    }
    return NULL;
}

static void drop(char **entry)
{
    for (; *entry; entry++)
        entry[0] = entry[1];
}

void withdraw_from_environment(void)
{
    char **note = find(OWN_PRELOAD);

    if (!note || !*note)
        return;
    char *own = *note + sizeof(OWN_PRELOAD) - 1;
    drop(note);
    char **preload = find("LD_PRELOAD=");
    if (preload && *own)
        *preload = own;
    else if (preload)
        drop(preload);
}
