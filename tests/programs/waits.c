/*
 * waits PLAN MICROSECONDS CPU0 CPU1 HOW CALL...: a job of two ranks, each bound to its CPU. In a
 * round both compute for that long, the first makes a call and waits for its end, and the second
 * spins until the first is through. They meet in a file of the current folder. slices.h has the
 * PLAN and the output; a stall is the time of one call.
 *
 * HOW is sleep, poll, spin or yield, and a CALL is one of
 *     ask TO FROM                          a request to a relay, and its answer
 *     ask TO FROM CPU MANNER FROM TO       the same, with a relay that is a thread of this rank
 *     aio [DEVICE] | pty                   work for a kernel worker
 * Or HOW is block, for a sleep in state D, and a CALL is one of
 *     sync [DEVICE] | drain | read FILE...
 * A DEVICE is overwritten. Without one, the writes go to a nameless file in the current folder.
 */
#include "awaited.h"
#include "slices.h"

static struct {
    _Alignas(64) atomic_long through; /* the first rank's rounds, or -1 at the end */
    _Alignas(64) atomic_long arrived; /* the second's */
} * meeting;

enum how {
    BLOCK_IN_CALL,
    SLEEP,
    POLL,
    SPIN,
    YIELD,
    HOWS
};

static enum how parse_how(const char *word)
{
    static const char *const words[HOWS] = {"block", "sleep", "poll", "spin", "yield"};

    for (enum how how = 0; how < HOWS; how++)
        if (is(word, words[how]))
            return how;
    errx(2, "%s is none of block, sleep, poll, spin and yield", word);
}

static struct call open_call(enum how how, int count, char **words)
{
    if (is(words[0], "ask") && count == 7) {
        bind_to_cpu(words[3]);
        start_relay_thread(words + 4);
    }
    if (is(words[0], "ask") && (count == 3 || count == 7))
        return ask_open(words[1], words[2]);
    if (is(words[0], "aio"))
        return aio_open(words[1]);
    if (is(words[0], "pty"))
        return pty_open(how >= SPIN);
    if (is(words[0], "sync"))
        return sync_open(words[1]);
    if (is(words[0], "drain"))
        return (struct call){.begin = drain_begin};
    if (is(words[0], "read") && count > 1)
        return read_open(words + 1);
    errx(2, "there is no call %s of %d words", words[0], count);
}

static void make_call(const struct call *call, enum how how)
{
    bool (*has_ended)(void) = how == POLL ? call->poll : call->in_memory;
    double since_s = now_s();

    call->begin();
    if (how == SLEEP && call->sleep) {
        call->sleep();
    } else if (how >= POLL && has_ended) {
        while (!has_ended())
            if (how == YIELD)
                sched_yield();
    } else if (how != BLOCK_IN_CALL || call->poll || call->in_memory) {
        errx(2, "that call cannot be awaited in that way");
    }
    note_stall(since_s);
}

/* The first round has no computing, so that a run without a warm-up wastes no time. */
static void lead(struct slices *slices, double grain_s, const struct call *call, enum how how)
{
    for (long round = 1;; round++) {
        make_call(call, how);
        while (meeting->arrived < round)
            continue;
        if (!slices_go_on(slices))
            return;
        meeting->through = round;
        work(grain_s);
    }
}

static void follow(double grain_s, bool drains)
{
    for (long round = 1;; round++) {
        meeting->arrived = round;
        while (meeting->through == round - 1)
            continue;
        if (meeting->through < 0)
            return;
        if (drains)
            drain_prepare();
        work(grain_s);
    }
}

/* Also after an error, which would leave the second rank spinning. */
static void dismiss(void)
{
    meeting->through = -1;
}

int main(int argc, char **argv)
{
    const char *rank = getenv("SLURM_PROCID");
    char path[64];

    if (argc < 7 || !rank)
        errx(2, "usage: srun -n2 waits PLAN MICROSECONDS CPU0 CPU1 HOW CALL...");
    alarm(DEADLINE_S);
    struct slices slices = slices_start(argv[1]);
    double grain_s = strtod(argv[2], NULL) / 1e6;
    enum how how = parse_how(argv[5]);

    snprintf(path, sizeof(path), "meeting.%s.%s", getenv("SLURM_JOB_ID"), getenv("SLURM_STEP_ID"));
    meeting = share(path);
    if (!is(rank, "0")) {
        bind_to_cpu(argv[4]);
        follow(grain_s, is(argv[6], "drain"));
        return 0;
    }
    atexit(dismiss);
    struct call call = open_call(how, argc - 6, argv + 6);
    bind_to_cpu(argv[3]);
    lead(&slices, grain_s, &call, how);
    unlink(path);
    slices_print(&slices);
    return 0;
}
