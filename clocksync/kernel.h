/* Judges what some time daemon has told the kernel. */
#pragma once

#include <sys/timex.h>

#include "clocksync/finding.h"

void kernel_judge(const struct timex *timex, int64_t monotonic_ns, struct finding *finding);
