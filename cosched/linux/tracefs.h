/* The kernel's descriptions of its tracepoints. */
#pragma once

#include "cosched/core/problem.h"

/*
 * Their folder, or NULL. Where tracefs is not mounted, the process moves to a mount
 * namespace of its own and mounts it there, which leaves the node as it was.
 */
const char *tracefs_find(struct problem *problem);

/* From the text of a tracepoint's "format" file, or 0. A field is given as in " prev_prio;". */
int tracefs_id(const char *format);
int tracefs_offset(const char *format, const char *field);
