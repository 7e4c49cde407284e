/* A step's class and clock, to and from the form in which its plugin keeps them. */
#pragma once

#include "cosched/core/keys.h"
#include "cosched/wire/messages.h"

struct wire_class kept_from_class(const struct job_class *class);
struct job_class kept_to_class(const struct wire_class *kept, const char *name);

struct wire_clock kept_from_clock(const struct node_policy *policy);
void kept_to_clock(const struct wire_clock *kept, struct node_policy *policy);
