/* Finding what an administrator could mend, for a task that has taken a rank's time. */
#pragma once

#include "cosched/orders/orders.h"

/* `daemon` is coschedd's id. False if the task has gone, or an ancestor went meanwhile. */
bool origin_find(pid_t tid, pid_t daemon, struct origin *origin);
