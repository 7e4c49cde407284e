#include "spank/launcher.h"

#include <string.h>

bool launcher_runs_in(spank_t spank)
{
    static const char *const launchers[] = {
        "orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "mpirun", "mpiexec"};
    char **words = NULL;
    int count = 0;

    spank_get_item(spank, S_JOB_ARGV, &count, &words);
    for (size_t i = 0; count && i < sizeof(launchers) / sizeof(*launchers); i++)
        if (!strcmp(basename(words[0]), launchers[i]))
            return true;
    return false;
}
