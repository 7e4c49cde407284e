#include "cosched/json/trial.h"

#include "cosched/core/class.h"
#include "cosched/core/trial.h"
#include "cosched/json/text.h"

#include <string.h>

static json_t *json_figure(double figure, bool is_told)
{
    return is_told ? json_real(figure) : json_null();
}

static json_t *json_block(const struct blocks *blocks, const struct trial_pair *pair,
                          bool has_class)
{
    struct block block = blocks_in_pair(blocks, pair->number, has_class);

    return json_pack("{sI sI sb sf sb sb}", "start_ns", (json_int_t)block.from_ns, "length_ns",
                     (json_int_t)(block.to_ns - block.from_ns), "class", has_class, "rate",
                     (double)(has_class ? pair->class_rate : pair->plain_rate), "counts",
                     pair->counts, "aside", has_class && pair->is_aside);
}

static json_t *json_blocks(const struct blocks *blocks, const struct trial_pairs *pairs)
{
    json_t *list = json_array();

    for (const struct trial_pair *pair = pairs->sketch; pair < pairs->sketch + pairs->sketch_count;
         pair++) {
        json_array_append_new(list, json_block(blocks, pair, pair->class_is_first));
        json_array_append_new(list, json_block(blocks, pair, !pair->class_is_first));
    }
    return list;
}

json_t *json_trial(const struct wire_details *details)
{
    static const char *const kinds[] = {NULL, "collectives", "calls", "steps"};
    const struct wire_trial *trial = &details->trial;
    const struct wire_conduct *conduct = &trial->conduct;
    const struct wire_class *class = &details->class;
    struct class_text stayed = class_format_constants(class->pin, class->measures, class->balance,
                                                      details->collections.processes);
    struct blocks blocks = blocks_make(class->period_ns, trial->origin_ns);
    struct trial_pairs pairs;

    memcpy(&pairs, trial->pairs, sizeof(pairs));
    trial_end(&pairs);
    struct trial_result result = trial_judge(&pairs, &blocks);
    struct block last = blocks_in_pair(&blocks, pairs.last[1].number, true);
    bool is_told = result.is_told && !conduct->overflowed && !wire_was_mostly_aside(conduct);
    return json_pack("{so so so sI sI sI sb so so sI sI si si si so so}", "value",
                     json_figure(result.value, is_told), "low", json_figure(result.low, is_told),
                     "high", json_figure(result.high, is_told), "pairs", (json_int_t)result.pairs,
                     "block_ns", (json_int_t)(last.end_ns - last.start_ns), "needed_ns",
                     (json_int_t)result.needed_ns, "spoiled", conduct->overflowed != 0, "counts",
                     json_text(kinds[trial->counts & 3]), "stayed_on", json_text(stayed.text),
                     "origin_ns", (json_int_t)blocks.origin_ns, "repetition_ns",
                     (json_int_t)pairs.repetition_ns, "class_blocks", conduct->blocks,
                     "aside_blocks", conduct->aside, "lost_blocks", conduct->lost, "cause",
                     json_text(conduct->cause), "blocks", json_blocks(&blocks, &pairs));
}
