/*
 * Knows PMIx but not cosched. Announces each argument as a phase, and prints how it then runs.
 * The argument "restart" finalizes PMIx and initializes it again.
 */
#include "level.h"

#include <pmix.h>
#include <stdio.h>
#include <string.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static void announce(const char *phase)
{
    static pmix_info_t info[3]; /* PMIx may read it after the call has returned */
    bool yes = true;

    PMIx_Info_load(&info[0], PMIX_MODEL_PHASE_TYPE, phase, PMIX_STRING);
    PMIx_Info_load(&info[1], PMIX_EVENT_NON_DEFAULT, &yes, PMIX_BOOL);
    PMIx_Info_load(&info[2], PMIX_EVENT_DO_NOT_CACHE, &yes, PMIX_BOOL);
    pmix_status_t status =
        PMIx_Notify_event(PMIX_MODEL_RESOURCES, NULL, PMIX_RANGE_PROC_LOCAL, info, 3, NULL, NULL);
    usleep(50000);
    puts(status == PMIX_SUCCESS ? level_over_time() : PMIx_Error_string(status));
}

int main(int argc, char **argv)
{
    pmix_proc_t self;

#ifdef WITH_MPI
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    PMIx_Init(&self, NULL, 0);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "restart") == 0) {
            PMIx_Finalize(NULL, 0);
            PMIx_Init(&self, NULL, 0);
        } else {
            announce(argv[i]);
        }
    }
    PMIx_Finalize(NULL, 0);
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    return 0;
}
