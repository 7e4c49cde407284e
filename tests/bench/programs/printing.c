/* Preloaded, this has a program's own thread print a line for each 100 ms that it runs. */
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static void print(int number)
{
    if (write(STDOUT_FILENO, "step\n", 5) < 0)
        _exit(number);
}

__attribute__((constructor)) static void start(void)
{
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = print, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 100000}, {0, 100000}}, NULL);
}
