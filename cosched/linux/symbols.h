/* The dynamic symbols of one loaded object, and its references to those of others. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct relocations {
    const ElfW(Rela) * first;
    size_t bytes;
};

/* Valid while the object is loaded. */
struct object {
    uintptr_t base;
    const ElfW(Phdr) * parts;
    int part_count;
    const uint32_t *gnu_hashes, *old_hashes;
    ElfW(Sym) * symbols;
    const char *names;
    const uint16_t *versions;
    struct relocations data, calls;
};

struct object symbols_read(const struct dl_phdr_info *info);

bool symbols_contain(const struct object *object, const void *address);

/* The function that the object itself defines under this name, or NULL. */
void *symbols_find(const struct object *object, const char *name);

/*
 * From now on, the dynamic linker gives `function` to whoever it would have given the object's
 * definition of `name`. Like the next, it does nothing where the kernel forbids the change.
 */
void symbols_redefine(const struct object *object, const char *name, void *function);

/* Offers each reference that the object has. Where `replace` returns an address, that is taken. */
void symbols_rebind(const struct object *object, void *(*replace)(const char *name, void *bound));
