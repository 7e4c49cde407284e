#include "spank/spawn.h"

#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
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

enum errand spawn_errand(const char *path, char **arguments, const void *input, size_t size,
                         int patience_ms, struct problem *problem)
{
    char complaint[sizeof(problem->text)] = "";
    int ends[2];
    pid_t pid;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        problem_set(problem, "cannot start %s: %m", path);
        return ERRAND_FAILED;
    }
    if (size)
        send(ends[0], input, size, MSG_DONTWAIT);
    int error = spawn_program(&pid, path, arguments, ends[1], STDERR_FILENO);
    close(ends[1]);
    bool in_time = !error && poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, patience_ms) > 0;
    bool silent = in_time && read(ends[0], complaint, sizeof(complaint) - 1) == 0;
    close(ends[0]);

    if (error) {
        problem_set(problem, "cannot start %s: %s", path, strerror(error));
        return ERRAND_FAILED;
    }
    waitpid(pid, NULL, in_time ? 0 : WNOHANG); /* slurmstepd may have reaped it already */
    if (*complaint)
        problem_set(problem, "%.*s", (int)strcspn(complaint, "\n"), complaint);
    else if (!silent)
        problem_set(problem, "%s has died", path);
    return silent ? ERRAND_DONE : in_time ? ERRAND_FAILED : ERRAND_LATE;
}
