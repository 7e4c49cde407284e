#include "spank/binary.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_PARTS 64
#define MOST_ENTRIES 1024
#define MOST_NAME_BYTES (32 << 20)

/* The linker's name for the plugin's own header. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

struct headers {
    int fd;
    ElfW(Phdr) parts[MOST_PARTS];
    ElfW(Dyn) entries[MOST_ENTRIES + 1];
};

static bool read_at(int fd, void *data, size_t size, uint64_t offset)
{
    return pread(fd, data, size, (off_t)offset) == (ssize_t)size;
}

static bool read_parts(struct headers *headers)
{
    ElfW(Ehdr) file;

    return read_at(headers->fd, &file, sizeof(file), 0) &&
           !memcmp(file.e_ident, __ehdr_start.e_ident, EI_VERSION) &&
           file.e_machine == __ehdr_start.e_machine && file.e_phentsize == sizeof(ElfW(Phdr)) &&
           file.e_phnum <= MOST_PARTS &&
           read_at(headers->fd, headers->parts, file.e_phnum * sizeof(ElfW(Phdr)), file.e_phoff);
}

static bool read_part(const struct headers *headers, uint32_t type, void *data, size_t most)
{
    for (const ElfW(Phdr) *part = headers->parts; part < headers->parts + MOST_PARTS; part++)
        if (part->p_type == type)
            return part->p_filesz <= most &&
                   read_at(headers->fd, data, part->p_filesz, part->p_offset);
    return false;
}

static bool read_loaded(const struct headers *headers, uint64_t address, void *data, size_t size)
{
    for (const ElfW(Phdr) *part = headers->parts; part < headers->parts + MOST_PARTS; part++)
        if (part->p_type == PT_LOAD && address - part->p_vaddr < part->p_filesz)
            return read_at(headers->fd, data, size, part->p_offset + (address - part->p_vaddr));
    return false;
}

static uint64_t value_of(const struct headers *headers, int64_t tag)
{
    const ElfW(Dyn) *entry = headers->entries;

    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

static bool has_name_ending(const char *names, size_t size, const char *end)
{
    return memmem(names, size, end, strlen(end) + 1);
}

static bool read_names(const struct headers *headers, const char *names, size_t size,
                       struct binary *binary)
{
    /* Such as __asan_init, also where clang has linked the runtime statically. */
    binary->has_sanitizer = has_name_ending(names, size, "san_init");
    binary->has_python = has_name_ending(names, size, "Py_BytesMain");
    for (const ElfW(Dyn) *entry = headers->entries; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag != DT_NEEDED)
            continue;
        if (entry->d_un.d_val >= size)
            return false;
        const char *library = basename(names + entry->d_un.d_val);
        binary->needs_mpi |= strstr(library, "mpi") != NULL;
        binary->needs_cosched |= strstr(library, "libcosched") != NULL;
        binary->has_sanitizer |= strstr(library, "san.so") != NULL;
    }
    return true;
}

bool binary_read(int fd, struct binary *binary)
{
    struct headers headers = {.fd = fd};

    *binary = (struct binary){0};
    if (!read_parts(&headers) ||
        !read_part(&headers, PT_INTERP, binary->loader, sizeof(binary->loader) - 1) ||
        !read_part(&headers, PT_DYNAMIC, headers.entries, MOST_ENTRIES * sizeof(ElfW(Dyn))))
        return false;

    size_t size = value_of(&headers, DT_STRSZ);
    char *names = size <= MOST_NAME_BYTES ? calloc(size + 1, 1) : NULL;
    bool is_read = names && read_loaded(&headers, value_of(&headers, DT_STRTAB), names, size) &&
                   read_names(&headers, names, size, binary);
    free(names);
    return is_read;
}
