#include "cosched/linux/record_folder.h"

#include "cosched/core/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SQUASHED "; if it is exported with root_squash, export it with no_root_squash"

static bool cannot_write(const char *path, struct problem *problem)
{
    bool is_denied = errno == EACCES || errno == EPERM;

    return problem_set(problem, "root cannot write into %s: %m%s", path, is_denied ? SQUASHED : "");
}

static bool is_missing(const char *path)
{
    struct stat info;

    return lstat(path, &info) < 0 && errno == ENOENT;
}

/* The folder, or while that is missing the one that is to hold it. */
static const char *nearest(const char *folder, char room[PATH_MAX])
{
    snprintf(room, PATH_MAX, "%s", folder);
    return is_missing(folder) ? dirname(room) : folder;
}

/* The sticky bit is no excuse here, as a user could make tomorrow's folder. */
static bool trust_contents(const char *folder, struct problem *problem)
{
    struct stat info;

    if (!trust_path(folder, problem))
        return false;
    if (stat(folder, &info) < 0)
        return problem_set(problem, "%s: %m", folder);
    if (!S_ISDIR(info.st_mode))
        return problem_set(problem, "%s is not a folder; name another in Records=", folder);
    return !(info.st_mode & (S_IWGRP | S_IWOTH)) ||
           problem_set(problem, "%s is writable by others than root; run chmod go-w on it", folder);
}

bool record_folder_trust(const char *folder, struct problem *problem)
{
    char room[PATH_MAX];
    const char *path = nearest(folder, room);

    return path == folder ? trust_contents(folder, problem) : trust_path(path, problem);
}

/* A file server may report a full disk only at the close. */
static bool write_and_close(int fd, const char *bytes, size_t size)
{
    ssize_t length = 0;

    while (size && (length = write(fd, bytes, size)) > 0) {
        bytes += length;
        size -= (size_t)length;
    }
    int error = errno;
    if (close(fd) < 0)
        return false;
    errno = error;
    return !size;
}

bool record_folder_probe(const char *folder, struct problem *problem)
{
    char room[PATH_MAX], probe[PATH_MAX];
    const char *path = nearest(folder, room);
    struct stat info = {0};

    snprintf(probe, sizeof(probe), "%s/.cosched-doctor-XXXXXX", path);
    int fd = mkostemp(probe, O_CLOEXEC);
    if (fd < 0)
        return cannot_write(path, problem);
    fstat(fd, &info);
    bool written = write_and_close(fd, "\n", 1) || cannot_write(path, problem);
    unlink(probe);
    return written && (info.st_uid == 0 ||
                       problem_set(problem, "what root writes into %s belongs to uid %u" SQUASHED,
                                   path, info.st_uid));
}

bool record_file_write(int folder_fd, const char *name, const char *bytes, size_t size)
{
    char draft[NAME_MAX + 1];

    snprintf(draft, sizeof(draft), ".%s.new", name);
    int fd = openat(folder_fd, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    if (write_and_close(fd, bytes, size) && renameat(folder_fd, draft, folder_fd, name) == 0)
        return true;
    int error = errno;
    unlinkat(folder_fd, draft, 0);
    errno = error;
    return false;
}

/* Other nodes may make it at the same moment, and NFS would remember a look that found it missing.
 */
static bool make_folder(const char *path, struct problem *problem)
{
    return mkdir(path, 0700) == 0 || errno == EEXIST || cannot_write(path, problem);
}

static int open_day(const char *folder, time_t instant, struct problem *problem)
{
    char day[16], path[PATH_MAX];
    struct tm parts;

    strftime(day, sizeof(day), "%F", gmtime_r(&instant, &parts));
    snprintf(path, sizeof(path), "%s/%s", folder, day);
    if (!record_folder_trust(folder, problem) ||
        (is_missing(folder) && !make_folder(folder, problem)) || !trust_contents(folder, problem) ||
        !make_folder(path, problem) || !trust_contents(path, problem))
        return -1;

    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        cannot_write(path, problem);
    return fd;
}

bool record_folder_store(const char *folder, struct record_file file, struct problem *problem)
{
    int fd = open_day(folder, file.ended, problem);
    char name[NAME_MAX + 1];

    if (fd < 0)
        return false;
    /* The number of a requeued job's run comes from its environment, which its user can set. */
    if (faccessat(fd, file.name, F_OK, 0) == 0)
        snprintf(name, sizeof(name), "%.*s.at%lld.json", (int)(strlen(file.name) - strlen(".json")),
                 file.name, (long long)file.ended);
    else
        snprintf(name, sizeof(name), "%s", file.name);
    bool stored =
        record_file_write(fd, name, file.bytes, file.size) || cannot_write(folder, problem);
    close(fd);
    return stored;
}
