#include "cosched/daemon/serve/requests.h"

#include "cosched/daemon/serve/parts.h"

/* Root throws the switch itself, and only has us look. */
static bool throw_switch(const struct facts *facts, uid_t uid, const struct wire_switch *request,
                         struct problem *problem)
{
    bool is_owner = false;

    FOR_EACH_STEP (step, facts)
        is_owner |= step->terms.uid == uid && step->terms.job_id == request->job_id;
    if (!is_owner)
        return problem_set(problem, "job %u has no co-scheduled step of yours on this node",
                           request->job_id);
    struct off_switch now = switch_read(request->job_id);
    if (now.thrown && now.uid != uid)
        return request->off ||
               problem_set(problem, "an administrator has switched job %u off", request->job_id);
    return switch_set(request->job_id, request->off, uid, request->reason) == 0 ||
           problem_set(problem, "cannot write to " RUN_DIR ": %m");
}

static bool is_about_state(enum wire_type type)
{
    return type >= WIRE_QUERY && type <= WIRE_HOLD;
}

void request_prepare(struct request *request, const struct facts *facts, struct agenda *agenda)
{
    enum wire_type type = request->caller.request = request->message.header.type;

    request->is_about_caller = is_about_state(type) || type == WIRE_PROGRESS ||
                               type == WIRE_COLLECTED || type == WIRE_EFFORT || type == WIRE_PACE;
    agenda->reviews |= type == WIRE_GET_STEP || type == WIRE_GET_THREADS;
    agenda->reads_switches |=
        type == WIRE_SWITCH &&
        (request->caller.uid == 0 ||
         throw_switch(facts, request->caller.uid, &request->message.throw, &request->refusal));
}

/* The present one, unless that has closed; with its latest end. */
static struct span next_window(const struct step_plan *step, int64_t grid_ns)
{
    const struct job_class *class = &step->step->terms.class;
    int64_t floor_ns = step->windows.totals.floor_ns;

    if (step->windows.is_closed || schedule_span(&class->schedule, grid_ns).favored)
        grid_ns = elastic_next_opening(&class->schedule, floor_ns, grid_ns);
    struct span window = schedule_span(&class->schedule, grid_ns);
    if (class->elastic)
        window.start_ns = elastic_opening(&class->schedule, floor_ns, grid_ns).start_ns;
    return window;
}

/* A class without windows has its periods' starts. */
static void name_periods(const struct step *step, const struct grid *grid,
                         struct wire_process *reply)
{
    const struct schedule *schedule = &step->terms.class.schedule;

    if (step->off.thrown || !(grid->gate.open || step->terms.flags & WIRE_ONE_NODE))
        return;
    reply->window_start_ns =
        schedule_span(schedule, schedule->period_ns - 1).start_ns + grid->reading.offset_ns;
    reply->window_end_ns = reply->window_start_ns + schedule->period_ns;
}

int64_t request_grid_time(int64_t claimed_ns, int64_t grid_ns, int64_t offset_ns)
{
    int64_t now_ns = grid_ns + offset_ns;

    return ns_least(ns_most(claimed_ns, now_ns - NS_PER_S), now_ns) - offset_ns;
}

static struct wire_process answer_caller(const struct request *request, struct books *books)
{
    const struct caller *caller = &request->caller;
    const struct facts *facts = books->facts;
    struct step_books *step = caller->step ? books->steps[caller->step->slot] : NULL;
    struct wire_process reply = {wire_header(WIRE_PROCESS), .state = caller->state};
    int64_t offset_ns = facts->grid.reading.offset_ns;

    if (!step)
        return reply;
    if (caller->request == WIRE_PROGRESS) {
        const struct wire_progress *progress = &request->message.progress;
        int64_t next_ns =
            progress_hear(&step->progress, caller->pid, progress,
                          request_grid_time(progress->at_ns, facts->grid_ns, offset_ns));
        reply.window_start_ns = next_ns ? next_ns + offset_ns : 0;
    } else if (caller->request == WIRE_COLLECTED) {
        totals_count_collections(&step->totals, &request->message.collected.collections);
        name_periods(caller->step, &facts->grid, &reply);
    } else if (caller->request == WIRE_PACE) {
        pace_hear(step, caller->pid, &request->message.pace, facts->grid_ns);
    } else if (schedule_flips(&caller->step->terms.class.schedule)) {
        struct span window = next_window(step->plan, facts->grid_ns);
        reply.window_start_ns = window.start_ns + offset_ns;
        reply.window_end_ns = window.end_ns + offset_ns;
    }
    if (!is_about_state(caller->request))
        reply.state = WIRE_ATTACHED;
    return reply;
}

bool request_answer(const struct request *request, struct books *books)
{
    int peer = request->caller.fd;
    uid_t uid = request->caller.uid;

    switch (request->caller.request) {
    case WIRE_EFFORT:
        return false;
    case WIRE_SWITCH:
        return !wire_send_word(peer, *request->refusal.text ? WIRE_REFUSED : WIRE_DONE,
                               WIRE_BLAME_REQUEST, request->refusal.text);
    case WIRE_GET_NODE:
        return status_send_node(books, peer);
    case WIRE_GET_STEP:
        return status_send_step(books, peer, uid, request->message.get_step.cursor);
    case WIRE_GET_THREADS:
        return status_send_threads(books, peer, uid, &request->message.get_threads);
    default:
        break;
    }
    if (!request->is_about_caller)
        return false;
    struct wire_process reply = answer_caller(request, books);
    return wire_send(peer, &reply) == 0;
}
