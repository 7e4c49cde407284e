/* Whose work the tasks outside our steps do. The clerk finds that out, once for each family. */
#pragma once

#include "cosched/daemon/observe/facts.h"

/* False for lack of memory. */
bool origins_start(struct facts *facts);

/* With the observer's records. */
void origins_forget(struct facts *facts);

struct finding {
    const struct origin *origin; /* NULL if nothing is known */
    uint32_t job_id;
    bool is_sure; /* and not merely that of an ancestor which starts all kinds of things */
};

/* Unless it is sure, the clerk is asked about the task, if that still lives. */
struct finding origins_find(struct facts *facts, unsigned ref);

void origins_hear(struct facts *facts, const struct answers *answers);
