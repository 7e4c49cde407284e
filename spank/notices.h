/*
 * What a node tells the user. A cause that strikes many nodes should not get a line from each, so
 * in a step of more than four, a heterogeneous one or a trial, a node first asks srun, which lets
 * one speak and counts the rest. A node that gets no answer speaks, and so does one that has nobody
 * to ask: the srun of an asynchronous step is gone before the step starts.
 */
#pragma once

#include "spank/testimony.h"

#include <netinet/in.h>
#include <slurm/spank.h>
#include <stdint.h>

#define NOTICES_VARIABLE "SLURM_COSCHED_NOTICES" /* TOKEN,PORT,ADDRESS,... */
#define NOTICES_ADDRESSES 4

/* The node's question over UDP. It comes back with `speak` filled in. */
struct notice {
    uint64_t token; /* as srun has chosen it; the nodes share its byte order or get no answer */
    uint64_t id;    /* random, since each component of a step counts its nodes from 0 */
    uint32_t speak;
    uint32_t testifies;
    char node_name[64];
    union {
        struct problem text;
        struct testimony testimony;
    };
};

/* In slurmstepd. */
struct notices {
    struct sockaddr_in srun[NOTICES_ADDRESSES]; /* of which any may be the one that we can reach */
    size_t address_count;
    bool went_unanswered; /* a firewall, perhaps, and no notice is worth another wait for it */
    uint32_t node_index;
    struct notice last;
    _Atomic bool is_silent; /* under a site's default that only watches, only slurmd's log hears */
};

void notices_prepare(struct notices *notices, spank_t spank, const char *node_name,
                     uint32_t node_index);
void notices_tell(struct notices *notices, const char *first, const char *second,
                  const char *third);

/* The same for a cause that all nodes are known to share, so that the line names none. */
void notices_tell_for_step(const struct notices *notices, const char *first, const char *second,
                           const char *third);

/* Returns true if srun has taken it, to speak for all nodes. */
bool notices_testify(struct notices *notices, const struct testimony *testimony);
