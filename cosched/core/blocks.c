#include "cosched/core/blocks.h"

#include "cosched/core/scramble.h"

#define PAIRS_OF_A_LENGTH 6
#define MOST_UNITS 256

static int64_t divide_down(int64_t number, int64_t by)
{
    return number / by - (number % by < 0);
}

struct blocks blocks_make(int64_t period_ns, int64_t origin_ns)
{
    int64_t unit_ns = ns_most(period_ns, NS_PER_S);

    return (struct blocks){unit_ns, -divide_down(-origin_ns, unit_ns) * unit_ns};
}

/* Of two pairs in a row, one begins with the class. So a drift of the program's pace cancels. */
static bool begins_with_class(const struct blocks *blocks, int64_t pair)
{
    return (scramble(blocks->origin_ns + divide_down(pair, 2)) ^ (uint64_t)pair) & 1;
}

/* A pair with `units` of the class has one more of plain, half of which lies at each edge. */
struct block blocks_in_pair(const struct blocks *blocks, int64_t pair, bool has_class)
{
    int64_t units = ns_least(1 + ns_most(pair, 0) / PAIRS_OF_A_LENGTH, MOST_UNITS);
    int64_t with_class = units * pair - PAIRS_OF_A_LENGTH * units * (units - 1) / 2;
    bool is_second = has_class != begins_with_class(blocks, pair);
    int64_t start = 2 * with_class + pair + is_second * (units + has_class);
    int64_t start_ns = blocks->origin_ns + start * blocks->unit_ns;
    int64_t from_ns = start_ns + (has_class ? 0 : blocks->unit_ns / 2);

    return (struct block){pair,
                          has_class,
                          is_second,
                          start_ns,
                          start_ns + (units + !has_class) * blocks->unit_ns,
                          from_ns,
                          from_ns + units * blocks->unit_ns,
                          (with_class + (is_second && !has_class) * units) * blocks->unit_ns};
}

struct block blocks_at(const struct blocks *blocks, int64_t grid_ns)
{
    int64_t left = divide_down(grid_ns - blocks->origin_ns, blocks->unit_ns), units = 1;

    for (; units < MOST_UNITS && left >= PAIRS_OF_A_LENGTH * (2 * units + 1); units++)
        left -= PAIRS_OF_A_LENGTH * (2 * units + 1);
    int64_t pair = PAIRS_OF_A_LENGTH * (units - 1) + divide_down(left, 2 * units + 1);
    struct block block = blocks_in_pair(blocks, pair, true);

    return grid_ns >= block.start_ns && grid_ns < block.end_ns
               ? block
               : blocks_in_pair(blocks, pair, false);
}

int64_t blocks_class_time(const struct blocks *blocks, int64_t grid_ns)
{
    struct block block = blocks_at(blocks, grid_ns);

    return block.class_before_ns + (block.has_class ? grid_ns - block.start_ns : 0);
}

int64_t blocks_first_as_long(const struct blocks *blocks, int64_t length_ns)
{
    return PAIRS_OF_A_LENGTH * ns_least(ns_most(length_ns - 1, 0) / blocks->unit_ns, MOST_UNITS);
}
