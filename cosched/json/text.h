#pragma once

#include <jansson.h>

/* Takes any bytes, and makes them printable. NULL and "" give null. */
json_t *json_text(const char *text);
