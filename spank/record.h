/* Records in slurmstepd: counting what the daemon cannot, and having the record written. */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/wire/messages.h"

#include <slurm/spank.h>
#include <sys/types.h>

struct record;

/*
 * `folder` is that of report=, or "". A batch step has a node count of 0. The record lasts as long
 * as the process. NULL for lack of memory.
 */
struct record *record_prepare(spank_t spank, const char *folder, uint32_t node_index,
                              uint32_t node_count);

/* As the user wrote it, or NULL. */
const char *record_folder(const struct record *record);

/* While Slurm holds the tasks. False if neither the user nor the step's class wants a record. */
bool record_start(struct record *record, const struct wire_join *step, const pid_t *tasks,
                  size_t count);

/*
 * Waits for a bounded time, and touches no file of the user's. `ended_ns` is monotonic. The problem
 * is for the user, and so never about the site's record.
 */
bool record_finish(struct record *record, const struct wire_join *step,
                   const struct wire_noise *noise, const char *node_name, const char *refusal,
                   int64_t ended_ns, struct problem *problem);
