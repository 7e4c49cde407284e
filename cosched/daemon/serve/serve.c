#include "cosched/daemon/serve/serve.h"

#include "cosched/daemon/serve/parts.h"
#include "cosched/linux/log.h"

#include <stdlib.h>
#include <string.h>

bool serve_add_step(struct books *books, const struct step *step, int plugin, bool has_old_clock)
{
    struct step_books *added = calloc(1, sizeof(*added));
    struct thread_books *threads = calloc(STEP_MAX_THREADS, sizeof(*threads));

    if (!added || !threads) {
        free(added);
        free(threads);
        return false;
    }
    added->step = step;
    added->plan = books->plan->steps[step->slot];
    added->acts = books->acts->steps[step->slot];
    added->plugin = plugin;
    added->threads = threads;
    added->notices.has_old_clock = has_old_clock;
    progress_prepare(&added->progress, added->plan);
    totals_prepare(&added->totals, &step->terms);
    books->steps[step->slot] = added;
    return true;
}

static void log_leaving(const struct step_books *step)
{
    const struct tally *tally = &step->totals.tally;
    const char *label = step->step->label;

    if (step_is_watched(step->step))
        log_line(LOG_INFO, "step %s leaves, watched for %s", label,
                 duration_format(tally_total(tally)).text);
    else
        log_line(LOG_INFO, "step %s leaves after %lld flips, favored for %.1f%% of %s", label,
                 (long long)tally->flips, 100 * tally_favored_share(tally),
                 duration_format(tally_total(tally)).text);
}

bool serve_hear_plugin(struct books *books, const struct step *of)
{
    static struct wire_noise earlier;
    struct step_books *step = books->steps[of->slot];

    if (wire_receive(step->plugin, &earlier, sizeof(earlier)) < 0 ||
        earlier.header.type != WIRE_NOISE)
        return false;
    step->noise.kept = earlier;
    return true;
}

static void conclude(struct step_books *step, const struct facts *facts)
{
    totals_send(step);
    counting_add_totals(step);
    noise_conclude(step, facts);
}

void serve_remove_step(struct books *books, const struct step *leaving)
{
    struct step_books *step = books->steps[leaving->slot];

    if (step->totals.has_started) {
        notices_end(step, books->facts);
        conclude(step, books->facts);
        log_leaving(step);
    }
    books->steps[leaving->slot] = NULL;
    free(step->threads);
    free(step);
}

void serve_farewell(struct books *books)
{
    FOR_EACH_STEP (step, books->facts) {
        if (books->steps[step->slot]->totals.has_started)
            conclude(books->steps[step->slot], books->facts);
        wire_send_word(books->steps[step->slot]->plugin, WIRE_FAREWELL, WIRE_BLAME_NODE,
                       "coschedd was told to exit");
    }
}

static bool is_news(struct problem *logged, const struct problem *now)
{
    bool differs = strcmp(now->text, logged->text) != 0;

    *logged = *now;
    return differs && *now->text;
}

void serve_news(struct books *books, const struct news *news)
{
    const struct shrinking *ordered = &books->plan->shrinking;

    if (news->kind == NEWS_SHRINKING && news->shrinking.number == ordered->number &&
        is_news(&books->unshrunk, &news->shrinking.failure))
        log_line(LOG_WARNING, "KernelGuard=%s fails%s, so windows keep %s of each second: %s",
                 ordered->lifts ? "lift" : "shrink", ordered->lifts ? " in part" : "",
                 duration_format(books->facts->stock_floor_ns).text, books->unshrunk.text);
    if (news->kind != NEWS_ISOLATION)
        return;
    if (is_news(&books->unmoved, &news->isolation.unmoved))
        log_line(LOG_NOTICE, "isolation could not move %s", books->unmoved.text);
    FOR_EACH_STEP (step, books->facts)
        books->steps[step->slot]->notices.has_lost_interrupts |=
            news->isolation.interrupts_returned;
}

/* Why the step cannot join, or "". */
static struct problem find_refusal(const struct step_books *step, const struct facts *facts)
{
    enum wire_pause pause = step->plan->pauses.now;
    struct problem problem = *step->acts->refusal.text ? step->acts->refusal : step->plan->refusal;

    if (*problem.text || !step->plan->is_ready)
        return problem;
    if (!step->step->count || (step->step->count == 1 && step->acts->outcome.is_unsaved))
        problem_set(&problem, "%s",
                    step->step->is_too_large || step->step->count
                        ? "coschedd has no room or descriptors left for more threads"
                        : "the step's tasks are not to be found; the kernel needs "
                          "CONFIG_PROC_CHILDREN");
    else if (step->step->terms.flags & WIRE_STRICT &&
             (pause == PAUSE_CLOCK || pause == PAUSE_OFF) &&
             notices_are_out_of_patience(step, facts))
        problem = pause_cause(step->plan, pause, facts);
    return problem;
}

static void answer_plugin(struct step_books *step, const struct facts *facts)
{
    const struct admission *terms = &step->step->terms;
    enum wire_pause pause = step->plan->pauses.now;
    struct problem refusal = find_refusal(step, facts);

    if ((step->is_refused = *refusal.text))
        admission_refuse(step->plugin, terms->job_id, WIRE_BLAME_NODE, refusal.text);
    if (step->is_refused || !step->acts->has_priority ||
        (terms->flags & WIRE_STRICT && pause == PAUSE_CLOCK))
        return;
    struct wire_joined answer = {wire_header(WIRE_JOINED), .details = totals_details(step)};
    if (terms->class.balance && pause != PAUSE_OFF)
        answer.advice = step->plan->placing.advice;
    totals_start(step, facts);
    counting_start(step);
    noise_start(step, facts);
    wire_send(step->plugin, &answer);
    log_line(LOG_INFO, "step %s of uid %u joins class %s", step->step->label, terms->uid,
             terms->class.name);
}

static void serve_step(struct step_books *step, const struct facts *facts)
{
    notices_pass_time(step, facts->now_ns);
    if (!step->totals.has_started)
        answer_plugin(step, facts);
    if (step->totals.has_started) {
        progress_review(&step->progress, step->plan, facts);
        notices_review(step, facts);
        counting_add_totals(step);
    }
    if (facts->agenda.audits)
        totals_send(step);
}

void serve(struct books *books)
{
    const struct facts *facts = books->facts;

    FOR_EACH_STEP (step, facts) {
        totals_book(books->steps[step->slot], facts);
        if (books->steps[step->slot]->totals.has_started)
            noise_book(books->steps[step->slot], facts);
        if (!facts->agenda.flips)
            serve_step(books->steps[step->slot], facts);
    }
    if (facts->policy.logs_decisions && !facts->agenda.flips)
        log_decisions(books);
}
