#include "spank/unasked.h"

#include "cosched/linux/symbols.h"
#include "spank/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum file {
    LOADER,
    HOOK,
    LIBRARY,
    MODULES,
    FILE_COUNT
};

/* As slurmstepd has found them, before any plugin could enter a container. */
static struct {
    const char *path;
    struct stat found;
} files[FILE_COUNT] = {
    [HOOK] = {HOOK_PATH},
    [LIBRARY] = {PROGRAMS_PATH "/../libcosched.so.1"},
    [MODULES] = {TRIAL_SITE_PATH "/sitecustomize.py"},
};

static pid_t task;

static int find_loader(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (info->dlpi_addr == getauxval(AT_BASE))
        files[LOADER].path = info->dlpi_name;
    return 0;
}

__attribute__((constructor)) static void note_files(void)
{
    dl_iterate_phdr(find_loader, NULL);
    for (int i = 0; i < FILE_COUNT; i++)
        if (files[i].path)
            stat(files[i].path, &files[i].found);
}

static bool is_at(enum file file, const char *path)
{
    struct stat now;

    return !stat(path, &now) && !access(path, R_OK) && now.st_dev == files[file].found.st_dev &&
           now.st_ino == files[file].found.st_ino;
}

static bool is_in_place(enum file file)
{
    return is_at(file, files[file].path);
}

/* The variable's entry, or else the list's end. */
static char **find(char **entries, const char *name)
{
    size_t length = strlen(name);

    while (*entries && (strncmp(*entries, name, length) != 0 || (*entries)[length] != '='))
        entries++;
    return entries;
}

static const char *value_of(char **entries, const char *name)
{
    const char *entry = *find(entries, name);

    return entry ? entry + strlen(name) + 1 : NULL;
}

/* The list has room for two more entries. */
static void add_path(char **entries, const char *name, const char *path, bool first)
{
    const char *own = value_of(entries, name) ? value_of(entries, name) : "";
    char **entry = find(entries, name), *changed, *note;

    if (strstr(own, path) || asprintf(&changed, "%s=%s%s%s", name, first ? path : own,
                                      *own ? ":" : "", first ? own : path) < 0)
        return;
    if (asprintf(&note, "COSCHED_OWN_%s=%s", name, *entry ? *entry : "") < 0) {
        free(changed);
        return;
    }
    *entry = changed;
    while (*entry)
        entry++;
    *entry = note;
}

static bool bears_hook(const struct program *program, const char *preloads)
{
    const struct binary *binary = &program->binary;

    return (binary->needs_mpi || program->is_python) && !program->is_indirect &&
           !binary->needs_cosched && !binary->has_sanitizer &&
           !(preloads && (strstr(preloads, "san.so") || strstr(preloads, "libcosched"))) &&
           is_at(LOADER, binary->loader) && is_in_place(HOOK);
}

/* Returns only if it has nothing to add, or has failed. */
static void execute_with_ours(const char *path, char *const words[], char *const environment[])
{
    struct program program;
    size_t count = 0;

    while (environment[count])
        count++;
    char **entries = calloc(count + 5, sizeof(*entries));
    if (!entries)
        return;
    memcpy(entries, environment, count * sizeof(*entries));
    if (is_in_place(LIBRARY) && program_read(path, words, value_of(entries, "PATH"), &program)) {
        if (bears_hook(&program, value_of(entries, "LD_PRELOAD")))
            add_path(entries, "LD_PRELOAD", HOOK_PATH, false);
        if (program.is_python && is_in_place(MODULES))
            add_path(entries, "PYTHONPATH", TRIAL_SITE_PATH, true);
    }
    if (entries[count])
        execve(path, words, entries);
    free(entries);
}

static int execute(const char *path, char *const words[], char *const environment[])
{
    /* A task prolog comes here too, in a child. */
    if (getpid() == task && environment)
        execute_with_ours(path, words, environment);
    return execve(path, words, environment);
}

static void *replace(const char *name, void *bound)
{
    (void)bound;
    return strcmp(name, "execve") ? NULL : execute;
}

/* The first object is slurmstepd itself. */
static int rebind_first(struct dl_phdr_info *info, size_t size, void *unused)
{
    struct object object = symbols_read(info);

    (void)size, (void)unused;
    symbols_rebind(&object, replace);
    return 1;
}

void unasked_load_at_exec(void)
{
    task = getpid();
    dl_iterate_phdr(rebind_first, NULL);
}
