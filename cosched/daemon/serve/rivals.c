/* Which programs or threads, by name, take the most time from a step's ranks. */
#include "cosched/daemon/serve/parts.h"

#include <string.h>

/* The table is sorted. Names without a place wear down the last, so that a late large one gets in.
 */
void rivals_add(struct noise_program *rivals, size_t room, const char *name, int64_t taken_ns)
{
    struct noise_program *rival = rivals, *last = rivals + room - 1;

    while (rival < last && strcmp(rival->name, name) != 0)
        rival++;
    if (!strcmp(rival->name, name)) {
        taken_ns += rival->taken_ns;
    } else if (taken_ns < rival->taken_ns) {
        rival->taken_ns -= taken_ns;
        return;
    }
    for (; rival > rivals && rival[-1].taken_ns < taken_ns; rival--)
        *rival = rival[-1];
    rival->taken_ns = taken_ns;
    memcpy(rival->name, name, sizeof(rival->name));
}
