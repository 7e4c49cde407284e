/* The plugin's part in a trial: the origin of its blocks, and what the user is told. */
#pragma once

#include "cosched/core/option.h"
#include "cosched/wire/messages.h"
#include "spank/notices.h"

/* In srun: sets the origin that the step's nodes share. `spank` is NULL before the step is known.
 */
void trial_offer_origin(spank_t spank);

/* In slurmstepd, as are the rest. Puts that origin and the user's wishes into the request. */
void trial_prepare(spank_t spank, const struct option_value *option, bool is_heterogeneous,
                   struct wire_join *request);

/* On the step's first node, once it is admitted. */
void trial_announce(const struct wire_join *step, bool has_trial);

/* On every node. */
void trial_conclude(const struct wire_join *step, struct notices *notices, uint32_t node_count);
