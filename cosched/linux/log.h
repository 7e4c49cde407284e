/* Syslog that never blocks: a line that finds no room is counted, and the count is logged later. */
#pragma once

#include <syslog.h>

void log_line(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));
