#include "cosched/linux/procfs.h"

#include "cosched/core/cpus.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Opens the path that the enclosing function's `format` and variable arguments spell. */
#define OPEN_FORMATTED(fd, flags)                                                                  \
    do {                                                                                           \
        char path[PATH_MAX];                                                                       \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(path, sizeof(path), format, arguments);                                          \
        va_end(arguments);                                                                         \
        (fd) = open(path, (flags) | O_CLOEXEC);                                                    \
    } while (0)

static bool means_gone(int error)
{
    return error == ENOENT || error == ESRCH || error == ENODEV;
}

int procfs_open(int flags, const char *format, ...)
{
    int fd;
    OPEN_FORMATTED(fd, flags);
    return fd;
}

bool procfs_read(char *text, size_t size, const char *format, ...)
{
    int fd;

    OPEN_FORMATTED(fd, O_RDONLY);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    text[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

bool procfs_write(const char *text, const char *format, ...)
{
    int fd;

    OPEN_FORMATTED(fd, O_WRONLY);
    if (fd < 0)
        return false;
    bool written = write(fd, text, strlen(text)) >= 0;
    close(fd);
    return written;
}

void procfs_read_ids(struct id_list *list, const char *format, ...)
{
    char text[4096];
    ssize_t length = -1;
    pid_t id = 0;
    int fd;

    OPEN_FORMATTED(fd, O_RDONLY);
    while (fd >= 0 && (length = read(fd, text, sizeof(text))) > 0) {
        for (ssize_t i = 0; i < length; i++) {
            if (text[i] >= '0' && text[i] <= '9') {
                id = id * 10 + (text[i] - '0');
            } else if (id) {
                id_list_add(list, id);
                id = 0;
            }
        }
    }
    list->incomplete |= length < 0 && !means_gone(errno);
    if (fd >= 0)
        close(fd);
}

void procfs_list_ids(struct id_list *list, const char *format, ...)
{
    int fd;

    OPEN_FORMATTED(fd, O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        list->incomplete |= !means_gone(errno);
        if (fd >= 0)
            close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (*entry->d_name >= '1' && *entry->d_name <= '9')
            id_list_add(list, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

pid_t procfs_walk(struct process_walk *walk)
{
    if (!walk->folder && walk->wanted)
        walk->wanted = !(walk->folder = opendir("/proc"));
    if (!walk->folder)
        return 0;
    for (const struct dirent *entry; (entry = readdir(walk->folder));)
        if (*entry->d_name >= '1' && *entry->d_name <= '9')
            return (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(walk->folder);
    walk->folder = NULL;
    return 0;
}

cpu_set_t procfs_online_cpus(void)
{
    struct cpus_text list;
    cpu_set_t online = {0};

    if (procfs_read(list.text, sizeof(list.text), "/sys/devices/system/cpu/online"))
        cpus_add_list(&online, list.text);
    return online;
}

int procfs_possible_cpus(void)
{
    struct cpus_text list = {""};

    procfs_read(list.text, sizeof(list.text), "/sys/devices/system/cpu/possible");
    const char *last = list.text;
    while (strpbrk(last, ",-"))
        last = strpbrk(last, ",-") + 1;
    long number = strtol(last, NULL, 10);
    return *last && number < CPU_SETSIZE ? (int)number + 1 : CPU_SETSIZE;
}

bool procfs_kernel_is_at_least(int major, int minor, int patch)
{
    char release[64] = "", wanted[64];

    procfs_read(release, sizeof(release), "/proc/sys/kernel/osrelease");
    snprintf(wanted, sizeof(wanted), patch ? "%d.%d.%d" : "%d.%d", major, minor, patch);
    return strverscmp(release, wanted) >= 0;
}

int64_t procfs_field(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    char *end;

    if (!at)
        return -1;
    at += strlen(label);
    int64_t value = strtoll(at, &end, 10);
    return end == at ? -1 : value;
}

void id_list_add(struct id_list *list, pid_t id)
{
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : 64;
        pid_t *ids = reallocarray(list->ids, capacity, sizeof(*ids));
        if (!ids) {
            list->incomplete = true;
            return;
        }
        list->ids = ids;
        list->capacity = capacity;
    }
    list->ids[list->count++] = id;
}

static int by_id(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

void id_list_sort(struct id_list *list)
{
    size_t kept = 0;

    if (list->count)
        qsort(list->ids, list->count, sizeof(pid_t), by_id);
    for (size_t i = 0; i < list->count; i++)
        if (!kept || list->ids[i] != list->ids[kept - 1])
            list->ids[kept++] = list->ids[i];
    list->count = kept;
}

bool id_list_has(const struct id_list *list, pid_t id)
{
    return list->count && bsearch(&id, list->ids, list->count, sizeof(pid_t), by_id);
}
