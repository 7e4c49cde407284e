#include "spank/environment.h"

#include "paths.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define MAX_PRELOAD 8192

bool environment_binds_itself(spank_t spank)
{
    static const char *const launchers[] = {
        "orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "mpirun", "mpiexec"};
    static const char *const variables[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                            "KMP_AFFINITY"};
    char **words = NULL, value[16];
    int count = 0;

    spank_get_item(spank, S_JOB_ARGV, &count, &words);
    for (size_t i = 0; count && i < sizeof(launchers) / sizeof(*launchers); i++)
        if (!strcmp(basename(words[0]), launchers[i]))
            return true;
    for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++) {
        spank_err_t error = spank_getenv(spank, variables[i], value, sizeof(value));
        if (error == ESPANK_NOSPACE || (!error && *value && strcasecmp(value, "false") != 0))
            return true;
    }
    return false;
}

static void preload_hook(spank_t spank)
{
    char old[MAX_PRELOAD] = "", new[sizeof(HOOK_PATH) + MAX_PRELOAD];

    if (spank_getenv(spank, "LD_PRELOAD", old, sizeof(old)) == ESPANK_NOSPACE) {
        slurm_spank_log("cosched: io=auto and Balance are ignored, as LD_PRELOAD has over %d bytes",
                        MAX_PRELOAD);
        return;
    }
    snprintf(new, sizeof(new), "%s%s%s", HOOK_PATH, *old ? ":" : "", old);
    if (!strstr(old, HOOK_PATH))
        spank_setenv(spank, "LD_PRELOAD", new, 1);
}

void environment_prepare(spank_t spank, bool io_auto, enum wire_advice advice)
{
    /* The allocation's batch step may have set these. */
    spank_unsetenv(spank, "COSCHED_IO");
    spank_unsetenv(spank, "COSCHED_BALANCE");

    if (io_auto || advice)
        preload_hook(spank);
    if (io_auto)
        spank_setenv(spank, "COSCHED_IO", "auto", 1);
    if (advice) {
        spank_setenv(spank, "COSCHED_BALANCE", advice == WIRE_ADVISE_SLEEP ? "sleep" : "yield", 1);
        spank_setenv(spank, "OMPI_MCA_mpi_yield_when_idle", "1", 0);
    }
}
