#include "cosched/record/dump.h"

#include <stdlib.h>
#include <string.h>

/* A list for each field, which is shorter and quicker to read than an object for each cause. */
static json_t *summarize_causes(json_t *causes)
{
    static const char *const keys[] = {"kind",     "name",        "taken_ns",
                                       "least_ns", "stalled_ns",  "brief_ns",
                                       "briefs",   "realtime_ns", NULL};
    json_t *columns = json_object(), *cause;
    size_t index;

    for (const char *const *key = keys; *key; key++) {
        json_t *column = json_array();
        json_array_foreach (causes, index, cause)
            json_array_append(column, json_object_get(cause, *key));
        json_object_set_new(columns, *key, column);
    }
    return columns;
}

static json_t *summarize_noise(json_t *noise)
{
    json_t *sums = json_copy(noise);

    json_object_del(sums, "timeline");
    json_object_del(sums, "longest");
    json_object_del(sums, "sample");
    json_object_del(sums, "profile");
    json_object_set_new(sums, "profiled",
                        json_boolean(json_is_object(json_object_get(noise, "profile"))));
    json_object_set_new(sums, "causes", summarize_causes(json_object_get(noise, "causes")));
    return sums;
}

/* By REST_BYTES, a reader of the first line alone can tell that the file was cut short. */
static json_t *summarize(json_t *record, size_t rest_bytes)
{
    json_t *summary = json_copy(record);
    json_t *noise = json_object_get(record, "noise"), *trial = json_object_get(record, "trial");

    json_object_del(summary, "noise");
    json_object_set_new(summary, "sums",
                        json_is_object(noise) ? summarize_noise(noise) : json_null());
    if (json_is_object(trial)) {
        json_t *result = json_copy(trial);
        json_object_del(result, "blocks");
        json_object_set_new(summary, "trial", result);
    }
    json_object_set_new(summary, "rest_bytes", json_integer((json_int_t)rest_bytes));
    return summary;
}

bool dump_record(json_t *record, FILE *file)
{
    char *whole = json_object_size(record) ? json_dumps(record, JSON_INDENT(1)) : NULL;

    if (!whole)
        return false;
    const char *rest = whole + strlen("{\n");
    json_t *summary = summarize(record, strlen(rest));
    bool written = fputs("{\"summary\":", file) >= 0 &&
                   json_dumpf(summary, file, JSON_COMPACT) == 0 &&
                   fprintf(file, ",\n%s", rest) >= 0;
    json_decref(summary);
    free(whole);
    return written;
}
