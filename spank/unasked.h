/*
 * Counts progress for a trial that the policy has chosen. The user has not asked for our code, so
 * it goes only into the task's own program, only if that is known to bear it, and into no child.
 *
 * Along with a change to LD_PRELOAD or PYTHONPATH goes the note COSCHED_OWN_LD_PRELOAD or
 * COSCHED_OWN_PYTHONPATH. It holds the user's whole entry, name and all, or nothing if there was
 * none. What is loaded puts that entry back, and removes the note, before the program begins.
 */
#pragma once

#include "paths.h"

#define TRIAL_SITE_PATH SITE_PATH "/trial"

/*
 * In the task. Other plugins and task prologs come after us, and may still enter a container or
 * change the environment and the program. So the choice is made in the task's execve(), for which
 * this puts a function of ours in place. If Slurm starts the program in any other way, nothing is
 * loaded.
 */
void unasked_load_at_exec(void);
