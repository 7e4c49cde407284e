/* Plays the scripts. Waiting costs no events, however it is done, so long runs are cheap. */
#include "tests/sim/script.h"

#include "cosched/core/cpus.h"
#include "tests/sim/kernel.h"

#include <stdlib.h>

#define MAX_PLAYERS 80
#define NEVER INT64_MAX
#define WAKING_NS (2 * NS_PER_US) /* of CPU time, to come back from a sleep */

static struct player {
    struct sim_thread *thread;   /* NULL outside */
    enum observed_source source; /* of its wake-ups */
    int line;
    struct sim_script script;
    long passes[SIM_MAX_LINES];
    const struct sim_line *wait; /* that a post would end, or NULL */
    int64_t due_ns;
} players[MAX_PLAYERS];

static int player_count;
static int64_t due_ns; /* no player is due before */

void scripts_reset(void)
{
    player_count = 0;
    due_ns = NEVER;
}

int64_t scripts_due_ns(void)
{
    return due_ns;
}

static struct player *player_of(const struct sim_thread *thread)
{
    for (struct player *player = players; player < players + player_count; player++)
        if (player->thread == thread)
            return player;
    return NULL;
}

bool scripts_include(const struct sim_thread *thread)
{
    return player_of(thread);
}

bool scripts_yields(const struct sim_thread *thread)
{
    const struct player *player = player_of(thread);

    return player && player->wait && player->wait->manner == BY_YIELDING;
}

static void set_timer(struct player *player, int64_t length_ns)
{
    player->due_ns = sim.now_ns + length_ns;
    due_ns = ns_least(due_ns, player->due_ns);
}

/* Without a waker, an interrupt on the thread's own CPU does it. */
static void resume(struct player *player, enum observed_source source,
                   const struct sim_thread *waker)
{
    struct sim_thread *thread = player->thread;

    player->wait = NULL;
    if (!thread) {
        set_timer(player, 0);
    } else if (thread->state == OBSERVED_ASLEEP || thread->state == OBSERVED_BLOCKED) {
        scheduler_give_work(thread, WAKING_NS);
        trace_waking(waker ? waker->cpu : thread->cpu, source, thread);
        scheduler_wake(thread);
    } else {
        scheduler_give_work(thread, 0);
    }
}

static void post(const struct player *poster, struct sim_flag *flag)
{
    flag->posts++;
    for (struct player *player = players; player < players + player_count; player++)
        if (player->wait && player->wait->flag == flag)
            resume(player, poster->source, poster->thread);
}

static void nap(struct player *player, int64_t length_ns)
{
    set_timer(player, length_ns);
    if (player->thread)
        scheduler_stop(player->thread, OBSERVED_ASLEEP);
}

static void compute(struct player *player, int64_t length_ns)
{
    if (player->thread)
        scheduler_give_work(player->thread, length_ns);
    else
        set_timer(player, length_ns);
}

static void await(struct player *player, const struct sim_line *line)
{
    if (line->manner == BY_NAPPING) {
        nap(player, line->ns);
        return;
    }
    player->wait = line;
    if (!player->thread)
        return;
    if (line->manner == BY_SLEEPING || line->manner == BY_BLOCKING) {
        scheduler_stop(player->thread,
                       line->manner == BY_SLEEPING ? OBSERVED_ASLEEP : OBSERVED_BLOCKED);
        return;
    }
    scheduler_give_work(player->thread, NEVER / 2);
    if (line->manner == BY_YIELDING)
        scheduler_yield(player->thread);
}

/* Up to a line that takes time, or until a thread that it has woken takes its CPU. */
static void play(struct player *player)
{
    while (!player->thread || player->thread->state == OBSERVED_RUNNING) {
        const struct sim_line *line = &player->script.lines[player->line];
        if (line->verb == VERB_AWAIT && line->flag->posts == player->passes[player->line]) {
            await(player, line);
            return;
        }
        player->passes[player->line]++;
        player->line = line->verb == VERB_REPEAT ? 0 : (player->line + 1) % SIM_MAX_LINES;
        if (line->verb == VERB_POST) {
            post(player, line->flag);
        } else if (line->verb == VERB_NAP) {
            nap(player, line->ns);
            return;
        } else if (line->verb == VERB_COMPUTE) {
            compute(player, line->draw_ns ? line->draw_ns() : line->ns);
            return;
        }
    }
}

void scripts_continue(struct sim_thread *thread)
{
    play(player_of(thread));
}

void scripts_fire_timers(void)
{
    due_ns = NEVER;
    for (struct player *player = players; player < players + player_count; player++) {
        if (player->due_ns > sim.now_ns) {
            due_ns = ns_least(due_ns, player->due_ns);
            continue;
        }
        player->due_ns = NEVER;
        if (player->thread)
            resume(player, WOKEN_BY_TIMER, NULL);
        else
            play(player);
    }
}

static void add(struct sim_thread *thread, enum observed_source source,
                const struct sim_script *script)
{
    if (player_count == MAX_PLAYERS)
        abort();
    players[player_count] = (struct player){thread, source, .script = *script, .due_ns = NEVER};
    resume(&players[player_count++], WOKEN_BY_TIMER, NULL);
}

void sim_play(struct sim_thread *thread, int cpu, const struct sim_script *script)
{
    thread->cpus = cpus_of_one(cpu);
    sim_behave(thread, 0);
    scheduler_review(thread);
    add(thread, WOKEN_BY_TASK, script);
}

void sim_play_outside(enum observed_source source, const struct sim_script *script)
{
    add(NULL, source, script);
}
