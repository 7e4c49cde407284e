#include "cosched/core/meter.h"

void meter_start_over(struct meter *meter, int64_t grid_ns)
{
    meter->block = blocks_at(&meter->blocks, grid_ns);
    if (meter->block.from_ns <= grid_ns)
        meter->block = blocks_at(&meter->blocks, meter->block.end_ns);
    meter->has_begun = meter->has_half = false;
}

int64_t meter_next_mark(const struct meter *meter)
{
    return meter->has_begun ? meter->block.to_ns : meter->block.from_ns;
}

/*
 * A class stalls the job at one time of each period, so a part of a repetition says little about
 * it. A block with the class therefore takes the whole of those at its edges, unless it shares one
 * with another such block. Elsewhere the work of a repetition is taken to be spread evenly.
 */
static struct meter_reading read_mark(const struct meter *meter, struct repetition repetition)
{
    const struct blocks *blocks = &meter->blocks;
    int64_t at_ns = ns_most(meter_next_mark(meter), repetition.start_ns);

    if (meter->block.has_class &&
        !blocks_at(blocks, meter->has_begun ? meter->block.end_ns : meter->block.start_ns - 1)
             .has_class)
        at_ns = meter->has_begun ? repetition.end_ns : repetition.start_ns;
    double ahead = (double)(repetition.end_ns - at_ns) /
                   (double)ns_most(repetition.end_ns - repetition.start_ns, 1);
    double class_ns = (double)blocks_class_time(blocks, repetition.end_ns);

    return (struct meter_reading){
        at_ns, repetition.end_count - ahead * (repetition.end_count - repetition.start_count),
        class_ns - ahead * (class_ns - (double)blocks_class_time(blocks, repetition.start_ns))};
}

static void end_block(struct meter *meter, struct meter_reading last, struct trial_pairs *pairs)
{
    struct block block = meter->block;
    struct trial_pair *pair = &meter->pair;
    double length_ns = (double)ns_most(last.at_ns - meter->first.at_ns, 1);

    *(block.has_class ? &pair->class_rate : &pair->plain_rate) =
        (float)((last.count - meter->first.count) * NS_PER_S / length_ns);
    *(block.has_class ? &pair->class_exposure : &pair->plain_exposure) =
        (float)((last.class_ns - meter->first.class_ns) / length_ns);
    pair->number = (int32_t)block.pair;
    pair->class_is_first = block.has_class != block.ends_pair;
    pair->is_aside = meter->aside_pairs & meter_bit(block.pair);
    if (meter->has_half && !(meter->lost_pairs & meter_bit(block.pair)))
        trial_add_pair(pairs, *pair);
    meter->has_half = !block.ends_pair;
    meter->block = blocks_at(&meter->blocks, block.end_ns);
}

void meter_hear(struct meter *meter, struct repetition repetition, struct trial_pairs *pairs)
{
    if (meter_next_mark(meter) <= repetition.end_ns)
        pairs->repetition_ns =
            ns_most(pairs->repetition_ns / 4 * 3, repetition.end_ns - repetition.start_ns);
    while (meter_next_mark(meter) <= repetition.end_ns) {
        struct meter_reading reading = read_mark(meter, repetition);
        if (meter->has_begun)
            end_block(meter, reading, pairs);
        meter->has_begun = !meter->has_begun;
        meter->first = reading;
    }
}
