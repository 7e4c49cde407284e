#include "cosched/linux/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool prepare(const struct program *program, pid_t parent)
{
    int copies[PROGRAM_MAX_FDS];
    sigset_t none;

    for (size_t i = 0; i < program->fd_count; i++)
        copies[i] = fcntl(program->fds[i], F_DUPFD_CLOEXEC, PROGRAM_MAX_FDS);
    for (size_t i = 0; i < program->fd_count; i++)
        dup2(copies[i], (int)i);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* Another thread of slurmstepd may have taken on the user's ids for a moment. */
    if (program->apart && (syscall(SYS_setresuid, -1, getuid(), -1) < 0 ||
                           syscall(SYS_setresgid, -1, getgid(), -1) < 0 || setsid() < 0))
        return false;
    return !program->death_signal ||
           (prctl(PR_SET_PDEATHSIG, program->death_signal) == 0 && getppid() == parent);
}

/*
 * posix_spawn() would hold the clerk until its child had run, which can be in the next window, and
 * fork() would run slurmstepd's fork handlers.
 */
pid_t program_start(const struct program *program)
{
    pid_t parent = getpid();

    if (program->path && *program->path == '/' && access(program->path, X_OK) < 0)
        return -1;
    pid_t pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (pid != 0)
        return pid;
    if (!prepare(program, parent))
        _exit(126);
    if (program->execute)
        program->execute(program->context);
    else if (program->path)
        execvpe(program->path, program->arguments,
                program->environment ? program->environment : (char *[]){NULL});
    _exit(127);
}

ssize_t program_run(struct program program, struct exchange exchange, struct problem *problem)
{
    char complaint[sizeof(problem->text)], *output = exchange.output ? exchange.output : complaint;
    size_t room = exchange.output ? exchange.room : sizeof(complaint), length = 0;
    int ends[2], fds[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, status = 0;
    ssize_t got = 1;
    pid_t pid = -1;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        ends[0] = ends[1] = -1;
    if (ends[0] >= 0 &&
        (!exchange.input || send(ends[0], exchange.input, exchange.input_size, MSG_DONTWAIT) > 0)) {
        fds[exchange.stream] = ends[1];
        program.fds = fds;
        program.fd_count = exchange.stream + 1;
        pid = program_start(&program);
    }
    problem_set(problem, "cannot start %s: %m", program.path);
    close(ends[1]);
    while (pid > 0 && got > 0 &&
           poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, exchange.patience_ms))
        length += (got = read(ends[0], output + length, room - length)) > 0 ? got : 0;
    close(ends[0]);
    if (length < room)
        output[length] = '\0';
    if (pid < 0)
        return -1;

    bool late = got > 0;
    if (waitpid(pid, &status, late ? WNOHANG : 0) == 0) /* slurmstepd may have reaped it */
        kill(pid, SIGKILL);
    if (!got && !status && (exchange.output || !length))
        return (ssize_t)length;
    const char *end = memchr(output, '\n', length);
    if (late)
        problem_set(problem, "%s gave no answer within %d s", program.path,
                    exchange.patience_ms / 1000);
    else if (length)
        problem_set(problem, "%.*s", (int)(end ? end - output : (ssize_t)length), output);
    else
        problem_set(problem, "%s has died", program.path);
    errno = late ? ETIMEDOUT : ECHILD;
    return -1;
}
