/*
 * Threads make file calls at about the moment when the hook would attach again, and each call
 * must find itself detached. With -DLIBRARY this file is the stand-in for MPI that checks it.
 */
#include <cosched.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

int MPI_File_sync(int microseconds);

#ifdef LIBRARY
int MPI_File_sync(int microseconds)
{
    int first = cosched_state();
    usleep(microseconds);
    return first != COSCHED_DETACHED || cosched_state() != COSCHED_DETACHED;
}
#else
static void *call_often(void *argument)
{
    int stride = *(int *)argument;

    for (int i = 0; i < 150; i++) {
        if (MPI_File_sync(i % 16 ? 0 : 6000) != 0)
            puts("attached during a call");
        usleep(i * stride % 12000);
    }
    return NULL;
}

int main(void)
{
    int strides[] = {1009, 2741};
    pthread_t other;

    pthread_create(&other, NULL, call_often, &strides[0]);
    call_often(&strides[1]);
    pthread_join(other, NULL);
    usleep(300000);
    return cosched_state() != COSCHED_ATTACHED;
}
#endif
