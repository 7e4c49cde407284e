/* Where systemd owns the tree it would overwrite what we wrote there, so we ask it. */
#include "cosched/core/cpus.h"
#include "cosched/daemon/isolation/pass.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEADLINE_S 30

static bool systemctl(const char *verb, const char *option, const char *unit, const char *setting,
                      struct cpus_text *output)
{
    int ends[2], status = 1;
    sigset_t none;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    pid_t pid = fork();
    if (pid == 0) {
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(DEADLINE_S);
        dup2(ends[1], STDOUT_FILENO);
        execlp("systemctl", "systemctl", verb, option, "--", unit, setting, NULL);
        _exit(1);
    }
    close(ends[1]);
    if (pid > 0)
        waitpid(pid, &status, 0);
    ssize_t length = read(ends[0], output->text, sizeof(output->text) - 1);
    output->text[length < 0 ? 0 : length] = '\0';
    close(ends[0]);
    return status == 0;
}

static bool allow(const char *unit, const char *list)
{
    struct cpus_text setting;

    snprintf(setting.text, sizeof(setting.text), "AllowedCPUs=%s", list);
    return systemctl("set-property", "--runtime", unit, setting.text, &setting);
}

bool systemd_confine(struct pass *pass, const char *unit)
{
    struct cpus_text shown;

    if (!ledger_has(&pass->ledger, CHANGE_UNIT, unit) &&
        !(systemctl("show", "--property=AllowedCPUs", unit, NULL, &shown) &&
          strchr(shown.text, '=') &&
          ledger_record(&pass->ledger, CHANGE_UNIT, unit, strchr(shown.text, '=') + 1)))
        return false;
    return allow(unit, cpus_format(&pass->plan->system).text);
}

void systemd_undo(const struct ledger_entry *entry)
{
    cpu_set_t online = procfs_online_cpus();

    /* Most kernels refuse to empty the list of a cpuset that has tasks. */
    if (!*entry->original)
        allow(entry->object, cpus_format(&online).text);
    allow(entry->object, entry->original);
}
