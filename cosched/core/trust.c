/*
 * Walks the path from the root, as the kernel would. Each part that has passed can be changed by
 * root alone, so the result still holds when the file is opened.
 */
#include "cosched/core/trust.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40

static bool check_part(const char *part, struct stat *info, struct problem *problem)
{
    if (lstat(part, info) < 0)
        return problem_set(problem, "%s: %m", part);
    if (info->st_uid != 0)
        return problem_set(problem, "%s belongs to uid %u; run chown -h root on it", part,
                           info->st_uid);
    /* In a sticky folder, others cannot replace what belongs to root. */
    bool sticky_folder = S_ISDIR(info->st_mode) && (info->st_mode & S_ISVTX);
    if (!S_ISLNK(info->st_mode) && !sticky_folder && (info->st_mode & (S_IWGRP | S_IWOTH)))
        return problem_set(problem, "%s is writable by others than root; run chmod go-w on it",
                           part);
    return true;
}

/* Joins two paths into `out`, which either may lie in. */
static bool join(char out[PATH_MAX], const char *head, const char *tail, struct problem *problem)
{
    char joined[PATH_MAX];

    if (snprintf(joined, sizeof(joined), "%s/%s", head, tail) >= PATH_MAX)
        return problem_set(problem, "%s", strerror(ENAMETOOLONG));
    memcpy(out, joined, PATH_MAX);
    return true;
}

static void drop_last_part(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
}

bool trust_path(const char *path, struct problem *problem)
{
    char walked[PATH_MAX] = "", ahead[PATH_MAX], target[PATH_MAX] = "", *rest = ahead;
    struct stat info;
    int links = 0;

    if (*path != '/' && !getcwd(target, sizeof(target)))
        return problem_set(problem, "the current folder: %m");
    if (!join(ahead, target, path, problem) || !check_part("/", &info, problem))
        return false;

    while (rest) {
        const char *name = strsep(&rest, "/");
        if (!strcmp(name, ".."))
            drop_last_part(walked);
        if (!*name || !strcmp(name, ".") || !strcmp(name, ".."))
            continue;
        if (!join(walked, walked, name, problem) || !check_part(walked, &info, problem))
            return false;
        if (!S_ISLNK(info.st_mode))
            continue;

        ssize_t length = readlink(walked, target, sizeof(target) - 1);
        if (length < 0 || ++links > MAX_LINKS)
            return problem_set(problem, "%s: %s", walked, strerror(length < 0 ? errno : ELOOP));
        target[length] = '\0';
        drop_last_part(walked);
        if (*target == '/')
            *walked = '\0';
        if (!join(ahead, target, rest ? rest : "", problem))
            return false;
        rest = ahead;
    }
    return true;
}
