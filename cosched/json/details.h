/* The parts that `cosched status --json` and a step's record have in common. */
#pragma once

#include "cosched/json/text.h"
#include "cosched/wire/messages.h"

#include <jansson.h>

/* Sets "rescues", "windows", "pauses", "collections", "helpers" and "trial". */
void json_add_details(json_t *object, const struct wire_details *details);
