#include "cosched/record/dump.h"

bool dump_record(json_t *record, FILE *file)
{
    return json_dumpf(record, file, JSON_INDENT(1)) == 0;
}
