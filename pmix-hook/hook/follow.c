#include "pmix-hook/hook/follow.h"

#include "cosched/linux/clock.h"
#include "pmix-hook/hook/effort.h"
#include "pmix-hook/hook/pace.h"
#include "pmix-hook/hook/profile.h"
#include "pmix-hook/hook/requests.h"
#include "pmix-hook/lib/phase.h"

#include <stdlib.h>
#include <string.h>

/* A rank that asks again so soon after a poll has failed does nothing but wait. */
#define POLL_GAP_NS 5000

static _Thread_local bool following;                  /* and outside a call */
static _Thread_local const struct wrapped *innermost; /* MPI's function, where a tool has one too */
static bool counting, profiling, timing;              /* a trial's count needs no clock */
static bool has_polled_in_vain;                       /* in its last call */
static int64_t began_ns, left_ns, computed_ns, grain_ns;

static const struct mpi_function *function_of(const struct call *call)
{
    return call->wrapped->wrapper->data;
}

static const void *pointer_at(const struct call *call, int place)
{
    return place ? (const void *)call->words[place - 1] : NULL; // NOLINT(performance-no-int-to-ptr)
}

static const void *handles_of(const struct call *call)
{
    return pointer_at(call, function_of(call)->requests_place);
}

static int handle_count(const struct call *call)
{
    return function_of(call)->has_many_requests ? (int)call->words[0] : 1;
}

/* Or -1. Only the profile has a use for it. */
static int64_t bytes_of(const struct call *call)
{
    const struct mpi_function *function = function_of(call);

    if (!profiling || !function->count_place)
        return function->sends_nothing ? 0 : -1;
    int (*type_size)(uintptr_t, int *) = symbols_find(&innermost->library, "PMPI_Type_size");
    const uintptr_t *words = &call->words[function->count_place - 1];
    int64_t count = function->has_large_count ? (int64_t)words[0] : (int)words[0], bytes = 0;
    int size = 0;

    if (count && (count < 0 || !type_size || type_size(words[1], &size) != 0 ||
                  __builtin_mul_overflow(count, size, &bytes)))
        return -1;
    return bytes;
}

static bool is_followed(const struct call *call)
{
    innermost = call->wrapped;
    return following;
}

static int pass_on(const struct call *call)
{
    following = false;
    int result = wrapper_pass_on(call);
    following = true;
    return result;
}

static void add_computing(int64_t length_ns)
{
    computed_ns += length_ns;
    grain_ns += length_ns;
}

static int64_t stop_computing(int64_t now_ns)
{
    add_computing(now_ns - left_ns);
    profile_note_computing(now_ns - left_ns);
    has_polled_in_vain = false;
    return now_ns;
}

static void leave(void)
{
    profile_leave();
    left_ns = clock_now();
}

static void count_collective(const struct mpi_function *function, int64_t bytes)
{
    if (counting)
        cosched_count_collective();
    profile_add_call(function, bytes);
}

static void end_grain(const struct mpi_function *collective)
{
    profile_add_grain(collective, grain_ns);
    pace_add_grain(grain_ns);
    grain_ns = 0;
}

int follow_file_call(const struct call *call)
{
    if (!following)
        return wrapper_pass_on(call);
    if (!timing)
        return pass_on(call);
    int64_t entered_ns = stop_computing(clock_now());
    int result = pass_on(call);
    leave();
    add_computing(left_ns - entered_ns);
    profile_add_io(left_ns - entered_ns);
    pace_leave(left_ns, computed_ns);
    return result;
}

/* Returns since when it has not computed. */
static int64_t enter_wait(void)
{
    int64_t now_ns = clock_now();
    bool goes_on = has_polled_in_vain && now_ns - left_ns < POLL_GAP_NS;

    effort_enter(now_ns, goes_on);
    return goes_on ? left_ns : stop_computing(now_ns);
}

