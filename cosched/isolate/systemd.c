/* Where systemd owns the tree it would overwrite what we wrote there, so we ask it. */
#include "cosched/core/cpus.h"
#include "cosched/isolate/pass.h"
#include "cosched/linux/program.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_MS 30000

static bool systemctl(char *verb, char *option, const char *unit, char *setting,
                      struct cpus_text *output)
{
    char *arguments[] = {"systemctl", verb, option, "--", (char *)unit, setting, NULL};
    struct problem problem;

    *output = (struct cpus_text){""};
    return program_run((struct program){"systemctl", arguments, .death_signal = SIGKILL},
                       (struct exchange){STDOUT_FILENO, PATIENCE_MS, .output = output->text,
                                         sizeof(output->text) - 1},
                       &problem) >= 0;
}

static bool allow(const char *unit, const char *list)
{
    struct cpus_text setting, said;

    snprintf(setting.text, sizeof(setting.text), "AllowedCPUs=%s", list);
    return systemctl("set-property", "--runtime", unit, setting.text, &said);
}

bool systemd_confine(struct pass *pass, const char *unit)
{
    struct cpus_text shown;

    if (!ledger_has(&pass->ledger, CHANGE_UNIT, unit) &&
        !(systemctl("show", "--property=AllowedCPUs", unit, NULL, &shown) &&
          strchr(shown.text, '=') &&
          ledger_record(&pass->ledger, CHANGE_UNIT, unit, strchr(shown.text, '=') + 1)))
        return false;
    return allow(unit, cpus_format(&pass->plan.system).text);
}

void systemd_undo(const struct ledger_entry *entry)
{
    cpu_set_t online = procfs_online_cpus();

    /* Most kernels refuse to empty the list of a cpuset that has tasks. */
    if (!*entry->original)
        allow(entry->object, cpus_format(&online).text);
    allow(entry->object, entry->original);
}
