/* A SPANK plugin that enters a container, in which the folder $OVER is mounted on $HIDE. */
#include <sched.h>
#include <slurm/spank.h>
#include <sys/mount.h>
#include <unistd.h>

SPANK_PLUGIN(container, 1)

/* The task is no longer root, so it makes a user namespace, as rootless runtimes do. */
int slurm_spank_task_init(spank_t spank, int count, char **words)
{
    char hide[4096], over[4096];

    (void)count, (void)words;
    if (spank_getenv(spank, "HIDE", hide, sizeof(hide)) ||
        spank_getenv(spank, "OVER", over, sizeof(over)))
        return 0;
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) || mount(over, hide, NULL, MS_BIND, NULL))
        _exit(99);
    return 0;
}
