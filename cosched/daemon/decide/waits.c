/* What is known of the tasks that a step has dealings with, and what waiting for them has cost it.
 */
#include "cosched/daemon/decide/rules.h"

/* Messages that nobody waits for still fill their buffer, if they take more of a CPU than this. */
#define MESSAGES_SHARE 50
#define MESSAGES_AT_ONCE_NS (10 * NS_PER_MS)

#define DEVICE_AFTERWARDS_NS (20 * NS_PER_MS) /* from a worker's running to the end of a block */

/* The job was held up by the task for that time. */
static void book(struct step_plan *step, const struct queued *by, int64_t from_ns, int64_t to_ns)
{
    struct waits *waits = &step->waits;
    /* Ranks that wait side by side lose that time once. */
    int64_t wait_ns = to_ns - ns_most(from_ns, waits->booked_ns);

    if (wait_ns <= 0 || step->pauses.now)
        return;
    waits->booked_ns = to_ns;
    waits->totals.held_up_ns += wait_ns;
    if (wait_ns > waits->totals.longest_wait_ns) {
        waits->longest = name_task(by);
        waits->totals.longest_wait_ns = wait_ns;
    }
    if (wait_ns >= OBSERVER_SLICE_NS) {
        waits->last = name_task(by);
        aside_note_loss(step, wait_ns * HELD_UP_WEIGHT, to_ns);
    }
}

static void trust(struct task_memo *memo, int64_t now_ns)
{
    memo->beat = (struct beat){0};
    memo->quiet_until_ns = 0;
    memo->settled_until_ns = now_ns + OBSERVER_LEARNED_NS;
}

static void note_proof(struct plan *plan, const struct facts *facts, const struct queued *queued)
{
    const struct observed_task *task = &queued->task;
    struct task_memo *memo = &plan->memos[queued->ref];
    const struct step *served = facts_find_tag(facts, task->serves);
    int64_t held_ns = task->held_ns - memo->seen.held_ns;

    if (!served)
        return;
    struct step_plan *step = plan->steps[served->slot];
    trust(memo, memo->proven_ns = task->proven_ns);
    book(step, queued, task->proven_ns - held_ns, task->proven_ns);
    /* A thread that sleeps for it needs no rescue, but pre-empts it at each part of the answer. */
    if (task->cause != CAUSE_OWN && !step->pauses.now &&
        level_is_realtime(served->terms.class.favored) &&
        aside_is_too_much(&memo->serving, task->sums.ran_ns - memo->seen.ran_ns, facts->now_ns))
        aside_begin(step, name_task(queued), facts->now_ns);
}

static void note_request(struct task_memo *memo, const struct observed_task *task)
{
    if (task->cause == CAUSE_OWN || task->cause == CAUSE_DEVICE || task->is_passed_on ||
        task->asked_ns < memo->settled_until_ns)
        return;
    /* One that has run since it was asked has added its wait for this request to its sums. */
    int64_t waited_ns = task->sums.waited_ns - task->delay_ns;
    enum beat_finding finding = beat_note_request(&memo->beat, task->asked_ns, waited_ns);
    if (finding != BEAT_UNKNOWN)
        trust(memo, task->asked_ns);
    if (finding == BEAT_HOLDS)
        memo->quiet_until_ns = memo->settled_until_ns;
}

static void note_task(struct plan *plan, const struct facts *facts, const struct queued *queued)
{
    const struct observed_task *task = &queued->task;
    struct task_memo *memo = &plan->memos[queued->ref];
    int64_t now_ns = facts->now_ns;

    if (memo->born_ns != task->born_ns)
        *memo = (struct task_memo){.born_ns = task->born_ns};
    int64_t ran_ns = task->sums.ran_ns - memo->seen.ran_ns;
    if (now_ns < memo->quiet_until_ns &&
        bucket_spend(&memo->messages, ran_ns * MESSAGES_SHARE, MESSAGES_AT_ONCE_NS * MESSAGES_SHARE,
                     now_ns)) {
        memo->messages = (struct bucket){0};
        trust(memo, now_ns);
    }
    if (task->proven_ns != memo->seen.proven_ns)
        note_proof(plan, facts, queued);
    if (task->asked_ns != memo->seen.asked_ns)
        note_request(memo, task);
    if (queued->member.thread && queued->member.thread->is_deferred)
        memo->quiet_until_ns = now_ns + OBSERVER_LEARNED_NS;
    if (task->woken_ns != memo->seen.woken_ns || ran_ns)
        memo->doubted_until_ns = 0;
    memo->seen = (struct task_seen){task->asked_ns, task->proven_ns, task->held_ns,
                                    task->sums.ran_ns, task->woken_ns};
}

static int64_t spell_length(const struct observed_task *task)
{
    return task->spell_to_ns - task->spell_from_ns;
}

/* If a device wakes a blocked thread, only the times tell what the device was waiting for. */
static void note_unblocked(struct plan *plan, const struct facts *facts,
                           const struct queued *blocked)
{
    const struct observed_task *thread = &blocked->task;
    const struct queued *cause = NULL;

    FOR_EACH_QUEUED (queued, facts) {
        const struct observed_task *task = &queued->task;
        if (!queued->member.thread && queued_is_outranked(queued) && task->cause != CAUSE_OWN &&
            task->asked_ns >= thread->spell_from_ns - OBSERVER_SLICE_NS &&
            task->spell_to_ns > thread->spell_from_ns && task->spell_to_ns <= thread->spell_to_ns &&
            thread->spell_to_ns - task->spell_to_ns < DEVICE_AFTERWARDS_NS &&
            (!cause || spell_length(task) > spell_length(&cause->task)))
            cause = queued;
    }
    if (cause)
        book(plan->steps[blocked->member.step->slot], cause,
             ns_most(cause->task.spell_from_ns, thread->spell_from_ns), cause->task.spell_to_ns);
}

static void note_blocks(struct plan *plan, const struct facts *facts, const struct step *step)
{
    const struct queued *longest = NULL;

    FOR_EACH_QUEUED (queued, facts)
        if (queued->member.step == step && !queued->task.advice.only_launches &&
            queued->task.spell_to_ns > plan->steps[step->slot]->waits.booked_ns &&
            (!longest || spell_length(&queued->task) > spell_length(&longest->task)))
            longest = queued;
    if (longest)
        note_unblocked(plan, facts, longest);
}

void waits_review(struct plan *plan, const struct facts *facts)
{
    FOR_EACH_QUEUED (queued, facts)
        if (queued_is_outranked(queued))
            note_task(plan, facts, queued);
    FOR_EACH_STEP (step, facts)
        note_blocks(plan, facts, step);
}
