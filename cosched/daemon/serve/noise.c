/* A step's noise, second by second: whose time was there to be taken, and who lost the least. */
#include "cosched/daemon/serve/parts.h"

#include <float.h>

#define ACTIVE_PERCENT 1 /* a launcher that was once busy wants less of a CPU */
#define SLEEPING_PERCENT 10
#define SECONDS_PER_MESSAGE 10
#define LONGEST_SECOND_NS (3600 * NS_PER_S)
#define STEAL_NAME "steal time"

static void begin_second(struct noise_books *books, int64_t now_ns)
{
    books->second = (struct noise_second){.since_ns = now_ns, .least_ns = FLT_MAX};
    for (int i = 0; i < NOISE_CAUSES; i++)
        books->second.its_least_ns[i] = FLT_MAX;
}

void noise_start(struct step_books *step, const struct facts *facts)
{
    step->noise.kept.header = wire_header(WIRE_NOISE);
    step->noise.kept.detail.start_ns = step->totals.tally.start_ns;
    step->noise.is_observed = plan_watches_cpus(step->plan);
    begin_second(&step->noise, facts->now_ns);
}

static void lower(float *least, float value)
{
    *least = value < *least ? value : *least;
}

/* `time_ns` is how long the thread was there for. One that sleeps may lose nothing by its waits. */
static void count_rank(struct noise_books *books, const struct thread_noise *own, int64_t wanted_ns,
                       int64_t time_ns)
{
    struct noise_second *second = &books->second;
    const float *row = books->rows[own->row];
    bool is_busy = role_ran_busy(wanted_ns, time_ns);
    float taken_ns = 0;

    second->ranks_ns += time_ns;
    second->asleep_ns += ns_most(time_ns - wanted_ns, 0);
    for (int i = 0; i < NOISE_CAUSES; i++) {
        taken_ns += row[i];
        lower(&second->its_least_ns[i], is_busy ? row[i] : 0);
    }
    lower(&second->least_ns, is_busy ? taken_ns : 0);
    if (own->rank) {
        books->kept.detail.ranks[own->rank - 1].taken_s += taken_ns / NS_PER_S;
        books->kept.detail.ranks[own->rank - 1].elapsed_s += (float)time_ns / NS_PER_S;
    }
}

static void count_thread(struct step_books *step, const struct thread *thread, int64_t now_ns)
{
    struct thread_noise *own = &step->threads[thread->slot].noise;
    struct noise_second *second = &step->noise.second;
    int64_t total_ns = thread->sums.ran_ns + thread->sums.waited_ns;
    int64_t wanted_ns = ns_most(total_ns - own->wanted_ns, 0);
    int64_t time_ns = now_ns - ns_most(second->since_ns, thread->born_ns);

    if (thread->has_ended)
        time_ns = ns_least(time_ns, wanted_ns);
    if (plan_is_rank(&step->plan->threads[thread->slot]) && wanted_ns &&
        wanted_ns >= (now_ns - second->since_ns) / 100 * ACTIVE_PERCENT)
        count_rank(&step->noise, own, wanted_ns, time_ns);
    second->wanted_ns += wanted_ns;
    second->tasks += thread_is_task(step->step, thread);
    second->keeps_waking |= wanted_ns && own->has_woken && !thread->has_ended;
    *own = (struct thread_noise){total_ns, .rank = own->rank,
                                 .has_woken = wanted_ns && time_ns >= NS_PER_S / 2};
}

/* The hypervisor takes a CPU from whoever has it, so the ranks get their share of that. */
static void book_steal(struct step_books *step, int64_t length_ns, int64_t now_ns)
{
    struct noise_books *books = &step->noise;
    struct noise_second *second = &books->second;
    double share = (double)(second->ranks_ns - second->asleep_ns) /
                   (double)ns_most(length_ns * CPU_COUNT(&step->step->terms.cpus), 1);
    int64_t ns =
        (int64_t)((double)(step->step->stolen_ns - books->stolen_ns) * (share < 1 ? share : 1));

    if (ns <= 0)
        return;
    unsigned index = culprits_find(books, NOISE_STEAL, STEAL_NAME, ns);
    books->kept.sums.taken_ns += ns;
    books->kept.sums.causes[index].taken_ns += ns;
    books->kept.sums.causes[index].brief_ns += ns;
    second->brief_ns[index] += ns;
    counting_add_cause(step, NOISE_STEAL, STEAL_NAME, ns, now_ns);
}

