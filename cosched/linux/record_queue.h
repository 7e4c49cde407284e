/*
 * The records that wait, in the node's memory, to go into one folder of Records=. So a step never
 * waits for that folder, and one writer serves all the node's steps.
 */
#pragma once

#include "cosched/linux/record_folder.h"

#define RECORD_QUEUE_LENGTH 256

struct record_queue {
    const char *folder;
    char path[512];
};

/* `home` is the folder of all queues, such as RUN_DIR. */
struct record_queue record_queue_find(const char *home, const char *folder);

/* Never touches the folder. The oldest records give way, and `dropped` counts them. */
bool record_queue_add(const struct record_queue *queue, struct record_file file, int *dropped,
                      struct problem *problem);

int record_queue_count(const struct record_queue *queue);

/*
 * Moves every record into the folder, or up to one that cannot be written. Succeeds at once if
 * another process is at it, which then takes those that have been added.
 */
bool record_queue_deliver(const struct record_queue *queue, struct problem *problem);
