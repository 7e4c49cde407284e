#include "noise/random.h"
#include "noise/simulate/model.h"

#include <stdlib.h>

struct cpu {
    double now;
    double hard, soft;            /* noise that waits to be done */
    double moving, longest_piece; /* of the latter, as it has come in this favored span */
    double late;
    bool holds;
    double latest_end; /* of this window */
    double offset;
    struct stretch stretch;
    int64_t windows;
    bool caught_up; /* at some time in this window */
    double *arrivals;
    size_t first;   /* the source that arrives next */
    double arrival; /* and when */
    double arrived; /* at the latest communication */
};

struct machine {
    struct model *model;
    int64_t count;
    int64_t side;
    struct cpu cpus[]; /* and then their arrivals */
};

static void find_first(const struct model *model, struct cpu *cpu)
{
    cpu->arrival = INFINITY;
    for (size_t i = 0; i < model->source_count; i++) {
        double beat = model->sources[i].beat, at = cpu->arrivals[i];
        if (beat)
            at = ceil((at + cpu->offset) / beat) * beat - cpu->offset;
        if (at < cpu->arrival) {
            cpu->arrival = at;
            cpu->first = i;
        }
    }
}

static double first_arrival(struct model *model, const struct source *source, int64_t rank)
{
    if (!source_strikes(source, rank / model->cpus, rank % model->cpus))
        return INFINITY;
    return source->poisson ? random_exponential(&model->random, source->gap)
                           : source->gap * random_uniform(&model->random);
}

static void *create(struct model *model)
{
    int64_t count = model->nodes * model->cpus;
    size_t each = model->source_count + 1;
    struct machine *machine =
        calloc(1, sizeof(*machine) + count * (sizeof(struct cpu) + each * sizeof(double)));

    if (!machine)
        return NULL;
    *machine = (struct machine){model, count, llround(cbrt((double)count))};
    for (int64_t rank = 0; rank < count; rank++) {
        struct cpu *cpu = &machine->cpus[rank];
        cpu->offset = model_offset(model, rank / model->cpus, model->nodes);
        cpu->stretch = model_stretch(model, cpu->offset, 0);
        cpu->holds = model_holds(model);
        cpu->latest_end = cpu->stretch.end;
        cpu->arrivals = (double *)(machine->cpus + count) + rank * each;
        for (size_t i = 0; i < model->source_count; i++)
            cpu->arrivals[i] = first_arrival(model, &model->sources[i], rank);
        find_first(model, cpu);
    }
    return machine;
}

static double take(double *demand, double time)
{
    double taken = *demand < time ? *demand : time;

    *demand -= taken;
    return taken;
}

/* Each CPU closes its own elastic window. Its node's others could only stall along with it. */
static double stretch_end(struct cpu *cpu)
{
    struct stretch *stretch = &cpu->stretch;

    if (!stretch->favored && !cpu->caught_up && cpu->soft > 0)
        stretch->least_end = fmax(stretch->least_end, ceil(cpu->now + cpu->hard + cpu->soft));
    return stretch->least_end < cpu->latest_end ? stretch->least_end : cpu->latest_end;
}

static void add_noise(struct cpu *cpu, const struct source *source)
{
    bool waits = cpu->stretch.favored && source->kind != HARD;

    if (waits && cpu->soft == 0)
        cpu->late = cpu->stretch.start - cpu->now;
    if (waits && source->kind == MOVING) {
        cpu->moving += source->length;
        cpu->longest_piece = fmax(cpu->longest_piece, source->length);
    }
    *(source->kind == HARD ? &cpu->hard : &cpu->soft) += source->length * (waits ? WINDOW_PACE : 1);
}

/* The node's other CPUs are taken to have their mean share, and to be stalled no longer than this.
 */
