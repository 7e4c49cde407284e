#include "cosched/orders/kept.h"

#include <stdio.h>
#include <string.h>

#define COPY(to, from) memcpy(to, from, sizeof(to))

_Static_assert(LEVEL_OWN == 0, "wire_class_only_watches() relies on it");

struct wire_class kept_from_class(const struct job_class *class)
{
    const struct schedule *schedule = &class->schedule;
    struct wire_class kept = {{class->favored.kind, class->favored.value},
                              {class->unfavored.kind, class->unfavored.value},
                              schedule->period_ns,
                              schedule->favored_ns,
                              schedule->longest_ns,
                              class->measures,
                              class->balance,
                              class->elastic,
                              class->reserves,
                              class->shrinks,
                              class->rescue,
                              class->allows_noise,
                              class->pin,
                              class->lifts,
                              "",
                              ""};

    COPY(kept.defer, class->defer);
    COPY(kept.records, class->records);
    return kept;
}

struct job_class kept_to_class(const struct wire_class *kept, const char *name)
{
    struct job_class class = {.favored = {kept->favored[0], kept->favored[1]},
                              .unfavored = {kept->unfavored[0], kept->unfavored[1]},
                              .schedule = {kept->period_ns, kept->favored_ns, kept->longest_ns},
                              .elastic = kept->elastic,
                              .reserves = kept->reserves,
                              .shrinks = kept->shrinks,
                              .lifts = kept->lifts,
                              .rescue = kept->rescue,
                              .allows_noise = kept->allows_noise,
                              .pin = kept->pin,
                              .balance = kept->balance,
                              .measures = kept->measures};

    snprintf(class.name, sizeof(class.name), "%s", name);
    COPY(class.defer, kept->defer);
    COPY(class.records, kept->records);
    return class;
}

struct wire_clock kept_from_clock(const struct node_policy *policy)
{
    struct wire_clock kept = {.ptp_domain = policy->ptp_domain, policy->max_clock_error_ns};

    COPY(kept.source, policy->clock_source);
    COPY(kept.ptp_interface, policy->ptp_interface);
    COPY(kept.ptp_master, policy->ptp_master);
    COPY(kept.ptp_socket, policy->ptp_socket);
    COPY(kept.chrony_socket, policy->chrony_socket);
    return kept;
}

void kept_to_clock(const struct wire_clock *kept, struct node_policy *policy)
{
    COPY(policy->clock_source, kept->source);
    COPY(policy->ptp_interface, kept->ptp_interface);
    COPY(policy->ptp_master, kept->ptp_master);
    COPY(policy->ptp_socket, kept->ptp_socket);
    COPY(policy->chrony_socket, kept->chrony_socket);
    policy->ptp_domain = kept->ptp_domain;
    policy->max_clock_error_ns = kept->max_error_ns;
}
