/* The line with which a watched step ends. */
#pragma once

#include "spank/connection.h"

/* For the step's first node. It says nothing of a short step, or of one that was not watched. */
void watch_conclude(const struct connection *connection);
