#include "cosched/linux/symbols.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define VERSION_HIDDEN 0x8000 /* one that only old programs ask for */

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers
static const ElfW(Phdr) * part_at(const struct object *object, uintptr_t address)
{
    for (const ElfW(Phdr) *part = object->parts; part < object->parts + object->part_count; part++)
        if (part->p_type == PT_LOAD && address - (object->base + part->p_vaddr) < part->p_memsz)
            return part;
    return NULL;
}

static void read_entry(struct object *object, const ElfW(Dyn) * entry)
{
    uintptr_t value = entry->d_un.d_ptr;
    /* glibc has made most objects' addresses absolute, and musl has not. */
    void *at = (void *)(part_at(object, value) ? value : object->base + value);

    if (entry->d_tag == DT_GNU_HASH)
        object->gnu_hashes = at;
    else if (entry->d_tag == DT_HASH)
        object->old_hashes = at;
    else if (entry->d_tag == DT_SYMTAB)
        object->symbols = at;
    else if (entry->d_tag == DT_STRTAB)
        object->names = at;
    else if (entry->d_tag == DT_VERSYM)
        object->versions = at;
    else if (entry->d_tag == DT_RELA)
        object->data.first = at;
    else if (entry->d_tag == DT_RELASZ)
        object->data.bytes = value;
    else if (entry->d_tag == DT_JMPREL)
        object->calls.first = at;
    else if (entry->d_tag == DT_PLTRELSZ)
        object->calls.bytes = value;
}

struct object symbols_read(const struct dl_phdr_info *info)
{
    struct object object = {info->dlpi_addr, info->dlpi_phdr, .part_count = info->dlpi_phnum};

    for (const ElfW(Phdr) *part = object.parts; part < object.parts + object.part_count; part++)
        if (part->p_type == PT_DYNAMIC)
            for (const ElfW(Dyn) *entry = (void *)(object.base + part->p_vaddr);
                 entry->d_tag != DT_NULL; entry++)
                read_entry(&object, entry);
    return object;
}

bool symbols_contain(const struct object *object, const void *address)
{
    return part_at(object, (uintptr_t)address);
}

static bool defines(const struct object *object, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &object->symbols[index];

    return symbol->st_shndx != SHN_UNDEF && symbol->st_value &&
           ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
           !(object->versions && object->versions[index] & VERSION_HIDDEN) &&
           !strcmp(object->names + symbol->st_name, name);
}

static uint32_t index_by_gnu_hash(const struct object *object, const char *name)
{
    const uint32_t *table = object->gnu_hashes;
    uint32_t bucket_count = table[0], first = table[1], hash = 5381;
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(uintptr_t) / sizeof(hash));
    const uint32_t *chain = buckets + bucket_count;

    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i && i >= first;
         i = chain[i - first] & 1 ? 0 : i + 1)
        if ((chain[i - first] | 1) == (hash | 1) && defines(object, i, name))
            return i;
    return 0;
}

static uint32_t index_by_old_hash(const struct object *object, const char *name)
{
    uint32_t bucket_count = object->old_hashes[0], hash = 0;
    const uint32_t *buckets = object->old_hashes + 2, *chain = buckets + bucket_count;

    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i; i = chain[i])
        if (defines(object, i, name))
            return i;
    return 0;
}

static ElfW(Sym) * definition(const struct object *object, const char *name)
{
    uint32_t index = object->gnu_hashes   ? index_by_gnu_hash(object, name)
                     : object->old_hashes ? index_by_old_hash(object, name)
                                          : 0;

    return index ? &object->symbols[index] : NULL;
}

void *symbols_find(const struct object *object, const char *name)
{
    const ElfW(Sym) *symbol = definition(object, name);

    return symbol ? (void *)(object->base + symbol->st_value) : NULL;
}

/* As the dynamic linker has left it, which protects whole pages after it has relocated them. */
static int protection_of(const struct object *object, const ElfW(Phdr) * holder, uintptr_t page)
{
    uintptr_t mask = -(uintptr_t)getpagesize();

    for (const ElfW(Phdr) *part = object->parts; part < object->parts + object->part_count;
         part++) {
        uintptr_t start = object->base + part->p_vaddr;
        if (part->p_type == PT_GNU_RELRO && page >= (start & mask) &&
            page < ((start + part->p_memsz) & mask))
            return PROT_READ;
    }
    return PROT_READ | (holder->p_flags & PF_W ? PROT_WRITE : 0) |
           (holder->p_flags & PF_X ? PROT_EXEC : 0);
}

static void overwrite(const struct object *object, uintptr_t *word, uintptr_t value)
{
    const ElfW(Phdr) *holder = part_at(object, (uintptr_t)word);
    uintptr_t size = getpagesize(), page = (uintptr_t)word & -size;

    if (!holder)
        return;
    int protection = protection_of(object, holder, page);
    if (protection & PROT_WRITE) {
        *word = value;
    } else if (mprotect((void *)page, size, protection | PROT_WRITE) == 0) {
        *word = value;
        mprotect((void *)page, size, protection);
    }
}

void symbols_redefine(const struct object *object, const char *name, void *function)
{
    ElfW(Sym) *symbol = definition(object, name);

#ifdef __powerpc64__
    /* The object's own calls would skip the instructions with which a function finds its data. */
    ElfW(Sym) entered_at_start = *symbol;
    uintptr_t first_word;
    entered_at_start.st_other &= ~STO_PPC64_LOCAL_MASK;
    memcpy(&first_word, &entered_at_start, sizeof(first_word));
    overwrite(object, (void *)symbol, first_word);
#endif
    overwrite(object, &symbol->st_value, (uintptr_t)function - object->base);
}

static void rebind(const struct object *object, struct relocations relocations,
                   void *(*replace)(const char *name, void *bound))
{
    for (size_t i = 0; i < relocations.bytes / sizeof(*relocations.first); i++) {
        size_t index = ELF64_R_SYM(relocations.first[i].r_info);
        uintptr_t address = object->base + relocations.first[i].r_offset;
        if (!index || address % sizeof(address))
            continue;
        uintptr_t *word = (uintptr_t *)address;
        void *function = replace(object->names + object->symbols[index].st_name, (void *)*word);
        if (function)
            overwrite(object, word, (uintptr_t)function);
    }
}
// NOLINTEND(performance-no-int-to-ptr)

void symbols_rebind(const struct object *object, void *(*replace)(const char *name, void *bound))
{
    rebind(object, object->data, replace);
    rebind(object, object->calls, replace);
}
