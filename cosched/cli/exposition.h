/* Prometheus's text format, and the labels that the metrics of steps and of classes share. */
#pragma once

#include "cosched/wire/wire.h"

struct label_text {
    char text[2 * NOISE_NAME_SIZE];
};

/* Prints the lines that come before a metric. The name is without "cosched_". */
void exposition_declare(const char *name, const char *help);

/* A printable name, as it stands between a label's quotes. */
struct label_text exposition_quote(const char *name);

/* Each gives a label to follow others. */
const char *exposition_state(int use);
struct label_text exposition_pause(enum wire_pause pause);
