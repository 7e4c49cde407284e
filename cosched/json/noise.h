#pragma once

#include "cosched/wire/noise.h"

#include <jansson.h>

/* The sums and the causes. A record adds the detail; see spank_cosched(8). */
json_t *json_noise(const struct noise_sums *sums, const struct noise_detail *detail);
