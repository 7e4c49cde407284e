#include "pmix-hook/hook/interpose.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct search {
    int objects_to_skip;
    char path[PATH_MAX];
};

/* dlopen() from in here could deadlock with another thread's, so only take a name out. */
static int copy_path(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct search *search = argument;

    (void)size;
    if (search->objects_to_skip-- > 0)
        return 0;
    snprintf(search->path, sizeof(search->path), "%s", object->dlpi_name);
    return 1;
}

static const char *path_of(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fname : "";
}

/* RTLD_NEXT misses what was opened with RTLD_LOCAL, as are Python's MPI and Open MPI's PMIx. */
static void *search_later_objects(const char *name)
{
    const char *own_path = path_of((void *)search_later_objects);
    bool is_later = false;

    for (int index = 0;; index++) {
        struct search search = {.objects_to_skip = index};
        if (!dl_iterate_phdr(copy_path, &search))
            return NULL;

        void *object = is_later ? dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        is_later |= strcmp(search.path, own_path) == 0;
        if (!object)
            continue;

        /* An object also offers what its dependencies define, and the hook may be among them. */
        void *symbol = dlsym(object, name);
        dlclose(object);
        if (symbol && strcmp(path_of(symbol), search.path) == 0)
            return symbol;
    }
}

void *interpose_next(const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);

    if (!symbol)
        symbol = search_later_objects(name);
    if (symbol)
        dlopen(path_of(symbol), RTLD_LAZY | RTLD_NOLOAD); /* never closed, so never unloaded */
    dlerror(); /* the application must not find our misses */
    return symbol;
}
