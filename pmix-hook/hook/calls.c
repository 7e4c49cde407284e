#include "pmix-hook/hook/calls.h"

#include "pmix-hook/hook/follow.h"
#include "pmix-hook/hook/function.h"

#include <stddef.h>

// clang-format off
#define WRAP_AS(prefix, function, wrapper, is_wide, ...) \
    {{#prefix #function, "P" #prefix #function}, wrapper, .has_many_words = (is_wide), \
     .data = &(struct mpi_function){.name = #function, .tally = &(struct tally){0}, __VA_ARGS__}}
// clang-format on
#define WRAP(function, wrapper, ...) WRAP_AS(MPI_, function, wrapper, false, __VA_ARGS__)

/* With its twin for MPI 4's large counts. */
#define WRAP_TWINS(function, wrapper, ...)                                                         \
    WRAP_AS(MPI_, function, wrapper, true, __VA_ARGS__),                                           \
        WRAP_AS(MPI_, function##_c, wrapper, true, .has_large_count = true, __VA_ARGS__)

/* The blocking form has so many arguments. Open MPI 4 has the persistent one as an extension. */
#define COLLECTIVE(blocking, immediate, arguments, ...)                                            \
    WRAP_TWINS(blocking, follow_wait, .is_collective = true, __VA_ARGS__),                         \
        WRAP_TWINS(immediate, follow_request, .is_collective = true,                               \
                   .requests_place = (arguments) + 1, __VA_ARGS__),                                \
        WRAP_TWINS(blocking##_init, follow_request, PERSISTENT(arguments), __VA_ARGS__),           \
        WRAP_AS(MPIX_, blocking##_init, follow_request, true, PERSISTENT(arguments), __VA_ARGS__)
#define PERSISTENT(arguments)                                                                      \
    .is_collective = true, .is_persistent = true, .requests_place = (arguments) + 2

#define FILE_REQUEST(suffix, place)                                                                \
    WRAP_TWINS(File_iread##suffix, follow_file_request, .requests_place = (place)),                \
        WRAP_TWINS(File_iwrite##suffix, follow_file_request, .requests_place = (place))

#define ONE_REQUEST .requests_place = 1
#define MANY_REQUESTS .requests_place = 2, .has_many_requests = true

/* A size is taken only from arguments that are valid on every rank. */
const struct wrapper calls_wrappers[] = {
    COLLECTIVE(Barrier, Ibarrier, 1, .sends_nothing = true),
    COLLECTIVE(Allreduce, Iallreduce, 6, .count_place = 3),
    COLLECTIVE(Allgather, Iallgather, 7, .count_place = 5),
    COLLECTIVE(Alltoall, Ialltoall, 7, .count_place = 5),
    COLLECTIVE(Bcast, Ibcast, 5, .count_place = 2),
    COLLECTIVE(Reduce, Ireduce, 7, .count_place = 3),
    COLLECTIVE(Scan, Iscan, 6, .count_place = 3),
    COLLECTIVE(Exscan, Iexscan, 6, .count_place = 3),
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, 6, .count_place = 3),
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, 6, ),
    COLLECTIVE(Allgatherv, Iallgatherv, 8, ),
    COLLECTIVE(Alltoallv, Ialltoallv, 9, ),
    COLLECTIVE(Alltoallw, Ialltoallw, 9, ),
    COLLECTIVE(Gather, Igather, 8, ),
    COLLECTIVE(Gatherv, Igatherv, 9, ),
    COLLECTIVE(Scatter, Iscatter, 8, ),
    COLLECTIVE(Scatterv, Iscatterv, 9, ),
    COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, 7, ),
    COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, 8, ),
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, 7, ),
    COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, 9, ),
    COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, 9, ),

    WRAP(Start, follow_start, ONE_REQUEST),
    WRAP(Startall, follow_start, MANY_REQUESTS),
    WRAP(Request_free, follow_free, ONE_REQUEST),

    WRAP_TWINS(Send, follow_wait, ),
    WRAP_TWINS(Ssend, follow_wait, ),
    WRAP_TWINS(Rsend, follow_wait, ),
    WRAP_TWINS(Recv, follow_wait, ),
    WRAP_TWINS(Mrecv, follow_wait, ),
    WRAP_TWINS(Sendrecv, follow_wait, ),
    WRAP_TWINS(Sendrecv_replace, follow_wait, ),
    WRAP(Probe, follow_wait, ),
    WRAP(Mprobe, follow_wait, ),
    WRAP(Wait, follow_wait, ONE_REQUEST),
    WRAP(Waitall, follow_wait, MANY_REQUESTS),
    WRAP(Waitany, follow_wait, MANY_REQUESTS),
    WRAP(Waitsome, follow_wait, MANY_REQUESTS),
    WRAP(Win_fence, follow_wait, ),
    WRAP(Win_complete, follow_wait, ),
    WRAP(Win_wait, follow_wait, ),

    WRAP(Test, follow_wait, ONE_REQUEST, .success_place = 2),
    WRAP(Testall, follow_wait, MANY_REQUESTS, .success_place = 3),
    WRAP(Testany, follow_wait, MANY_REQUESTS, .success_place = 4),
    WRAP(Testsome, follow_wait, MANY_REQUESTS, .success_place = 3),
    WRAP(Request_get_status, follow_wait, .success_place = 2),
    WRAP(Iprobe, follow_wait, .success_place = 4),
    WRAP(Improbe, follow_wait, .success_place = 4),
    WRAP(Parrived, follow_wait, .success_place = 3),
    WRAP(Win_test, follow_wait, .success_place = 2),

    FILE_REQUEST(, 5),
    FILE_REQUEST(_all, 5),
    FILE_REQUEST(_shared, 5),
    FILE_REQUEST(_at, 6),
    FILE_REQUEST(_at_all, 6),
    {.run = NULL},
};
