/* with-id ID COMMAND...: runs the command under that process id, as soon as it is free. */
#include <errno.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    pid_t id = argc > 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    struct clone_args wanted = {
        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&id, .set_tid_size = 1};
    long child;
    int status;

    alarm(60);
    while ((child = syscall(SYS_clone3, &wanted, sizeof(wanted))) < 0 && errno == EEXIST)
        usleep(200);
    if (child == 0)
        execvp(argv[2], argv + 2);
    if (child <= 0 || wait(&status) < 0) {
        perror("with-id");
        return 1;
    }
    return status != 0;
}