static void leave_wait(const struct mpi_function *function, int64_t since_ns, bool is_over)
{
    leave();
    has_polled_in_vain = !is_over;
    profile_add_waiting(function, left_ns - since_ns);
    effort_leave(left_ns, left_ns - since_ns, is_over);
    if (is_over)
        pace_add_wait();
    pace_leave(left_ns, computed_ns);
}

/*
 * A rank computes on beside a collective that it has only started. So that grain ends where the
 * rank cannot go on without the others: at the wait, or the successful poll, that names the
 * request.
 */
intptr_t follow_wait(const struct call *call)
{
    if (!is_followed(call))
        return wrapper_pass_on(call);
    const struct mpi_function *function = function_of(call);
    const int *success = pointer_at(call, function->success_place);
    struct awaited awaited = requests_name(handles_of(call), handle_count(call));
    bool is_timed = timing && !awaited.has_file;

    int64_t since_ns = is_timed ? enter_wait() : 0;
    int result = awaited.has_file ? follow_file_call(call) : pass_on(call);
    bool is_over = result != 0 || !success || *success > 0;

    if (function->is_collective)
        count_collective(function, result == 0 ? bytes_of(call) : -1);
    else if (is_over && is_timed)
        profile_add_call(function, -1);
    if (is_over && (function->is_collective || awaited.collective))
        end_grain(awaited.collective ? awaited.collective : function);
    if (is_over && (awaited.collective || awaited.has_file))
        requests_end_named();
    if (is_timed)
        leave_wait(function, since_ns, is_over);
    return result;
}

intptr_t follow_request(const struct call *call)
{
    if (!is_followed(call))
        return wrapper_pass_on(call);
    const struct mpi_function *function = function_of(call);
    int result = pass_on(call);

    if (result != 0)
        return result;
    int64_t bytes = bytes_of(call);
    struct request *request = requests_add(handles_of(call), function);
    if (request)
        request->bytes = bytes;
    if (!function->is_persistent)
        count_collective(function, bytes);
    return result;
}

intptr_t follow_file_request(const struct call *call)
{
    int result = follow_file_call(call);

    if (following && result == 0)
        requests_add(handles_of(call), function_of(call));
    return result;
}

intptr_t follow_start(const struct call *call)
{
    if (!following)
        return wrapper_pass_on(call);
    int result = pass_on(call);

    for (int i = 0; result == 0 && i < handle_count(call); i++) {
        struct request *request = requests_find(handles_of(call), i);
        if (request && request->maker->is_persistent) {
            request->is_active = true;
            count_collective(request->maker, request->bytes);
        }
    }
    return result;
}

intptr_t follow_free(const struct call *call)
{
    struct request *request = following ? requests_find(handles_of(call), 0) : NULL;

    if (request)
        requests_remove(request);
    return wrapper_pass_on(call);
}

/* By hand, since new glibc gives strtol() a name that others lack. */
static int64_t world_rank(void)
{
    static const char *const variables[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};

    for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++) {
        const char *text = getenv(variables[i]);
        int64_t rank = 0;
        if (!text || !*text || text[strspn(text, "0123456789")] || strlen(text) > 9)
            continue;
        while (*text)
            rank = rank * 10 + (*text++ - '0');
        return rank;
    }
    return 0;
}

void follow_begin(void)
{
    counting = getenv("COSCHED_TRIAL");
    profiling = profile_begin();
    leave();
    began_ns = left_ns;
    computed_ns = grain_ns = 0;
    has_polled_in_vain = false;
    timing = effort_begin(began_ns);
    timing |= pace_begin(began_ns, world_rank()) || profiling;
    following = timing || counting;
}

void follow_meet(const struct object *mpi)
{
    if (timing || counting)
        requests_learn_handles(mpi);
}

void follow_end(void)
{
    if (!following)
        return;
    following = false;
    int64_t ended_ns = stop_computing(clock_now());
    effort_end();
    pace_end(ended_ns, computed_ns);
    profile_end(world_rank(), computed_ns, ended_ns - began_ns - computed_ns);
}
