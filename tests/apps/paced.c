/*
 * A rank and its MPI, on a clock that only they advance. Each argument is a letter for what to do
 * and the microseconds that it takes.
 */
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

extern long long now_us, takes_us;
int MPI_Init(void), MPI_Finalize(void), MPI_Barrier(void), MPI_File_write_all(void);
int MPI_Ibarrier(int communicator, int *request), MPI_Test(int *request, int *flag);

#ifdef LIBRARY
long long now_us = 1000000, takes_us;

int clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = (struct timespec){now_us / 1000000, now_us % 1000000 * 1000};
    return 0;
}

int MPI_Init(void)
{
    return 0;
}

int MPI_Finalize(void)
{
    return 0;
}

int MPI_Barrier(void)
{
    now_us += takes_us;
    return 0;
}

int MPI_File_write_all(void)
{
    return MPI_Barrier();
}

int MPI_Ibarrier(int communicator, int *request)
{
    *request = communicator + 1;
    return 0;
}

/* The caller chooses the outcome. */
int MPI_Test(int *request, int *flag)
{
    now_us += takes_us;
    *request = *flag ? 0 : *request;
    return 0;
}
#else
int main(int argc, char **argv)
{
    int request = 0;

    errno = EDOM;
    MPI_Init();
    for (int i = 1; i < argc; i++) {
        char action = *argv[i];
        takes_us = strtoll(argv[i] + 1, NULL, 10);
        if (action == 'c')
            now_us += takes_us;
        else if (action == 'b')
            MPI_Barrier();
        else if (action == 'f')
            MPI_File_write_all();
        else if (action == 'w')
            for (int error = errno; access("go", F_OK); errno = error)
                usleep(1000);
        else if (action == 'i')
            MPI_Ibarrier(0, &request);
        else
            MPI_Test(&request, &(int){action == 'T'});
    }
    return MPI_Finalize() || errno != EDOM;
}
#endif
