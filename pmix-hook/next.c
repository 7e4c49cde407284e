#include "pmix-hook/next.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>

#define VERSION_HIDDEN 0x8000 /* one that only old programs ask for */

struct search {
    const char *name;
    bool past_ours;
    void *found;
};

struct tables {
    const uint32_t *hashes;
    const ElfW(Sym) * symbols;
    const char *names;
    const uint16_t *versions;
};

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers
static struct tables find_tables(const ElfW(Dyn) * entry, ElfW(Addr) base)
{
    struct tables tables = {0};

    for (; entry->d_tag != DT_NULL; entry++) {
        /* glibc has made these absolute, and musl has not. */
        const void *at = (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
        if (entry->d_tag == DT_GNU_HASH)
            tables.hashes = at;
        else if (entry->d_tag == DT_SYMTAB)
            tables.symbols = at;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = at;
        else if (entry->d_tag == DT_VERSYM)
            tables.versions = at;
    }
    return tables;
}

static void *look_up(struct tables tables, ElfW(Addr) base, const char *name)
{
    uint32_t hash = 5381;

    if (!tables.hashes || !tables.symbols || !tables.names || !tables.hashes[0])
        return NULL;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    uint32_t bucket_count = tables.hashes[0], first = tables.hashes[1];
    const uint32_t *buckets = tables.hashes + 4 + tables.hashes[2] * (sizeof(base) / sizeof(hash));
    const uint32_t *chain = buckets + bucket_count;

    for (uint32_t i = buckets[hash % bucket_count]; i && i >= first;
         i = chain[i - first] & 1 ? 0 : i + 1) {
        const ElfW(Sym) *symbol = &tables.symbols[i];
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            !(tables.versions && tables.versions[i] & VERSION_HIDDEN) &&
            !strcmp(tables.names + symbol->st_name, name))
            return (void *)(base + symbol->st_value);
    }
    return NULL;
}

static int visit(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct search *search = argument;

    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        const ElfW(Dyn) *dynamic = (void *)(object->dlpi_addr + part->p_vaddr);
        if (part->p_type == PT_DYNAMIC && search->past_ours)
            search->found =
                look_up(find_tables(dynamic, object->dlpi_addr), object->dlpi_addr, search->name);
        else if (part->p_type == PT_DYNAMIC)
            search->past_ours = dynamic == _DYNAMIC;
    }
    return search->found != NULL;
}
// NOLINTEND(performance-no-int-to-ptr)

void *next_function(const char *name, void *_Atomic *cache)
{
    struct search search = {.name = name};

    if (!*cache && dl_iterate_phdr(visit, &search))
        *cache = search.found;
    return *cache;
}
