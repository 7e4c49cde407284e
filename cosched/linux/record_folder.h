/* The folder of Records=, which has a folder for each day. All of this can wait for its server. */
#pragma once

#include "cosched/core/problem.h"

#include <time.h>

/*
 * Whether root alone can change what the folder holds and what its path leads to. One that is
 * missing passes if it can be made.
 */
bool record_folder_trust(const char *folder, struct problem *problem);

/* For root: whether a file can be written there, and is then root's. It leaves nothing behind. */
bool record_folder_probe(const char *folder, struct problem *problem);

struct record_file {
    const char *name; /* ends with .json */
    time_t ended;
    const char *bytes;
    size_t size;
};

/* Makes the folders that are missing. A record that is there already is never replaced. */
bool record_folder_store(const char *folder, struct record_file file, struct problem *problem);

/* Writes a file that only root can read, whole or not at all. Sets errno. */
bool record_file_write(int folder_fd, const char *name, const char *bytes, size_t size);
