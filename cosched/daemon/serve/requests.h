/* What a peer on the public socket can ask for. A request goes into a pass, and its answer out. */
#pragma once

#include "cosched/daemon/observe/observe.h"
#include "cosched/daemon/serve/books.h"

struct request {
    union {
        struct wire_header header;
        struct wire_get_step get_step;
        struct wire_get_threads get_threads;
        struct wire_effort effort;
        struct wire_switch throw;
        struct wire_progress progress;
        struct wire_collected collected;
        struct wire_pace pace;
    } message;
    struct caller caller;
    bool is_about_caller; /* so the pass must find its step */
    struct problem refusal;
};

/* Before the pass. Adds to its agenda, and throws a job's switch for its owner. */
void request_prepare(struct request *request, const struct facts *facts, struct agenda *agenda);

/* After the pass. Returns false if we are done with the connection. */
bool request_answer(const struct request *request, struct books *books);

/* A peer may claim any time at all. Its request may have waited a second, but no longer. */
int64_t request_grid_time(int64_t claimed_ns, int64_t grid_ns, int64_t offset_ns);
