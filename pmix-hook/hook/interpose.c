#include "pmix-hook/hook/interpose.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

struct next_for_object {
    struct next_for_object *older;
    uintptr_t start, end;
    void *function;
};

/* Found by its place in the order of loading or, if that is -1, by an address inside it. */
struct object {
    int index;
    uintptr_t start, end;
    char path[PATH_MAX];
    int passed;
};

/* Those that came with the program share one scope. */
static int first_objects;

/* dlopen() from in here could deadlock with another thread's, so only take a name out. */
static int visit(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct object *object = argument;
    uintptr_t start = UINTPTR_MAX, end = 0;

    (void)size;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        if (part->p_type == PT_LOAD && start == UINTPTR_MAX)
            start = info->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD)
            end = info->dlpi_addr + part->p_vaddr + part->p_memsz;
    }
    if (object->index < 0 ? object->start < start || object->start >= end
                          : object->index != object->passed) {
        object->passed++;
        return 0;
    }
    *object = (struct object){object->passed, start, .end = end};
    snprintf(object->path, sizeof(object->path), "%s", info->dlpi_name);
    return 1;
}

static bool find_by_address(const void *address, struct object *object)
{
    *object = (struct object){-1, .start = (uintptr_t)address};
    return address && dl_iterate_phdr(visit, object);
}

static int index_of(const void *address)
{
    struct object object;

    return find_by_address(address, &object) ? object.index : -1;
}

__attribute__((constructor)) static void initialize(void)
{
    struct object none = {.index = INT_MAX};

    dl_iterate_phdr(visit, &none);
    first_objects = none.passed;
}

/* In the object and what it depends on, among which the hook may be. */
static void *look_in(const struct object *object, const char *name)
{
    void *handle = *object->path ? dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = handle ? dlsym(handle, name) : NULL;

    if (handle)
        dlclose(handle);
    return index_of(function) == index_of((void *)look_in) ? NULL : function;
}

/* For a caller that we cannot make out, as after a jump, or that leaves its MPI to another. */
static void *look_in_later_objects(const char *name)
{
    for (int index = index_of((void *)look_in) + 1;; index++) {
        struct object object = {.index = index};
        if (!dl_iterate_phdr(visit, &object))
            return NULL;
        void *function = look_in(&object, name);
        if (function && index_of(function) == index)
            return function;
    }
}

/* It is never unloaded, so that what we keep of it stays true. */
static void keep_loaded(const void *address)
{
    struct object object;

    if (find_by_address(address, &object) && object.index >= first_objects)
        dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
}

static void *resolve(struct next *next, const char *name, const void *address)
{
    struct object caller;
    bool known = find_by_address(address, &caller);
    void *global = dlsym(RTLD_NEXT, name), *function = NULL;

    if (global && index_of(global) < first_objects) {
        next->for_all = global;
        return global;
    }
    /* The global scope comes first, as it was when the caller was loaded. */
    if (known && caller.index >= first_objects && !(global && index_of(global) < caller.index))
        function = look_in(&caller, name);
    if (!function)
        function = global ? global : look_in_later_objects(name);
    struct next_for_object *entry = function ? malloc(sizeof(*entry)) : NULL;
    if (!entry)
        return function;
    keep_loaded(function);
    keep_loaded(address);
    *entry = (struct next_for_object){next->objects, caller.start,
                                      known ? caller.end : caller.start + 1, function};
    while (!atomic_compare_exchange_weak(&next->objects, &entry->older, entry))
        continue;
    return function;
}

void *interpose_find(struct next *next, const char *name, const void *caller)
{
    for (const struct next_for_object *entry = next->objects; entry; entry = entry->older)
        if ((uintptr_t)caller >= entry->start && (uintptr_t)caller < entry->end)
            return entry->function;

    /* Without libdl nothing was loaded later, and there is one scope. */
    if (!dlsym)
        return next_function(name, &next->for_all);
    int error = errno;
    void *function = resolve(next, name, caller);
    dlerror(); /* the application must not find our misses */
    errno = error;
    return function;
}
