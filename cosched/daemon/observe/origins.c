#include "cosched/daemon/observe/origins.h"

#include <stdlib.h>
#include <string.h>

#define MAX_ORIGINS 1024
#define MAX_ANCESTORS 16
#define ASK_AGAIN_NS (2 * NS_PER_S)

/* Its pages are touched only as far as tasks have taken a rank's time. */
struct origins {
    size_t count;
    struct origin all[MAX_ORIGINS];
    struct note {
        int64_t born_ns; /* of the record that this is about */
        int64_t asked_ns;
        const struct origin *origin;
        uint32_t job_id;
    } notes[1 + OBSERVER_TASKS];
};

bool origins_start(struct facts *facts)
{
    return (facts->origins = calloc(1, sizeof(*facts->origins)));
}

void origins_forget(struct facts *facts)
{
    facts->origins->count = 0;
}

/* The observer takes back `is_named` when the task may have become something else. */
static struct note *find_note(const struct facts *facts, unsigned ref)
{
    const struct observed_task *task = observer_task(&facts->observer, ref);
    struct note *note = &facts->origins->notes[ref];

    return task->is_named && note->born_ns == task->born_ns ? note : NULL;
}

static void keep_note(struct facts *facts, unsigned ref, struct note note,
                      enum observed_heirs heirs)
{
    struct observed_task *task = observer_task(&facts->observer, ref);

    note.born_ns = task->born_ns;
    facts->origins->notes[ref] = note;
    task->is_named = true;
    task->heirs = heirs;
}

static unsigned find_maker(const struct facts *facts, unsigned ref)
{
    const struct observed_task *task = observer_task(&facts->observer, ref);
    unsigned made_by = task->maker;
    const struct observed_task *maker = observer_task(&facts->observer, made_by);

    return maker && maker->born_ns <= task->born_ns + NS_PER_MS ? made_by : 0;
}

static void ask(struct facts *facts, unsigned ref)
{
    const struct observed_task *task = observer_task(&facts->observer, ref);
    const struct note *note = find_note(facts, ref);
    struct inquiry *inquiry = &facts->inquiry;

    if (task->tid <= 0 || task->ending || task->state == OBSERVED_DEAD ||
        inquiry->count == ORDER_MAX_QUESTIONS ||
        (note && (note->origin || facts->now_ns < note->asked_ns + ASK_AGAIN_NS)))
        return;
    inquiry->questions[inquiry->count++] = (struct question){task->born_ns, ref, task->tid};
    keep_note(facts, ref, (struct note){.asked_ns = facts->now_ns}, HEIRS_UNKNOWN);
}

struct finding origins_find(struct facts *facts, unsigned ref)
{
    unsigned line[MAX_ANCESTORS], depth = 0;
    const struct note *note = NULL;

    for (unsigned at = ref; at && depth < MAX_ANCESTORS && !(note && note->origin);
         at = find_maker(facts, at))
        note = find_note(facts, line[depth++] = at);

    struct finding found = {note ? note->origin : NULL, note ? note->job_id : 0, false};
    found.is_sure =
        found.origin && (depth == 1 || observer_task(&facts->observer, line[depth - 1])->heirs);
    for (unsigned i = 0; found.is_sure && i + 1 < depth; i++)
        keep_note(facts, line[i], *note, HEIRS_OF_HEIR);
    /* A script's program may be gone before the clerk looks, and its maker is the next best. */
    for (unsigned i = 0; !found.is_sure && i < depth && i < 2; i++)
        ask(facts, line[i]);
    return found;
}

static const struct origin *remember(struct origins *origins, const struct origin *origin)
{
    for (const struct origin *known = origins->all; known < origins->all + origins->count; known++)
        if (known->kind == origin->kind && !strcmp(known->name, origin->name) &&
            !strcmp(known->unit, origin->unit))
            return known;
    if (origins->count == MAX_ORIGINS)
        return NULL;
    origins->all[origins->count] = *origin;
    return &origins->all[origins->count++];
}

static void hear(struct facts *facts, const struct answer *answer)
{
    const struct observed_task *task = observer_task(&facts->observer, answer->question.ref);
    const struct origin *origin = &answer->origin;

    /* The task may have run another program since it was asked about. */
    if (task->born_ns != answer->question.born_ns || !task->is_named)
        return;
    struct note note = {0, facts->now_ns, remember(facts->origins, origin), origin->job_id};
    unsigned head = note.origin && origin->head ? observer_meet(&facts->observer, origin->head) : 0;
    keep_note(facts, answer->question.ref, note, head ? HEIRS_OF_HEIR : HEIRS_UNKNOWN);
    if (head)
        keep_note(facts, head, note, HEIRS_OF_HEAD);
}

void origins_hear(struct facts *facts, const struct answers *answers)
{
    for (size_t i = 0; facts->sees && i < answers->count; i++)
        hear(facts, &answers->all[i]);
}
