/* Calls each collective once in each form that this MPI has, or does what its argument names. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PERSISTENT(name) MPIX_##name##_init
#else
#define PERSISTENT(name) MPI_##name##_init
#endif

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of the calls that make a request
static MPI_Request request;
static int in[8], out[8];

#define FORMS(blocking, immediate, persistent, ...)                                                \
    blocking(__VA_ARGS__);                                                                         \
    immediate(__VA_ARGS__, &request);                                                              \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                                                         \
    persistent(__VA_ARGS__, MPI_INFO_NULL, &request);                                              \
    MPI_Start(&request);                                                                           \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                                                         \
    MPI_Request_free(&request)
#define SMALL(name, immediate, ...)                                                                \
    FORMS(MPI_##name, MPI_##immediate, PERSISTENT(name), __VA_ARGS__)
#define LARGE(name, immediate, ...)                                                                \
    FORMS(MPI_##name##_c, MPI_##immediate##_c, MPI_##name##_init_c, __VA_ARGS__)

#define DATA(buffer) buffer, 2, MPI_INT
#define VECTOR(buffer) buffer, counts, places, MPI_INT
#define REDUCTION in, out, 2, MPI_INT, MPI_SUM
#define EVERY(EACH)                                                                                \
    EACH(Allreduce, Iallreduce, REDUCTION, all);                                                   \
    EACH(Allgather, Iallgather, DATA(in), DATA(out), all);                                         \
    EACH(Alltoall, Ialltoall, DATA(in), DATA(out), all);                                           \
    EACH(Bcast, Ibcast, DATA(in), 0, all);                                                         \
    EACH(Reduce, Ireduce, REDUCTION, 0, all);                                                      \
    EACH(Scan, Iscan, REDUCTION, all);                                                             \
    EACH(Exscan, Iexscan, REDUCTION, all);                                                         \
    EACH(Reduce_scatter_block, Ireduce_scatter_block, REDUCTION, all);                             \
    EACH(Reduce_scatter, Ireduce_scatter, in, out, counts, MPI_INT, MPI_SUM, all);                 \
    EACH(Allgatherv, Iallgatherv, DATA(in), VECTOR(out), all);                                     \
    EACH(Alltoallv, Ialltoallv, VECTOR(in), VECTOR(out), all);                                     \
    EACH(Alltoallw, Ialltoallw, in, counts, places, types, out, counts, places, types, all);       \
    EACH(Gather, Igather, DATA(in), DATA(out), 0, all);                                            \
    EACH(Gatherv, Igatherv, DATA(in), VECTOR(out), 0, all);                                        \
    EACH(Scatter, Iscatter, DATA(in), DATA(out), 0, all);                                          \
    EACH(Scatterv, Iscatterv, VECTOR(in), DATA(out), 0, all);                                      \
    EACH(Neighbor_allgather, Ineighbor_allgather, DATA(in), DATA(out), all);                       \
    EACH(Neighbor_allgatherv, Ineighbor_allgatherv, DATA(in), VECTOR(out), all);                   \
    EACH(Neighbor_alltoall, Ineighbor_alltoall, DATA(in), DATA(out), all);                         \
    EACH(Neighbor_alltoallv, Ineighbor_alltoallv, VECTOR(in), VECTOR(out), all);                   \
    EACH(Neighbor_alltoallw, Ineighbor_alltoallw, in, counts, bytes, types, out, counts, bytes,    \
         types, all)

static void call_every_one(void)
{
    MPI_Datatype types[] = {MPI_INT, MPI_INT};
    MPI_Aint bytes[] = {0, 8};
    MPI_Comm all;

    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){1}, (int[]){1}, 0, &all);
    SMALL(Barrier, Ibarrier, all);
    {
        int counts[] = {2, 2}, places[] = {0, 2};
        EVERY(SMALL);
    }
#if MPI_VERSION >= 4
    MPI_Count counts[] = {2, 2};
    MPI_Aint places[] = {0, 2};
    EVERY(LARGE);
#endif
}

/* Each of three rounds has 20 ms between its start and its end, and a wait for something else. */
static void overlap(void)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];

    MPI_Send_init(DATA(in), MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(DATA(in), MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[1]);
    PERSISTENT(Allreduce)(REDUCTION, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[2]);
    for (int round = 0; round < 3; round++) {
        MPI_Startall(3, requests);
        MPI_Waitall(2, requests, statuses);
        usleep(20000);
        for (int done = 0; !done;)
            MPI_Testsome(3, requests, &done, (int[3]){0}, statuses);
        MPI_Waitall(3, requests, statuses);
    }
    MPI_Request_free(&requests[2]);
    MPI_Send_init(DATA(in), MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Startall(3, requests);
    MPI_Waitall(3, requests, statuses);
}

static void write_file(void)
{
    MPI_File file;

    MPI_File_open(MPI_COMM_WORLD, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_all(file, DATA(in), MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, 8, DATA(in), &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc < 2)
        call_every_one();
    else if (!strcmp(argv[1], "overlap"))
        overlap();
    else
        write_file();
    return MPI_Finalize();
}
