/* The process's one connection to the daemon. Callers take turns. */
#pragma once

#include "cosched/wire/messages.h"

/*
 * Sends a request about this process, and waits out a restart of the daemon. Where there is no
 * daemon the reply is WIRE_OUTSIDE; it is never WIRE_UNKNOWN_YET. Returns 0 or an error number.
 */
int connection_ask(void *request, struct wire_process *reply);

/* The next request connects anew. */
void connection_close(void);
