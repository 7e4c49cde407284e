/* When a step's stalls were, in a fixed size however long it runs. Instants are grid time. */
#include "cosched/core/scramble.h"
#include "cosched/daemon/serve/parts.h"

#include <string.h>

#define FIRST_SLOT_NS (100 * NS_PER_MS)

/* The same on every node, and never 0. */
static uint32_t draw(int64_t second)
{
    return (uint32_t)(scramble(second) >> 32) | 1;
}

/* The one of the highest draw, unless that of `second` is higher. */
static void drop_second(struct noise_detail *detail, int64_t second)
{
    int last = -1;
    uint32_t kept = 0;

    detail->draw_limit = draw(second);
    for (int i = 0; i < NOISE_SECONDS; i++)
        if (detail->seconds[i] && draw(detail->seconds[i]) >= detail->draw_limit)
            detail->draw_limit = draw(detail->seconds[last = i]);
    if (last < 0)
        return;
    detail->seconds[last] = 0;
    for (uint32_t i = 0; i < detail->stall_count; i++)
        if (detail->stalls[i].second != last)
            detail->stalls[kept++] = detail->stalls[i];
    detail->stall_count = kept;
}

/* Its index in the sample, which has room for that many more stalls; or -1 if it is left out. */
static int offer_second(struct noise_detail *detail, int64_t second, uint32_t stalls)
{
    while (!detail->draw_limit || draw(second) < detail->draw_limit) {
        int index = -1;
        for (int i = 0; i < NOISE_SECONDS; i++)
            if (detail->seconds[i] == second || (index < 0 && !detail->seconds[i]))
                index = i;
        if (index >= 0 && detail->stall_count + stalls <= NOISE_STALLS) {
            detail->seconds[index] = second;
            return index;
        }
        drop_second(detail, second);
    }
    return -1;
}

void samples_pass_time(struct noise_detail *detail, int64_t from_ns, int64_t to_ns)
{
    for (int64_t second = from_ns / NS_PER_S; second <= to_ns / NS_PER_S; second++)
        offer_second(detail, second, 0);
}

static void add_long(struct noise_detail *detail, struct noise_long_stall stall)
{
    struct noise_long_stall *place = detail->longest + NOISE_LONGEST - 1;

    if (stall.length_ns <= place->length_ns)
        return;
    for (; place > detail->longest && place[-1].length_ns < stall.length_ns; place--)
        *place = place[-1];
    *place = stall;
}

void samples_add_stall(struct noise_detail *detail, struct noise_long_stall stall)
{
    for (int64_t end_ns = stall.at_ns + stall.length_ns; stall.at_ns < end_ns;
         stall.at_ns += stall.length_ns) {
        int64_t into_ns = stall.at_ns % NS_PER_S;
        int second = offer_second(detail, stall.at_ns / NS_PER_S, 1);

        stall.length_ns = ns_least(end_ns - stall.at_ns, NS_PER_S - into_ns);
        add_long(detail, stall);
        if (second >= 0)
            detail->stalls[detail->stall_count++] = (struct noise_stall){
                into_ns / NS_PER_US, stall.length_ns / NS_PER_US, stall.rank, stall.cause, second};
    }
}

/* A cause that has taken most of a slot's loss wins this vote. */
static void vote(struct noise_slot *slot, unsigned cause, float seconds)
{
    slot->lead_s += cause == slot->cause ? seconds : -seconds;
    if (slot->lead_s < 0)
        *slot = (struct noise_slot){slot->lost_s, -slot->lead_s, cause};
}

static void coarsen(struct noise_detail *detail)
{
    for (size_t i = 0; i < NOISE_SLOTS / 2; i++) {
        struct noise_slot both = detail->slots[2 * i], later = detail->slots[2 * i + 1];
        both.lost_s += later.lost_s;
        vote(&both, later.cause, later.lead_s);
        detail->slots[i] = both;
    }
    memset(detail->slots + NOISE_SLOTS / 2, 0, sizeof(detail->slots) / 2);
    detail->slot_ns *= 2;
}

void samples_add_loss(struct noise_detail *detail, unsigned cause, int64_t from_ns, int64_t to_ns,
                      double share)
{
    from_ns = ns_most(from_ns - detail->start_ns, 0);
    to_ns -= detail->start_ns;
    detail->slot_ns = ns_most(detail->slot_ns, FIRST_SLOT_NS);
    while (to_ns > NOISE_SLOTS * detail->slot_ns)
        coarsen(detail);
    for (int64_t i = from_ns / detail->slot_ns; from_ns < to_ns; from_ns = ++i * detail->slot_ns) {
        int64_t length_ns = ns_least(to_ns, (i + 1) * detail->slot_ns) - from_ns;
        float seconds = (float)(share * (double)length_ns / NS_PER_S);
        detail->slots[i].lost_s += seconds;
        vote(&detail->slots[i], cause, seconds);
    }
}

void samples_forget_cause(struct noise_detail *detail, unsigned cause)
{
    for (struct noise_slot *s = detail->slots; s < detail->slots + NOISE_SLOTS; s++)
        s->cause = s->cause == cause ? 0 : s->cause;
    for (struct noise_long_stall *s = detail->longest; s < detail->longest + NOISE_LONGEST; s++)
        s->cause = s->cause == cause ? 0 : s->cause;
    for (struct noise_stall *s = detail->stalls; s < detail->stalls + detail->stall_count; s++)
        s->cause = s->cause == cause ? 0 : s->cause;
}
