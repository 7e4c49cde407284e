/* An entry is a file named END.NAME, so that the names sort by age. */
#include "cosched/linux/record_queue.h"

#include "cosched/core/trust.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct entries {
    struct dirent **all; /* the oldest first */
    int count;
};

/* Each folder has its own, so that a dead one does not hold up the records of others. */
struct record_queue record_queue_find(const char *home, const char *folder)
{
    struct record_queue queue = {.folder = folder};
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */

    for (const char *c = folder; *c; c++)
        hash = (hash ^ (unsigned char)*c) * UINT64_C(0x100000001b3);
    snprintf(queue.path, sizeof(queue.path), "%s/records-%016" PRIx64, home, hash);
    return queue;
}

static int is_entry(const struct dirent *entry)
{
    return *entry->d_name != '.' && strchr(entry->d_name, '.');
}

static struct entries list_entries(const struct record_queue *queue)
{
    struct entries entries = {0};

    entries.count = scandir(queue->path, &entries.all, is_entry, alphasort);
    return entries.count < 0 ? (struct entries){0} : entries;
}

static void free_entries(struct entries entries)
{
    for (int i = 0; i < entries.count; i++)
        free(entries.all[i]);
    free(entries.all);
}

int record_queue_count(const struct record_queue *queue)
{
    struct entries entries = list_entries(queue);

    free_entries(entries);
    return entries.count;
}

static int open_queue(const struct record_queue *queue, struct problem *problem)
{
    if (mkdir(queue->path, 0700) < 0 && errno != EEXIST) {
        problem_set(problem, "cannot make %s: %m", queue->path);
        return -1;
    }
    if (!trust_path(queue->path, problem))
        return -1;

    int fd = open(queue->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        problem_set(problem, "cannot open %s: %m", queue->path);
    return fd;
}

bool record_queue_add(const struct record_queue *queue, struct record_file file, int *dropped,
                      struct problem *problem)
{
    int fd = open_queue(queue, problem);
    char name[NAME_MAX + 1];

    *dropped = 0;
    if (fd < 0)
        return false;
    snprintf(name, sizeof(name), "%012lld.%s", (long long)file.ended, file.name);
    bool added = record_file_write(fd, name, file.bytes, file.size) ||
                 problem_set(problem, "cannot write into %s: %m", queue->path);

    struct entries entries = list_entries(queue);
    for (int i = 0; i < entries.count - RECORD_QUEUE_LENGTH; i++)
        *dropped += unlinkat(fd, entries.all[i]->d_name, 0) == 0;
    free_entries(entries);
    close(fd);
    return added;
}

/* To be freed; or NULL, with errno. */
static char *read_entry(int queue_fd, const char *name, size_t *size)
{
    int fd = openat(queue_fd, name, O_RDONLY | O_CLOEXEC);
    struct stat info;

    if (fd < 0)
        return NULL;
    char *bytes = fstat(fd, &info) == 0 ? malloc((size_t)info.st_size + 1) : NULL;
    if (bytes && read(fd, bytes, *size = (size_t)info.st_size) != info.st_size) {
        free(bytes);
        bytes = NULL;
    }
    close(fd);
    return bytes;
}

static bool deliver_entry(const struct record_queue *queue, int fd, const char *name,
                          struct problem *problem)
{
    struct record_file file = {strchr(name, '.') + 1, .ended = strtoll(name, NULL, 10)};
    char *bytes = read_entry(fd, name, &file.size);

    if (!bytes) /* it may have given way since it was listed */
        return errno == ENOENT || problem_set(problem, "cannot read %s/%s: %m", queue->path, name);
    file.bytes = bytes;
    bool stored = record_folder_store(queue->folder, file, problem);
    free(bytes);
    return stored && (unlinkat(fd, name, 0) == 0 || errno == ENOENT ||
                      problem_set(problem, "cannot remove %s/%s: %m", queue->path, name));
}

bool record_queue_deliver(const struct record_queue *queue, struct problem *problem)
{
    int fd = open_queue(queue, problem);
    bool works = fd >= 0;

    /* Whoever has found the lock taken has added a record before, so count after letting go. */
    while (works && record_queue_count(queue) && flock(fd, LOCK_EX | LOCK_NB) == 0) {
        struct entries entries = list_entries(queue);
        /* The newest first, so that a past day's broken folder does not hold them up. */
        for (int i = entries.count - 1; i >= 0 && works; i--)
            works = deliver_entry(queue, fd, entries.all[i]->d_name, problem);
        free_entries(entries);
        flock(fd, LOCK_UN);
    }
    if (fd >= 0)
        close(fd);
    return works;
}
