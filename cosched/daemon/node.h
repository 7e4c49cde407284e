/* The steps of this node, and what they have to do with each other. Times are monotonic. */
#pragma once

#include "cosched/daemon/clerk.h"
#include "cosched/daemon/guard.h"
#include "cosched/daemon/step.h"

struct node {
    struct journal *journal;
    struct journal *previous; /* of a daemon that died with steps, or NULL */
    int64_t rejoins_until_ns; /* those steps may still be on their way */
    struct guard guard;
    struct clerk clerk;
    struct grid grid;
    struct node_policy policy; /* as of the latest step */
    struct step *steps[JOURNAL_STEPS];
    size_t step_count;
    struct isolation_plan isolation;
    struct problem unmoved; /* what the last pass of isolation has left */

    int loadavg_fd;
    pid_t last_id; /* that the kernel had handed out when we last looked */
    pid_t id_at_chores;
    unsigned chore_count;
};

bool node_set_policy(struct node *node, const struct node_policy *policy, struct problem *problem);

/* Takes the descriptor, and may refuse the step. */
void node_add_step(struct node *node, const struct admission *admission, int fd);
void node_remove_step(struct node *node, struct step *step);

/* When to wake for the next flip, a little before it, or INT64_MAX. */
int64_t node_next_flip(const struct node *node);

/* Returns true if a tick should follow in a moment. */
bool node_flip(struct node *node);

/* Every 50 ms: new threads, roles, crowding and notices. */
void node_tick(struct node *node);

/* Once a second, in the window. */
void node_do_chores(struct node *node);

/* For a peer on the public socket. */
struct wire_process node_serve_process(struct node *node, pid_t pid, uid_t uid,
                                       enum wire_type request);

/* Hands a rank's connection to its step, and returns false if no step wants it. */
bool node_take_efforts(struct node *node, pid_t pid, uid_t uid, int fd);

/* Throws a job's switch for its owner, and applies any that root has thrown. */
bool node_switch(struct node *node, uid_t uid, const struct wire_switch *request,
                 struct problem *problem);
