#include "cosched/daemon/thread.h"

#include "cosched/core/cpus.h"

#include <errno.h>

#define SHORTEST_SAMPLE_NS (25 * NS_PER_MS)
#define STEADY_SAMPLE_NS (75 * NS_PER_MS) /* every other tick, for a busy thread */
#define SAMPLES_OF_YOUTH 20

static bool is_nice(struct level level, int nice)
{
    return level.kind == LEVEL_NICE && level.value == nice;
}

/* A user can turn nice -10 into nice -5, and must not get to keep that. */
static int8_t own_nice(struct setting seen, int8_t before, const struct job_class *class)
{
    struct setting as_normal = {SCHED_OTHER, 0, seen.nice, true};

    if (is_nice(class->favored, seen.nice) || is_nice(class->unfavored, seen.nice) ||
        setting_raised_by(as_normal, class))
        return before;
    return seen.nice;
}

void thread_observe(struct thread *thread, const struct crew *crew)
{
    struct setting seen, own = thread->record->own;

    if (!task_get(thread->tid, &seen))
        return;
    bool raised = setting_raised_by(seen, crew->class);
    if (thread->level.kind == LEVEL_OWN && !thread->unsettled && !raised) {
        thread->record->own = seen;
        return;
    }
    if (!thread->unsettled && !setting_shows(seen, thread->level)) {
        thread->unsettled = true;
        if (!raised) {
            own.policy = seen.policy;
            own.priority = seen.priority;
        }
    }
    if (!is_nice(thread->level, seen.nice))
        own.nice = own_nice(seen, own.nice, crew->class);
    thread->record->own = own;
}

struct setting thread_infer_own(struct setting seen, struct setting of_kin, const struct crew *crew)
{
    struct setting own = of_kin;

    /* It is born normal at nice 0 in the favored span, and at our level in the window. */
    if (seen.policy != SCHED_OTHER && seen.policy != SCHED_IDLE &&
        !setting_raised_by(seen, crew->class))
        own = seen;
    else if (of_kin.resets_on_fork)
        own = (struct setting){SCHED_OTHER, 0, 0, false};
    if (seen.nice != 0)
        own.nice = own_nice(seen, own.nice, crew->class);
    return own;
}

static bool move_to(struct thread *thread, struct level level, const struct crew *crew)
{
    struct journal_thread *record = thread->record;
    bool was_own = thread->level.kind == LEVEL_OWN, to_own = level.kind == LEVEL_OWN;

    if (was_own != to_own && !thread->unsettled)
        thread_observe(thread, crew);
    record->changed = true;
    /* Only a nice level sets the nice value, which a real-time parent has not passed on. */
    if (thread->unsettled && !to_own && level.kind != LEVEL_NICE &&
        ((struct setting)record->own).nice != 0)
        task_restore(thread->tid, record->own);
    if (!(to_own ? task_restore(thread->tid, record->own) : task_set_level(thread->tid, level))) {
        thread->gone = errno == ESRCH;
        return thread->gone;
    }
    record->changed = !to_own;
    thread->level = level;
    thread->unsettled = false;
    return true;
}

void thread_settle(struct thread *thread, struct crew *crew)
{
    bool exempt = thread->bar || thread->record->state != WIRE_ATTACHED;
    struct level level =
        class_level(crew->class, exempt ? STANDING_OUT : crew->standing, thread->role);

    if (level.kind == LEVEL_NICE) {
        level.value += thread->handicap;
        level.value = level.value < LEVEL_WEAKEST_NICE ? level.value : LEVEL_WEAKEST_NICE;
    }
    if (!thread->gone && (thread->unsettled || !level_equal(level, thread->level)))
        crew->denied |= !move_to(thread, level, crew);
}

void thread_release(struct thread *thread, const struct crew *crew)
{
    thread_observe(thread, crew);
    if (thread->unsettled || thread->level.kind != LEVEL_OWN)
        task_restore(thread->tid, thread->record->own);
}

void thread_check_bars(struct thread *thread, const struct crew *crew, bool limits)
{
    if (limits)
        thread->bar =
            level_is_realtime(crew->class->favored) && task_has_realtime_limit(thread->process)
                ? BAR_REALTIME_LIMIT
                : BAR_NONE;
    if (thread->bar == BAR_REALTIME_LIMIT)
        return;
    bool known = sched_getaffinity(thread->tid, sizeof(thread->cpus), &thread->cpus) == 0;
    thread->gone |= !known && errno == ESRCH;
    thread->bar = known && cpus_within(&thread->cpus, &crew->cpus) ? BAR_NONE : BAR_STRAYED;
}

/*
 * New threads all start on their maker's CPU, where each gets little or, behind a real-time
 * spinner, nothing. In the window, waiting says nothing about a thread.
 */
static void note_eagerness(struct thread *thread, const struct crew *crew, int64_t wanted_ns,
                           int64_t elapsed_ns)
{
    struct task_status status;

    if (!class_places_threads(crew->class) || crew->standing == STANDING_WINDOW)
        return;
    bool young = thread->samples++ < SAMPLES_OF_YOUTH && !thread->seated;
    bool eager =
        role_ran_busy(wanted_ns, elapsed_ns) ||
        (young && !wanted_ns && task_read_status(thread->tid, &status) && status.state == 'R');
    thread->eager_samples = eager ? thread->eager_samples + 1 : 0;
}

void thread_sample(struct thread *thread, struct crew *crew, int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - thread->sampled_ns, ran_ns, waited_ns;
    struct task_status status;

    bool steady = thread->role == ROLE_BUSY && thread->measured && !thread->bar;
    if (thread->gone || elapsed_ns < (steady ? STEADY_SAMPLE_NS : SHORTEST_SAMPLE_NS))
        return;
    if (!task_read_times(thread->times_fd, &ran_ns, &waited_ns)) {
        thread->gone = errno == ESRCH;
        return;
    }

    /*
     * Threads that spin on sched_yield() share their CPU, so their waiting counts too. In the
     * window it says nothing about the thread.
     */
    int64_t wanted_ns = ran_ns - thread->ran_ns;
    bool ran = wanted_ns != 0;
    note_eagerness(thread, crew, wanted_ns + waited_ns - thread->waited_ns, elapsed_ns);
    if (crew->standing == STANDING_FAVORED && crew->standing_since_ns <= thread->sampled_ns &&
        wanted_ns >= elapsed_ns / 16)
        wanted_ns += waited_ns - thread->waited_ns;
    bool runnable = thread->role == ROLE_BUSY && !role_ran_busy(wanted_ns, elapsed_ns) &&
                    task_read_status(thread->tid, &status) && status.state == 'R';
    thread->role = role_next(thread->role, wanted_ns, elapsed_ns, runnable);
    thread->measured = true;
    thread->sampled_ns = now_ns;
    thread->ran_ns = ran_ns;
    thread->waited_ns = waited_ns;

    if (ran || runnable || thread->bar) {
        thread_check_bars(thread, crew, true);
        thread_observe(thread, crew);
    }
    thread_settle(thread, crew);
}

bool thread_alive(const struct thread *thread)
{
    int64_t ran_ns, waited_ns;
    return task_read_times(thread->times_fd, &ran_ns, &waited_ns) || errno != ESRCH;
}
