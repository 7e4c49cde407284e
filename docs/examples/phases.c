#include <pmix.h>
#include <stdio.h>

/* Keep the range and both flags: the default handlers of Slurm and Open MPI end the job. */
static void announce(pmix_info_t info[3], const char *phase)
{
    bool yes = true;

    PMIx_Info_load(&info[0], PMIX_MODEL_PHASE_TYPE, phase, PMIX_STRING);
    PMIx_Info_load(&info[1], PMIX_EVENT_NON_DEFAULT, &yes, PMIX_BOOL);
    PMIx_Info_load(&info[2], PMIX_EVENT_DO_NOT_CACHE, &yes, PMIX_BOOL);
    PMIx_Notify_event(PMIX_MODEL_RESOURCES, NULL, PMIX_RANGE_PROC_LOCAL, info, 3, NULL, NULL);
}

int main(void)
{
    static pmix_info_t io[3], compute[3];
    pmix_proc_t self;

    PMIx_Init(&self, NULL, 0);
    announce(io, "io");
    FILE *file = fopen("state.txt", "w");
    int failed = !file || fputs("step 100\n", file) < 0;
    failed |= file && fclose(file) != 0;
    announce(compute, "compute");
    PMIx_Finalize(NULL, 0);
    return failed;
}
