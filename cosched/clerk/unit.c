#include "cosched/clerk/unit.h"

#include "cosched/linux/procfs.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define CGROUPS_SIZE 8192

/* Starts the text with a newline, so that each line has one before it. */
static bool read_cgroups(pid_t tid, char text[CGROUPS_SIZE])
{
    text[0] = '\n';
    text[1] = '\0';
    return procfs_read(text + 1, CGROUPS_SIZE - 1, "/proc/%d/cgroup", tid) || errno == ENOENT;
}

/* Ends the text after the path in systemd's hierarchy, and returns that. */
static char *cut_path(char *text)
{
    char *line = strstr(text, ":name=systemd:");

    line = line ? line : strstr(text, "\n0::");
    if (!line)
        return strchr(text, '\0');
    *strchrnul(line + 1, '\n') = '\0';
    return strchrnul(line, '/');
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* The part of the path below the folders that it has in common with the other. */
static char *below_shared(char *path, const char *other)
{
    while (*path) {
        size_t length = 1 + strcspn(path + 1, "/");
        if (strncmp(path, other, length) != 0 || (other[length] && other[length] != '/'))
            break;
        path += length;
        other += length;
    }
    return path;
}

static bool is_transient(const char *name)
{
    char text[2];

    return ends_with(name, ".scope") ||
           procfs_read(text, sizeof(text), "/run/systemd/transient/%s", name) || errno != ENOENT;
}

/* A socket's service has an instance for each connection, and those are one cause. */
static void set_name(struct unit *unit, const char *name)
{
    const char *at = strchr(name, '@');
    bool is_serial = at && (isdigit((unsigned char)at[1]) || strchr(at, ':'));

    snprintf(unit->name, sizeof(unit->name), "%.*s%s", is_serial ? (int)(at + 1 - name) : NAME_MAX,
             name, is_serial ? strrchr(name, '.') : "");
}

/* Slices hold units. What lies below a unit is its own affair. */
static struct unit from_path(char *path)
{
    struct unit unit = {UNIT_NONE};
    const char *folder;
    char *rest;

    for (; (folder = strtok_r(path, "/", &rest)) && ends_with(folder, ".slice"); path = NULL) {
        if (!strcmp(folder, "user-0.slice"))
            unit.kind = UNIT_ROOTS;
        else if (!strcmp(folder, "user.slice") || procfs_field(folder, "user-") > 0)
            unit.kind = UNIT_USERS;
    }
    if (unit.kind != UNIT_NONE || !folder ||
        !(ends_with(folder, ".service") || ends_with(folder, ".scope") ||
          ends_with(folder, ".mount") || ends_with(folder, ".socket")))
        return unit;
    unit.kind = is_transient(folder) ? UNIT_TRANSIENT : UNIT_SYSTEM;
    if (unit.kind == UNIT_SYSTEM)
        set_name(&unit, folder);
    return unit;
}

/* Slurm's cgroups can be in any hierarchy. A user can make such folders too, below a unit. */
static struct unit find_step(char *text)
{
    char *rest;

    for (char *line; (line = strtok_r(text, "\n", &rest)); text = NULL) {
        int64_t job_id = procfs_field(line, "/job_");
        if (strstr(line, "/step_") && !strstr(line, "/user@"))
            return (struct unit){UNIT_STEP, .job_id = job_id > 0 ? (uint32_t)job_id : 0};
    }
    return (struct unit){UNIT_NONE};
}

struct unit unit_of(pid_t tid)
{
    char own[CGROUPS_SIZE], other[CGROUPS_SIZE];

    if (!read_cgroups(tid, own))
        return (struct unit){.kind = UNIT_USERS};
    struct unit step = find_step(memcpy(other, own, strlen(own) + 1));
    if (step.kind == UNIT_STEP)
        return step;

    char *path = cut_path(own);
    if (strlen(path) <= 1)
        return (struct unit){UNIT_NONE};
    read_cgroups(1, other);
    char *below = below_shared(path, cut_path(other));
    return !*below && ends_with(path, "/init.scope") ? (struct unit){.kind = UNIT_INIT}
                                                     : from_path(below);
}
