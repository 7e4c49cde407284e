/*
 * What a node tells the user. A cause that strikes many nodes should not get a line from each, so
 * in a step of more than four, or a trial, a node first asks srun, which lets one speak and counts
 * the rest. A node that gets no answer speaks.
 */
#pragma once

#include "cosched/core/problem.h"

#include <netinet/in.h>
#include <slurm/spank.h>
#include <stdint.h>

#define NOTICES_VARIABLE "SLURM_COSCHED_NOTICES" /* TOKEN,PORT,ADDRESS,... */
#define NOTICES_ADDRESSES 4

/* The node's question over UDP. It comes back with `speak` filled in. */
struct notice {
    uint64_t token; /* as srun has chosen it; the nodes share its byte order or get no answer */
    uint32_t speak;
    uint32_t only_asks; /* whether any node has said this, which is so if it may not speak */
    uint32_t serial;    /* tells a repeated question from a new one */
    uint32_t node_index;
    char node_name[64];
    struct problem text;
};

/* In slurmstepd. */
struct notices {
    struct sockaddr_in srun[NOTICES_ADDRESSES]; /* of which any may be the one that we can reach */
    size_t address_count;
    struct notice last;
};

void notices_prepare(struct notices *notices, spank_t spank, const char *node_name,
                     uint32_t node_index);
void notices_tell(struct notices *notices, const char *first, const char *second,
                  const char *third);

/* Returns false if srun does not answer. */
bool notices_has_any_told(struct notices *notices, const char *text, bool *told);
