#include "spank/environment.h"

#include "paths.h"
#include "spank/launcher.h"
#include "spank/unasked.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define MAX_VALUE 32768

bool environment_binds_itself(spank_t spank)
{
    static const char *const bindings[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                           "KMP_AFFINITY"};
    char value[16];

    if (launcher_runs_in(spank))
        return true;
    for (size_t i = 0; i < sizeof(bindings) / sizeof(*bindings); i++) {
        spank_err_t error = spank_getenv(spank, bindings[i], value, sizeof(value));
        if (error == ESPANK_NOSPACE || (!error && *value && strcasecmp(value, "false") != 0))
            return true;
    }
    return false;
}

/*
 * A variable that we may change. Two notes let a step that the task launches undo that: what we
 * have added, and the user's value if ours has taken its place.
 */
struct variable {
    const char *name, *added, *replaced;
    const char *separators; /* if it lists paths */
};
#define VARIABLE(name, separators)                                                                 \
    {                                                                                              \
        name, "SLURM_COSCHED_ADDED_" name, "SLURM_COSCHED_REPLACED_" name, separators              \
    }

enum {
    PRELOADS,
    MODULES,
    YIELD,
    IO,
    TRIAL,
    PACE,
    BALANCE,
    VARIABLE_COUNT
};
static const struct variable variables[VARIABLE_COUNT] = {
    [PRELOADS] = VARIABLE("LD_PRELOAD", ": "),
    [MODULES] = VARIABLE("PYTHONPATH", ":"),
    [YIELD] = VARIABLE("OMPI_MCA_mpi_yield_when_idle", NULL),
    [IO] = VARIABLE("COSCHED_IO", NULL),
    [TRIAL] = VARIABLE("COSCHED_TRIAL", NULL),
    [PACE] = VARIABLE("COSCHED_PACE", NULL),
    [BALANCE] = VARIABLE("COSCHED_BALANCE", NULL),
};

static bool is_set(spank_t spank, const struct variable *variable)
{
    return spank_getenv(spank, variable->name, (char[1]){0}, 1) != ESPANK_ENV_NOEXIST;
}

static char *find_path(const struct variable *list, char *text, const char *path)
{
    for (char *at = text; *path && (at = strstr(at, path)); at++)
        if ((at == text || strchr(list->separators, at[-1])) &&
            strchr(list->separators, at[strlen(path)]))
            return at;
    return NULL;
}

/* Only once, since cosched profile adds the hook again. */
static void remove_path(spank_t spank, const struct variable *list, char *text, const char *path)
{
    char *start = find_path(list, text, path);

    if (!start)
        return;
    char *end = start + strlen(path);
    if (*end)
        end++;
    else if (start != text)
        start--;
    memmove(start, end, strlen(end) + 1);
    spank_setenv(spank, list->name, text, 1);
}

/* What the user has set since then stays. */
static void undo(spank_t spank, const struct variable *variable)
{
    char added[PATH_MAX], value[2 * MAX_VALUE];

    if (!spank_getenv(spank, variable->added, added, sizeof(added)) &&
        !spank_getenv(spank, variable->name, value, sizeof(value))) {
        if (strcmp(value, added) != 0) {
            if (variable->separators)
                remove_path(spank, variable, value, added);
        } else if (spank_getenv(spank, variable->replaced, value, sizeof(value))) {
            spank_unsetenv(spank, variable->name);
        } else {
            spank_setenv(spank, variable->name, value, 1);
        }
    }
    spank_unsetenv(spank, variable->added);
    spank_unsetenv(spank, variable->replaced);
}

static void set(spank_t spank, const struct variable *variable, const char *value)
{
    char old[MAX_VALUE];

    if (!spank_getenv(spank, variable->name, old, sizeof(old)))
        spank_setenv(spank, variable->replaced, old, 1);
    spank_setenv(spank, variable->added, value, 1);
    spank_setenv(spank, variable->name, value, 1);
}

/* `path` may itself be a list. */
static void add_path(spank_t spank, const struct variable *list, const char *path, bool first)
{
    char old[MAX_VALUE] = "", new[2 * MAX_VALUE];

    if (spank_getenv(spank, list->name, old, sizeof(old)) == ESPANK_NOSPACE) {
        slurm_spank_log("cosched: %s is left out, as %s has over %d bytes", path, list->name,
                        MAX_VALUE);
        return;
    }
    if (find_path(list, old, path))
        return;
    if (!*old) {
        set(spank, list, path);
        return;
    }
    snprintf(new, sizeof(new), "%s:%s", first ? path : old, first ? old : path);
    spank_setenv(spank, list->added, path, 1);
    spank_setenv(spank, list->name, new, 1);
}

void environment_clear(spank_t spank)
{
    for (int i = 0; i < VARIABLE_COUNT; i++)
        undo(spank, &variables[i]);
}

void environment_prepare(spank_t spank, const struct option_value *option, enum wire_advice advice,
                         bool has_trial)
{
    bool counts = has_trial && !option->no_preload, was_asked = counts && option->trial;
    bool follows = was_asked || ((advice || option->profile) && !option->no_preload);
    const char *modules = !was_asked   ? SITE_PATH
                          : option->gc ? SITE_PATH ":" TRIAL_SITE_PATH
                                       : TRIAL_SITE_PATH;

    /* The hook works from any place, and some of the user's libraries only from the first. */
    if ((option->io_auto || follows) && !access(HOOK_PATH, R_OK))
        add_path(spank, &variables[PRELOADS], HOOK_PATH, false);
    if ((option->gc || was_asked) && !access(SITE_PATH, R_OK))
        add_path(spank, &variables[MODULES], modules, true);
    if (counts && !was_asked)
        unasked_load_at_exec();
    if (option->io_auto)
        set(spank, &variables[IO], "auto");
    if (has_trial)
        set(spank, &variables[TRIAL], "yes");
    if (option->profile)
        set(spank, &variables[PACE], "yes");
    if (advice)
        set(spank, &variables[BALANCE], advice == WIRE_ADVISE_SLEEP ? "sleep" : "yield");
    if (advice && !is_set(spank, &variables[YIELD]))
        set(spank, &variables[YIELD], "1");
}
