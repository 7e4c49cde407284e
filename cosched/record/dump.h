/* The bytes of a record's file. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

bool dump_record(json_t *record, FILE *file);
