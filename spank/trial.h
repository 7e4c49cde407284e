/* What the user of a trial is told, by the step's first node. */
#pragma once

#include "cosched/wire/messages.h"
#include "spank/notices.h"

/* For a trial that the policy has chosen. */
void trial_announce(const struct wire_join *step);
void trial_conclude(const struct wire_join *step, struct notices *notices, uint32_t node_count);