static void spread(const struct model *model, struct cpu *cpu, double deferred_for)
{
    double others = 0;

    for (size_t i = 0; i < model->source_count; i++)
        if (model->sources[i].kind == MOVING && cpu->arrivals[i] < INFINITY)
            others += (double)(model->sources[i].cpus - 1) * deferred_for *
                      model->sources[i].length / model->sources[i].gap;
    double mean = (cpu->moving + others) / (double)model->cpus;
    cpu->soft -= cpu->moving * WINDOW_PACE - model_spread(cpu->moving, cpu->longest_piece, mean);
    cpu->moving = cpu->longest_piece = 0;
}

static void pass_boundary(struct model *model, struct cpu *cpu)
{
    struct stretch last = cpu->stretch;

    if (last.favored) {
        cpu->late = cpu->soft > 0 ? cpu->late + cpu->now - last.start : 0;
        spread(model, cpu, cpu->now - last.start);
    } else {
        model_count_window(model, cpu->windows++,
                           cpu->now > last.end ||
                               (!cpu->caught_up && cpu->now + cpu->soft > last.end));
        cpu->holds &= cpu->now <= last.end;
        cpu->late = cpu->caught_up ? 0 : cpu->late;
    }
    cpu->caught_up = false;
    cpu->stretch = model_next(model, cpu->offset, last, cpu->now);
    cpu->latest_end = cpu->stretch.favored ? cpu->stretch.end
                                           : model_latest_end(model, cpu->offset, cpu->stretch,
                                                              cpu->late, cpu->holds);
}

/* Until that time, or until the rank has had that much of the CPU. */
static void advance(struct model *model, struct cpu *cpu, double until, double work)
{
    while (cpu->now < until) {
        double arrival = cpu->arrival, end = stretch_end(cpu), next = arrival < end ? arrival : end;

        next = next < until ? next : until;
        double time = next - cpu->now, noise = take(&cpu->hard, time);
        if (!cpu->stretch.favored) {
            noise += take(&cpu->soft, time - noise);
            cpu->caught_up |= cpu->soft == 0;
        }
        if (time - noise >= work) {
            cpu->now += noise + work;
            return;
        }
        work -= time - noise;
        cpu->now = next;

        if (next == arrival) {
            const struct source *source = &model->sources[cpu->first];
            add_noise(cpu, source);
            cpu->arrivals[cpu->first] +=
                source->poisson ? random_exponential(&model->random, source->gap) : source->gap;
            find_first(model, cpu);
        } else if (next == end) {
            pass_boundary(model, cpu);
        }
    }
}

static double later(double a, double b)
{
    return a > b ? a : b;
}

static double neighbours_arrived(const struct machine *machine, int64_t rank)
{
    double latest = machine->cpus[rank].arrived;
    int64_t count = machine->count, stride = 1;

    for (int dimension = 0; dimension < 3; dimension++, stride = stride * machine->side % count) {
        int64_t up = rank + stride, down = rank - stride;
        latest = later(latest, machine->cpus[up < count ? up : up - count].arrived);
        latest = later(latest, machine->cpus[down >= 0 ? down : down + count].arrived);
    }
    return latest;
}

static double step(void *state, const struct superstep *superstep)
{
    struct machine *machine = state;
    double last = 0;

    for (struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->count; cpu++) {
        advance(machine->model, cpu, INFINITY, superstep->grain);
        cpu->arrived = cpu->now;
        last = later(last, cpu->now);
    }
    for (int64_t rank = 0; rank < machine->count; rank++) {
        struct cpu *cpu = &machine->cpus[rank];
        double ready = last;
        if (superstep->pattern == PATTERN_NEIGHBOURS)
            ready = neighbours_arrived(machine, rank);
        else if (superstep->pattern == PATTERN_BROADCAST)
            ready = cpu->arrived = later(cpu->arrived, machine->cpus[rank & (rank - 1)].arrived);
        advance(machine->model, cpu, ready + superstep->cost, INFINITY);
    }
    return last + superstep->cost;
}

const struct engine each_rank_engine = {create, step};
