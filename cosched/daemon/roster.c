#include "cosched/daemon/roster.h"

#include "clocksync/clocksync.h"
#include "cosched/daemon/binding.h"
#include "cosched/daemon/undo.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LEAST_SAMPLES 32
#define LEAST_ENROLMENTS 8
#define MAX_ANCESTORS 16

/* The index of the thread, or of the place where it would go. */
static size_t position(const struct roster *roster, pid_t tid)
{
    size_t low = 0, high = roster->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (roster->threads[middle].tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct thread *find(const struct roster *roster, pid_t tid)
{
    size_t i = position(roster, tid);
    return i < roster->count && roster->threads[i].tid == tid ? &roster->threads[i] : NULL;
}

struct thread *roster_find_process(const struct roster *roster, pid_t process)
{
    struct thread *thread = find(roster, process);

    for (size_t i = 0; !thread && i < roster->count; i++)
        if (roster->threads[i].process == process)
            thread = &roster->threads[i];
    return thread;
}

static void drop_gone(struct roster *roster)
{
    size_t kept = 0;

    for (size_t i = 0; i < roster->count; i++) {
        struct thread *thread = &roster->threads[i];
        if (thread->gone) {
            thread->record->tid = 0;
            close(thread->times_fd);
        } else if (kept++ != i) {
            roster->threads[kept - 1] = *thread;
        }
    }
    roster->count = kept;
}

static bool make_room(struct roster *roster)
{
    size_t capacity = roster->capacity ? 2 * roster->capacity : 16;

    if (roster->count < roster->capacity)
        return true;
    struct thread *threads = capacity <= ROSTER_MAX_THREADS
                                 ? reallocarray(roster->threads, capacity, sizeof(*threads))
                                 : NULL;
    if (threads) {
        roster->threads = threads;
        roster->capacity = capacity;
    }
    return threads;
}

static const struct journal_thread *find_previous(const struct roster *roster, pid_t tid)
{
    for (size_t i = 0; roster->previous && i < JOURNAL_THREADS; i++) {
        const struct journal_thread *old = &roster->previous->threads[(tid + i) % JOURNAL_THREADS];
        if (old->tid == tid && old->state != JOURNAL_INJECTOR && task_born_by(tid, old->seen_ticks))
            return old;
    }
    return NULL;
}

/* A thread is born on the CPUs of its maker, which may be those that we gave. */
static void trace_binding(struct roster *roster, struct thread *thread, const struct thread *kin)
{
    cpu_set_t home = journal_mask(roster->journal, kin->home);

    thread->rank = kin->rank;
    thread->home = kin->home;
    for (const struct thread *t = roster->threads; t < roster->threads + roster->count; t++) {
        bool from_home = t == kin && CPU_EQUAL(&home, &thread->cpus);
        if (t->process == kin->process && t->record->given_cpus &&
            (from_home || binding_is_ours(roster->journal, t->record, &thread->cpus))) {
            thread->record->own_cpus = t->record->own_cpus;
            thread->record->given_cpus = from_home ? kin->home : t->record->given_cpus;
            return;
        }
    }
}

static void resume_binding(struct roster *roster, struct thread *thread, const struct thread *kin,
                           const struct journal_thread *old)
{
    binding_carry_over(roster->journal, thread->record, roster->previous, old);
    if (!roster->unbound)
        binding_redo(roster->journal, thread->record);
    thread_check_bars(thread, &roster->crew, false);
    thread->seated =
        CPU_COUNT(&thread->cpus) == 1 && !(kin && CPU_EQUAL(&kin->cpus, &thread->cpus));
}

/* Records the thread, then gives it its level. */
static void admit(struct roster *roster, struct thread thread, struct thread *kin,
                  struct setting own)
{
    bool is_sibling = kin && kin->process == thread.process;
    bool untouched = !roster->started || (kin && kin->record->state != WIRE_ATTACHED);

    if (kin)
        thread_observe(kin, &roster->crew);
    thread.unsettled = !untouched || setting_raised_by(own, roster->crew.class);
    if (kin && kin->handicap && own.nice == kin->level.value)
        own.nice = (int8_t)roster->crew.class->favored.value;
    if (thread.unsettled)
        own = thread_infer_own(own, kin ? kin->record->own : roster->record->base, &roster->crew);
    if (!roster->started && !roster->count)
        roster->record->base = own;

    const struct journal_thread *old = find_previous(roster, thread.tid);
    enum wire_state state = old && !is_sibling ? old->state
                            : kin              ? kin->record->state
                                               : roster->first_state;
    thread.bar = is_sibling ? kin->bar : BAR_NONE;
    thread.record =
        make_room(roster)
            ? journal_add(roster->journal->threads, JOURNAL_THREADS, thread.tid,
                          roster->record - roster->journal->steps, own, task_clock_ticks())
            : NULL;
    if (!thread.record) {
        roster->overflowed = true;
        close(thread.times_fd);
        return;
    }
    thread.record->state = state;
    thread_check_bars(&thread, &roster->crew, !is_sibling);
    if (kin && class_places_threads(roster->crew.class))
        trace_binding(roster, &thread, kin);
    if (old && old->given_cpus)
        resume_binding(roster, &thread, kin, old);
    thread_settle(&thread, &roster->crew);

    size_t i = position(roster, thread.tid);
    memmove(roster->threads + i + 1, roster->threads + i, (roster->count++ - i) * sizeof(thread));
    roster->threads[i] = thread;
}

static void enrol(struct roster *roster, pid_t tid, const struct id_list *members, int depth)
{
    struct thread thread = {.tid = tid, .rank = tid, .times_fd = task_open_times(tid)};
    struct task_status status;
    struct setting seen;

    if (thread.times_fd < 0 || !task_read_status(tid, &status) || !task_get(tid, &seen) ||
        !task_read_times(thread.times_fd, &thread.ran_ns, &thread.waited_ns) ||
        status.process == roster->record->membership.stepd ||
        status.process == roster->record->membership.injector) {
        roster->overflowed |= errno == EMFILE || errno == ENFILE || errno == ENOMEM;
        if (thread.times_fd >= 0)
            close(thread.times_fd);
        return;
    }
    thread.process = status.process;
    thread.booked_ns = thread.waited_ns;
    thread.sampled_ns = instant_now().monotonic_ns;
    /* A task is there to compute; of a later thread we know nothing, and a helper cannot hang. */
    thread.role = !roster->started && tid == status.process ? ROLE_BUSY : ROLE_HELPER;

    pid_t kin = tid == status.process ? status.parent : status.process;
    if (depth < MAX_ANCESTORS && !find(roster, kin) && id_list_has(members, kin))
        enrol(roster, kin, members, depth + 1);
    admit(roster, thread, roster_find_process(roster, kin), seen);
}

static void release(struct roster *roster, struct thread *thread)
{
    if (thread->gone || !thread_alive(thread))
        return;
    thread_release(thread, &roster->crew);
    binding_undo(roster->journal, thread->record, thread->tid);
}

void roster_scan(struct roster *roster, int64_t deadline_ns)
{
    const struct membership *membership = &roster->record->membership;
    struct id_list members = {0};
    size_t enrolled = 0;

    if (roster->started && !roster->scans_due && !roster->behind && !roster->overflowed)
        return;
    drop_gone(roster);
    for (size_t i = 0; membership->kind == MEMBERSHIP_DESCENT && i < roster->count; i++)
        id_list_add(&members, roster->threads[i].process);
    if (membership->kind == MEMBERSHIP_DESCENT && !roster->started)
        membership_add_tasks(membership, &members);
    membership_list(membership, &members);

    for (size_t i = 0; i < roster->count && !members.incomplete; i++) {
        if (!id_list_has(&members, roster->threads[i].tid)) {
            release(roster, &roster->threads[i]);
            roster->threads[i].gone = true;
        }
    }
    drop_gone(roster);

    roster->overflowed = members.incomplete;
    roster->behind = false;
    for (size_t i = 0; i < members.count && !roster->behind && !roster->overflowed; i++) {
        if (find(roster, members.ids[i]))
            continue;
        errno = 0;
        roster->behind = ++enrolled > LEAST_ENROLMENTS && instant_now().monotonic_ns > deadline_ns;
        if (!roster->behind)
            enrol(roster, members.ids[i], &members, 0);
    }
    roster->overflowed |= members.count > ROSTER_MAX_THREADS;
    roster->started = true;
    if (!roster->behind)
        roster->previous = NULL;
    free(members.ids);
}

void roster_note_births(struct roster *roster, pid_t from, pid_t to)
{
    for (size_t i = 0; i < roster->count; i++) {
        struct thread *thread = &roster->threads[i];
        bool after = (thread->tid > from), before = (thread->tid <= to);
        if (from < to ? after && before : after || before)
            thread->gone |= !thread_alive(thread);
    }
    /* A thread gets its id a moment before it shows in any list. */
    roster->scans_due = 2;
}

void roster_tick(struct roster *roster, int64_t now_ns, int64_t deadline_ns)
{
    size_t samples = roster->count / 16 + LEAST_SAMPLES;

    roster_scan(roster, deadline_ns);
    roster->scans_due -= roster->scans_due > 0;
    for (size_t i = 0; i < samples && i < roster->count; i++) {
        roster->next_sample = (roster->next_sample + 1) % roster->count;
        thread_sample(&roster->threads[roster->next_sample], &roster->crew, now_ns);
    }
    drop_gone(roster);
}

void roster_set_standing(struct roster *roster, enum standing standing, int64_t now_ns)
{
    roster->crew.standing = standing;
    roster->crew.standing_since_ns = now_ns;
    for (size_t i = 0; i < roster->count; i++)
        thread_settle(&roster->threads[i], &roster->crew);
}

void roster_set_unbound(struct roster *roster, bool unbound)
{
    roster->unbound = unbound;
    for (struct thread *t = roster->threads; t < roster->threads + roster->count; t++) {
        if (!t->record->given_cpus || t->gone || !thread_alive(t))
            continue;
        if (unbound)
            binding_undo(roster->journal, t->record, t->tid);
        else
            binding_redo(roster->journal, t->record);
        thread_check_bars(t, &roster->crew, false);
    }
}

int64_t roster_take_waits(struct roster *roster, bool afresh)
{
    int64_t sum_ns = 0;

    for (struct thread *t = roster->threads; t < roster->threads + roster->count; t++) {
        int64_t ran_ns, waited_ns = t->waited_ns;
        if (afresh)
            task_read_times(t->times_fd, &ran_ns, &waited_ns);
        if (waited_ns > t->booked_ns) {
            sum_ns += waited_ns - t->booked_ns;
            t->booked_ns = waited_ns;
        }
    }
    return sum_ns;
}

bool roster_probe(struct roster *roster)
{
    if (!roster->count)
        return true;
    struct thread *thread = &roster->threads[0];
    thread->record->changed = true;
    bool allowed = task_set_level(thread->tid, roster->crew.class->favored) || errno == ESRCH;
    thread->unsettled = true;
    thread_settle(thread, &roster->crew);
    return allowed;
}

enum wire_state roster_serve(struct roster *roster, pid_t process, enum wire_type request)
{
    static const enum wire_state asked[] = {
        [WIRE_DETACH] = WIRE_DETACHED, [WIRE_ATTACH] = WIRE_ATTACHED, [WIRE_HOLD] = WIRE_HELD};
    enum wire_state state = WIRE_OUTSIDE;

    for (size_t i = 0; i < roster->count; i++) {
        struct thread *thread = &roster->threads[i];
        if (thread->process != process || thread->gone)
            continue;
        if (request != WIRE_QUERY && thread->record->state != WIRE_HELD) {
            thread->record->state = asked[request];
            thread_settle(thread, &roster->crew);
        }
        state = thread->record->state;
    }
    return state == WIRE_OUTSIDE && roster->behind ? WIRE_UNKNOWN_YET : state;
}

void roster_release(struct roster *roster)
{
    /* The records stay, for the clerk to find the step's autogroup by. */
    for (size_t i = 0; i < roster->count; i++) {
        release(roster, &roster->threads[i]);
        roster->threads[i].record->changed = false;
        close(roster->threads[i].times_fd);
    }
    free(roster->threads);
    undo_inherited(roster->journal, roster->record);
}

struct census roster_census(const struct roster *roster)
{
    struct census census = {0};

    for (size_t i = 0; i < roster->count; i++) {
        const struct thread *thread = &roster->threads[i];
        if (thread->gone)
            continue;
        census.threads++;
        census.busy += thread->role == ROLE_BUSY;
        census.detached += thread->record->state != WIRE_ATTACHED;
        census.strayed += thread->bar == BAR_STRAYED;
        census.limited += thread->bar == BAR_REALTIME_LIMIT;
        census.pinned += thread->seated && !roster->unbound;
    }
    return census;
}