/* A float may have been rounded up. */
static int64_t add_least(int64_t sum_ns, float least_ns, int64_t taken_ns)
{
    return ns_least(sum_ns + (least_ns < FLT_MAX ? (int64_t)least_ns : 0), taken_ns);
}

static void book_second(struct step_books *step, const struct facts *facts, int64_t length_ns)
{
    const struct noise_second *second = &step->noise.second;
    struct noise_sums *sums = &step->noise.kept.sums;
    struct noise_detail *detail = &step->noise.kept.detail;
    int64_t from_ns = facts->grid_ns - length_ns, tick_ns = facts->observer.tick_ns;

    book_steal(step, length_ns, facts->now_ns);
    counting_add_second(step, facts->now_ns);
    sums->seen_ns += length_ns;
    sums->ranks_ns += second->ranks_ns;
    sums->asleep_ns += second->asleep_ns;
    sums->least_ns = add_least(sums->least_ns, second->least_ns, sums->taken_ns);
    detail->unsynchronized_ns += facts->grid.gate.open ? 0 : length_ns;
    /* Ticks come at multiples of their period on the monotonic clock. */
    detail->tick_period_ns = tick_ns;
    detail->tick_phase_ns = tick_ns ? (facts->grid_ns - facts->now_ns % tick_ns) % tick_ns : 0;
    for (unsigned i = 0; i < NOISE_CAUSES; i++) {
        struct noise_cause *cause = &sums->causes[i];
        cause->least_ns = add_least(cause->least_ns, second->its_least_ns[i], cause->taken_ns);
        culprits_note_second(cause, second->taken_ns[i], from_ns, facts->grid_ns);
        if (second->brief_ns[i])
            samples_add_loss(detail, i, from_ns, facts->grid_ns,
                             (double)second->brief_ns[i] / (double)second->ranks_ns);
    }
}

static void end_second(struct step_books *step, const struct facts *facts)
{
    struct noise_books *books = &step->noise;
    struct noise_second *second = &books->second;
    int64_t length_ns = facts->now_ns - second->since_ns;
    bool is_seen =
        step->step->is_reviewed && plan_watches_cpus(step->plan) && length_ns < LONGEST_SECOND_NS;

    FOR_EACH_THREAD (thread, step->step)
        count_thread(step, thread, facts->now_ns);
    int64_t unenrolled_ns = step->step->unenrolled_ns - books->unenrolled_ns;
    if (unenrolled_ns)
        count_rank(books, &(struct thread_noise){0}, unenrolled_ns, unenrolled_ns);
    /* As on GPUs. A program that wakes only to start and to end has no such second. */
    if (!second->ranks_ns && second->keeps_waking) {
        second->ranks_ns = length_ns * ns_most(second->tasks, 1);
        second->asleep_ns = ns_most(second->ranks_ns - second->wanted_ns, 0);
    }
    books->ranks_sleep = second->asleep_ns >= second->ranks_ns / 100 * SLEEPING_PERCENT;
    if (is_seen)
        samples_pass_time(&books->kept.detail, facts->grid_ns - length_ns, facts->grid_ns);
    if (is_seen && second->ranks_ns > 0)
        book_second(step, facts, length_ns);
    books->stolen_ns = step->step->stolen_ns;
    books->unenrolled_ns = step->step->unenrolled_ns;
    culprits_make_room(books);
    begin_second(books, facts->now_ns);
}

/* By the plugin, for a record or for the step's last line. */
static bool is_wanted(const struct step_books *step)
{
    return step->step->terms.flags & WIRE_REPORT ||
           (step_is_watched(step->step) && tally_total(&step->totals.tally) >= NOISE_TOLD_NS / 2);
}

void noise_book(struct step_books *step, const struct facts *facts)
{
    if (!step->noise.is_observed)
        step->noise.second.since_ns = facts->now_ns;
    step->noise.is_observed = plan_watches_cpus(step->plan);
    if (facts->stalls.count && step->noise.is_observed)
        stalls_book(step, facts);
    for (const struct thread *thread = step->step->first_gone; thread; thread = thread->next_gone)
        count_thread(step, thread, facts->now_ns);
    if (!facts->agenda.audits)
        return;
    end_second(step, facts);
    if (++step->noise.seconds % SECONDS_PER_MESSAGE == 0 && is_wanted(step))
        wire_send(step->plugin, &step->noise.kept);
}

void noise_conclude(struct step_books *step, const struct facts *facts)
{
    end_second(step, facts);
    if (is_wanted(step))
        wire_send(step->plugin, &step->noise.kept);
}
