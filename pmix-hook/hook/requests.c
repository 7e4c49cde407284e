#include "pmix-hook/hook/requests.h"

#include <string.h>

#define MOST_REQUESTS 1024

static struct request requests[MOST_REQUESTS]; /* in the order of their handles */
static size_t request_count;
static uint64_t wait_number;

/* If any MPI of the process has them, no array is read past its end. */
static bool handles_are_ints;

/* A handle is an int or a pointer. This function writes one, and does nothing else. */
void requests_learn_handles(const struct object *mpi)
{
    int (*get_parent)(void *) = symbols_find(mpi, "PMPI_Comm_get_parent");
    union {
        uintptr_t pointer;
        uint32_t ints[2];
    } parent = {UINTPTR_MAX};

    if (get_parent)
        get_parent(&parent);
    handles_are_ints |= parent.ints[1] == UINT32_MAX;
}

static uintptr_t handle_at(const void *handles, int index)
{
    return handles_are_ints ? ((const uint32_t *)handles)[index]
                            : ((const uintptr_t *)handles)[index];
}

static size_t place_of(uintptr_t handle)
{
    size_t low = 0, high = request_count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (requests[middle].handle < handle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct request *requests_find(const void *handles, int index)
{
    if (!request_count || !handles)
        return NULL;
    uintptr_t handle = handle_at(handles, index);
    size_t place = place_of(handle);
    return place < request_count && requests[place].handle == handle ? &requests[place] : NULL;
}

/* A known handle is one whose request has ended in another thread, or that MPI shares out. */
struct request *requests_add(const void *handle, const struct mpi_function *maker)
{
    struct request *request = requests_find(handle, 0);

    if (!request) {
        if (!handle || request_count == MOST_REQUESTS)
            return NULL;
        request = &requests[place_of(handle_at(handle, 0))];
        memmove(request + 1, request, (requests + request_count++ - request) * sizeof(*request));
    }
    *request = (struct request){handle_at(handle, 0), maker, .is_active = !maker->is_persistent};
    return request;
}

void requests_remove(struct request *request)
{
    memmove(request, request + 1, (requests + --request_count - request) * sizeof(*request));
}

struct awaited requests_name(const void *handles, int count)
{
    struct awaited awaited = {0};

    wait_number++;
    for (int i = 0; request_count && i < count; i++) {
        struct request *request = requests_find(handles, i);
        if (!request || !request->is_active)
            continue;
        request->named_by = wait_number;
        if (!request->maker->is_collective)
            awaited.has_file = true;
        else if (!awaited.collective)
            awaited.collective = request->maker;
    }
    return awaited;
}

void requests_end_named(void)
{
    size_t kept = 0;

    for (struct request *request = requests; request < requests + request_count; request++) {
        request->is_active &= request->named_by != wait_number;
        if (request->is_active || request->maker->is_persistent)
            requests[kept++] = *request;
    }
    request_count = kept;
}
