#include "cosched/json/details.h"
#include "cosched/json/trial.h"
#include "cosched/wire/wire.h"

static json_t *json_rescues(const struct wire_rescues *rescues)
{
    if (!rescues->seen)
        return json_null();
    return json_pack("{sI sI sI so}", "count", (json_int_t)rescues->count, "time_ns",
                     (json_int_t)rescues->rescued_ns, "held_up_ns", (json_int_t)rescues->held_up_ns,
                     "held_up_by", json_text(rescues->held_up_by));
}

static json_t *json_windows(const struct wire_windows *windows)
{
    return json_pack("{sb sI sI sI sI sI sI}", "elastic", windows->elastic != 0, "count",
                     (json_int_t)windows->count, "time_ns", (json_int_t)windows->total_ns,
                     "longest_ns", (json_int_t)windows->longest_ns, "last_ns",
                     (json_int_t)windows->last_ns, "floor_ns", (json_int_t)windows->floor_ns,
                     "overflowed", (json_int_t)windows->overflowed);
}

static json_t *json_pauses(const int64_t *paused_ns)
{
    json_t *pauses = json_array();

    for (int pause = PAUSE_OFF; pause < PAUSE_KINDS; pause++)
        if (paused_ns[pause])
            json_array_append_new(pauses, json_pack("{ss sI}", "cause", wire_pause_name(pause),
                                                    "time_ns", (json_int_t)paused_ns[pause]));
    return pauses;
}

static json_t *json_collections(const struct wire_collections *collections)
{
    static const char *const kinds[WIRE_COLLECTION_KINDS] = {"aligned", "forced", "other"};

    if (!collections->processes)
        return json_null();
    json_t *object = json_pack("{sI}", "processes", (json_int_t)collections->processes);
    for (int kind = 0; kind < WIRE_COLLECTION_KINDS; kind++)
        json_object_set_new(object, kinds[kind],
                            json_pack("{sI sI}", "count", (json_int_t)collections->counts[kind],
                                      "time_ns", (json_int_t)collections->times_ns[kind]));
    return object;
}

static json_t *json_helpers(const struct noise_program *rivals)
{
    json_t *helpers = json_array();

    for (int i = 0; i < WIRE_RIVALS && rivals[i].taken_ns; i++)
        json_array_append_new(helpers, json_pack("{so sI}", "name", json_text(rivals[i].name),
                                                 "time_ns", (json_int_t)rivals[i].taken_ns));
    return helpers;
}

void json_add_details(json_t *object, const struct wire_details *details)
{
    json_object_set_new(object, "rescues", json_rescues(&details->rescues));
    json_object_set_new(object, "windows",
                        details->header.magic ? json_windows(&details->windows) : json_null());
    json_object_set_new(object, "pauses",
                        details->header.magic ? json_pauses(details->paused_ns) : json_null());
    json_object_set_new(object, "collections", json_collections(&details->collections));
    json_object_set_new(object, "helpers", json_helpers(details->rivals));
    json_object_set_new(object, "trial",
                        details->trial.block_ns ? json_trial(details) : json_null());
}
