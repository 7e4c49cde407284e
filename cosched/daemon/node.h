/* The daemon's four stages, through which data flows one way. Times are monotonic. */
#pragma once

#include "cosched/daemon/serve/server.h"

#define REJOIN_TIME_NS (700 * NS_PER_MS)

struct node {
    struct facts facts;
    struct plan plan;
    struct acts acts;
    struct books books;
    bool is_outdated_by_acts;        /* so another pass is due at once */
    struct problem why_only_watches; /* "" if the daemon and its guard have their rungs */
};

/* False for lack of memory. */
bool node_start(struct node *node, bool expects_step);

/* What is due, and what the request needs if there is one. */
void node_pass(struct node *node, struct server *server, struct request *request);

/* Spins until the boundary, and then makes a pass that does nothing else. */
void node_flip(struct node *node);

/* Takes the connection. The step is answered, or refused, in a later pass. */
void node_add_step(struct node *node, struct admission *admission, int plugin);
void node_remove_step(struct node *node, const struct step *step);

/* Brings the totals up to date, and tells the steps that no daemon is to follow. */
void node_take_leave(struct node *node);
