/* The bytes of a record's file. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Writes the record with the added field "summary", which has the first line to itself. */
bool dump_record(json_t *record, FILE *file);
