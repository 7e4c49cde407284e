/* A record for the folder of Records=. */
#pragma once

#include "cosched/linux/record_folder.h"

/*
 * Queues it, leaves the step, and closes standard error so that the step ends. What fails before
 * that is the problem, and what fails later goes into the log.
 */
bool site_keep(const char *folder, struct record_file file, struct problem *problem);
