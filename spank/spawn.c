#include "spank/spawn.h"

#include <spawn.h>
#include <unistd.h>

int spawn_program(pid_t *pid, const char *path, char **arguments, int fd, int first_stream)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    posix_spawn_file_actions_init(&actions);
    for (int stream = first_stream; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_adddup2(&actions, fd, stream);
    posix_spawnattr_init(&attributes);
    /* Another thread of slurmstepd may have taken on the user's ids for a moment. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_RESETIDS | POSIX_SPAWN_SETSID);
    int error = posix_spawn(pid, path, &actions, &attributes, arguments, (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}
