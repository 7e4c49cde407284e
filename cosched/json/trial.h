#pragma once

#include "cosched/wire/messages.h"

#include <jansson.h>

/* Of a step that has a trial. */
json_t *json_trial(const struct wire_details *details);
