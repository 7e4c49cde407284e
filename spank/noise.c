/* When the injector starts and ends, and what the user is told. */
#include "spank/injector.h"
#include "spank/plugin.h"

#include <slurm/slurm.h>
#include <stdio.h>

static struct injector injector;
static struct problem obstacle;
static cpu_set_t cpus;
static bool wanted;

void noise_begin(spank_t spank, uint32_t node_index)
{
    snprintf(injector.text, sizeof(injector.text), "%s", plugin.noise);
    if (!*injector.text)
        return;
    bool valid = noise_option_parse(injector.text, node_index, &injector.option, &obstacle);
    wanted = !valid || injector.option.on_this_node;
    if (!valid || !wanted || !injector_prepare(&injector, &obstacle))
        return;
    if (spank_get_item(spank, S_JOB_UID, &injector.uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &injector.gid) != ESPANK_SUCCESS)
        problem_set(&obstacle, "Slurm does not tell whose job this is");
}

void noise_add_task(pid_t task)
{
    cpu_set_t its;

    if (wanted && sched_getaffinity(task, sizeof(its), &its) == 0)
        CPU_OR(&cpus, &cpus, &its);
}

void noise_start(const char *node_name, struct wire_join *request)
{
    bool hard = injector.option.signature.hard;

    if (!wanted)
        return;
    if (hard && !request)
        problem_set(&obstacle, "hard noise needs --cosched with a class that has AllowNoise=yes");
    if (*obstacle.text || !injector_start(&injector, &cpus, &obstacle)) {
        slurm_spank_log("cosched: %s: %s; no noise is injected", node_name, obstacle.text);
    } else if (request) {
        request->injector = injector.pid;
        request->flags |= hard ? WIRE_HARD_NOISE : 0;
    }
}

void noise_release(bool admitted)
{
    if (!injector.pid)
        return;
    if (admitted || !injector.option.signature.hard)
        injector_go(&injector);
    else
        injector_dismiss(&injector);
}

void noise_end(const char *node_name)
{
    struct problem report;

    if (injector_end(&injector, &report))
        slurm_spank_log("cosched: %s: %s", node_name, report.text);
}
