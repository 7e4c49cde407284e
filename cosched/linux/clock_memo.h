/* The clock's last failure, which outlasts a daemon that exits when idle. */
#pragma once

#include "cosched/core/problem.h"

void clock_memo_write(const struct problem *failure);
void clock_memo_clear(void);

/* "" if the last measurement has succeeded, or there has been none. */
struct problem clock_memo_read(void);
