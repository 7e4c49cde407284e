#include "clocksync/estimate.h"

#include <math.h>

int64_t whole_ns(double ns)
{
    if (fabs(ns) < (double)FARTHEST_NS)
        return (int64_t)ns;
    return ns < 0 ? -FARTHEST_NS : FARTHEST_NS;
}

struct clocksync_reading estimate_at(const struct estimate *estimate, int64_t monotonic_ns)
{
    double age_ns = (double)(monotonic_ns - estimate->monotonic_ns);
    double growth_ns = fabs(age_ns) * (HOLDOVER_DRIFT + estimate->rate_error);

    if (!estimate->bounded)
        return (struct clocksync_reading){estimate->offset_ns, CLOCKSYNC_UNBOUNDED, false};
    return (struct clocksync_reading){
        .offset_ns = estimate->offset_ns + whole_ns(age_ns * estimate->rate),
        .error_ns = estimate->error_ns + whole_ns(growth_ns),
    };
}
