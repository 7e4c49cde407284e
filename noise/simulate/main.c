/*
 * The simulator's engine, which analysis/engine.py drives. Times are nanoseconds.
 *
 * "cosched-simulate SPEC" prints a signature as GAP LENGTH POISSON HARD. With no argument it reads
 *
 *     EXACT NODES CPUS SKEW SEED RUNS WARM_UP DURATION MOST_DRAWS
 *     PERIOD DUTY RESERVES ELASTIC SHRUNK LONG_WORK
 *     COUNT, then GAP LENGTH POISSON KIND BEAT FIRST_NODE END_NODE CPUS for each source
 *     COUNT, then PATTERN GRAIN COST for each superstep, which repeat
 *
 * A period of 0 is a plain job, and 9000 is a duty of 90. KIND is 0 for hard noise, 1 for work that
 * stays on its CPU, and 2 for work that spreads. It prints ELAPSED FIRST END WINDOWS OVERFLOWS for
 * each run, which has timed the supersteps from number FIRST up to END.
 */
#include "cosched/core/signature.h"
#include "cosched/linux/usage.h"
#include "noise/random.h"
#include "noise/simulate/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_SUPERSTEPS 4096
#define TELLING_DRAWS 5000000 /* from which a run's pace says how many it will take */
#define ANY_TIME 1e18

struct plan {
    const struct engine *engine;
    int runs;
    double warm_up, duration;
    double most_draws; /* in all runs */
    bool judged;
    size_t count;
    struct superstep supersteps[MAX_SUPERSTEPS];
};

static double number(double least, double most)
{
    char word[64], *end = word;
    double value = scanf("%63s", word) == 1 ? strtod(word, &end) : NAN;

    if (!(value >= least && value <= most) || *end)
        die(2, &(struct problem){"the simulator's input is malformed or out of range"});
    return value;
}

static void read_sources(struct model *model)
{
    model->source_count = (size_t)number(0, MAX_SOURCES);
    for (struct source *s = model->sources; s < model->sources + model->source_count; s++) {
        s->gap = number(1, ANY_TIME);
        s->length = number(0, s->gap * 0.9);
        s->poisson = number(0, 1) > 0;
        s->kind = (enum kinds)(1 << (int)number(0, 2));
        s->beat = number(0, ANY_TIME);
        s->first_node = (int64_t)number(0, (double)model->nodes - 1);
        s->end_node = (int64_t)number((double)s->first_node + 1, (double)model->nodes);
        s->cpus = (int64_t)number(1, (double)model->cpus);
    }
}

static void read_supersteps(struct plan *plan)
{
    plan->count = (size_t)number(1, MAX_SUPERSTEPS);
    for (struct superstep *s = plan->supersteps; s < plan->supersteps + plan->count; s++) {
        s->pattern = (enum pattern)number(PATTERN_GLOBAL, PATTERN_NEIGHBOURS);
        s->grain = number(0, ANY_TIME);
        s->cost = number(0, ANY_TIME);
    }
}

/*
 * The draws depend on how the sources combine, so only a run can tell their number. It is judged
 * once, or chance would end a simulation that is near the limit when most of it is done.
 */
static double step(const struct model *model, struct plan *plan, void *state, size_t number)
{
    double now = plan->engine->step(state, &plan->supersteps[number % plan->count]);
    struct problem problem;

    if (plan->judged || model->draws < TELLING_DRAWS)
        return now;
    double draws = (double)model->draws / now * plan->runs * (plan->warm_up + plan->duration);
    if (draws > plan->most_draws) {
        problem_set(&problem,
                    "the simulation would take about %.0f million random draws, and the limit is "
                    "%.0f million; give fewer --seconds, a longer grain or less noise",
                    draws / 1e6, plan->most_draws / 1e6);
        die(2, &problem);
    }
    plan->judged = true;
    return now;
}

static void run(struct model *model, struct plan *plan)
{
    void *state = plan->engine->create(model);
    double now = 0, start = 0;
    size_t done = 0, first = 0;
    int64_t overflows = 0;

    if (!state)
        die(1, &(struct problem){"the simulator is out of memory"});
    while (now < plan->warm_up)
        now = step(model, plan, state, done++);
    for (start = now, first = done; now < start + plan->duration; done++)
        now = step(model, plan, state, done);
    free(state);

    for (int64_t i = 0; i < model->windows; i++)
        overflows += model->overflowed[i];
    printf("%.0f %zu %zu %" PRId64 " %" PRId64 "\n", now - start, first, done, model->windows,
           overflows);
}

static int print_signature(const char *text)
{
    struct signature signature;
    struct problem problem;

    if (!signature_parse(text, &signature, &problem))
        die(2, &problem);
    printf("%" PRId64 " %" PRId64 " %d %d\n", signature.gap_ns, signature.length_ns,
           signature.poisson, signature.hard);
    return 0;
}

int main(int argc, char **argv)
{
    static struct model model, copy;
    static struct plan plan;

    if (argc > 1)
        return print_signature(argv[1]);

    plan.engine = number(0, 1) > 0 ? &each_rank_engine : &slowest_rank_engine;
    model.nodes = (int64_t)number(1, 1e7);
    model.cpus = (int64_t)number(1, 4096);
    model.skew = number(0, ANY_TIME);
    uint64_t seed = (uint64_t)number(0, UINT32_MAX);
    plan.runs = (int)number(1, 1000);
    plan.warm_up = number(0, ANY_TIME);
    plan.duration = number(1, ANY_TIME);
    plan.most_draws = number(1, INFINITY);

    int64_t period_ns = (int64_t)number(0, ANY_TIME), duty = (int64_t)number(0, 9990);
    bool reserves = number(0, 1) > 0;
    model.elastic = number(0, 1) > 0;
    model.floor_ns = number(0, 1) > 0 ? SHRUNK_WINDOW_NS : STOCK_FLOOR_NS;
    model.floor_ns *= reserves;
    model.long_work = (enum long_work)number(LONG_WORK_HELD, LONG_WORK_UNTIL_DONE);
    model.scheduled = period_ns;
    if (model.scheduled && !schedule_period_valid(period_ns))
        die(2, &(struct problem){"a period is whole seconds up to 60s, or divides one second"});
    if (model.scheduled)
        model.schedule = schedule_make(period_ns, duty, reserves);
    read_sources(&model);
    read_supersteps(&plan);

    for (int i = 0; i < plan.runs; i++) {
        copy = model;
        copy.random = random_stream(seed, i);
        run(&copy, &plan);
    }
    return 0;
}
