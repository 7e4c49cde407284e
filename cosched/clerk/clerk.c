#include "cosched/clerk/clerk.h"

#include "cosched/clerk/origin.h"
#include "cosched/clerk/scope.h"
#include "cosched/core/cpus.h"
#include "cosched/journal/knobs.h"
#include "cosched/journal/ledger.h"
#include "cosched/journal/weights.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_ADMISSIONS 32 /* at once; more wait in the socket's queue */
#define PIECE_NS (2 * NS_PER_MS)

struct clerk {
    struct journal *journal;
    int daemon_fd;
    struct order order;
    struct ptp4l ptp4l;
    struct attacher attacher;
    struct protection protection;
    struct scope scope;
    pid_t admissions[MAX_ADMISSIONS];
    int admission_count;
    pid_t isolator;                 /* 0 while none runs */
    struct isolation_plan isolated; /* as the last one was told */
    unsigned shrinking;             /* the last order that was carried out */
};

static void admit(struct clerk *clerk, int listen_fd, char *policy_path)
{
    int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC);

    if (fd < 0) {
        usleep(10000); /* out of descriptors, perhaps, and we must not spin */
        return;
    }
    pid_t pid = helper_start(PROCESS_ADMIT, SIGKILL, (char *[]){policy_path, NULL},
                             (int[]){clerk->daemon_fd, fd, -1});
    if (pid > 0)
        clerk->admissions[clerk->admission_count++] = pid;
    close(fd);
}

static void reap_admissions(struct clerk *clerk)
{
    for (int i = 0; i < clerk->admission_count; i++)
        if (waitpid(clerk->admissions[i], NULL, WNOHANG) != 0)
            clerk->admissions[i--] = clerk->admissions[--clerk->admission_count];
}

/* A pass can take seconds, so it has a process of its own. */
static void tend_isolation(struct clerk *clerk, bool again)
{
    const struct isolation_plan *plan = &clerk->order.isolation;
    char measures[16];

    if (clerk->isolator && waitpid(clerk->isolator, NULL, WNOHANG) == 0)
        return;
    clerk->isolator = 0;
    if (plan_equal(plan, &clerk->isolated) && !again)
        return;
    struct cpus_text jobs = cpus_format(&plan->jobs), system = cpus_format(&plan->system);
    snprintf(measures, sizeof(measures), "%u", plan->measures);
    pid_t pid =
        helper_start(PROCESS_ISOLATE, SIGKILL, (char *[]){measures, jobs.text, system.text, NULL},
                     (int[]){clerk->daemon_fd, -1});
    if (pid > 0) {
        clerk->isolator = pid;
        clerk->isolated = *plan;
    }
}

static void tend_reserve(struct clerk *clerk)
{
    struct news news = {.kind = NEWS_SHRINKING, .shrinking = {clerk->order.shrinking}};

    if (clerk->shrinking == clerk->order.shrinking)
        return;
    clerk->shrinking = clerk->order.shrinking;
    if (!clerk->shrinking)
        return;
    if (!clerk->order.lifts)
        knobs_restore(clerk->journal);
    if (!clerk->order.lifts || knobs_lift(clerk->journal, &news.shrinking.failure))
        knobs_shrink(clerk->journal, &news.shrinking.failure);
    news_send(clerk->daemon_fd, &news, NULL, 0);
}

static void keep_house(struct clerk *clerk, const struct housework *work)
{
    struct news news = {.kind = NEWS_HOUSE_KEPT};

    protect_follow_changes(&clerk->protection, clerk->journal, &work->changes,
                           ns_least(work->until_ns, clock_now() + PIECE_NS));
    news_send(clerk->daemon_fd, &news, NULL, 0);
}

static void answer(const struct clerk *clerk, const struct inquiry *inquiry)
{
    struct news news = {.kind = NEWS_ORIGINS};
    struct answer *next = news.origins.all;

    for (size_t i = 0; i < inquiry->count; i++) {
        next->question = inquiry->questions[i];
        next += origin_find(next->question.tid, getppid(), &next->origin);
    }
    if ((news.origins.count = next - news.origins.all))
        news_send(clerk->daemon_fd, &news, NULL, 0);
}

static void obey(struct clerk *clerk)
{
    const struct housework *work = &clerk->order.housework;
    bool any = false;

    /* Only the last counts, but no housework and no question is passed over. */
    while (!(any && (work->until_ns || clerk->order.inquiry.count)) &&
           recv(clerk->daemon_fd, &clerk->order, sizeof(clerk->order), MSG_DONTWAIT) > 0)
        any = true;
    if (!any)
        return;
    attacher_obey(&clerk->attacher, clerk->order.observer, clerk->daemon_fd);
    for (size_t i = 0; i < JOURNAL_STEPS; i++) {
        struct journal_step *step = &clerk->journal->steps[i];
        enum journal_step_state state = step->state;
        if (state == STEP_LIVE && clerk->order.weighs_little[i])
            weights_lower(step);
        else if (state != STEP_VACANT)
            weights_lift(clerk->journal, step);
        if (state == STEP_ENDED)
            journal_vacate_step(clerk->journal, step);
    }
    scope_tend(&clerk->scope, clerk->journal);
    tend_reserve(clerk);
    ptp4l_tend(&clerk->ptp4l, &clerk->order.clock);
    tend_isolation(clerk, work->isolate_again && clerk->order.isolation.measures);
    protect_follow_policy(&clerk->protection, clerk->journal, clerk->order.protect);
    if (!clerk->shrinking)
        knobs_restore(clerk->journal);
    if (clerk->order.inquiry.count)
        answer(clerk, &clerk->order.inquiry);
    if (work->until_ns)
        keep_house(clerk, work);
}

void clerk_work(struct journal *journal, char *policy_path, int daemon_fd, int listen_fd)
{
    struct clerk clerk = {.journal = journal, .daemon_fd = daemon_fd, .scope.watch_fd = -1};
    struct signalfd_siginfo signal_info;
    sigset_t children;

    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int child_fd = signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);
    tend_isolation(&clerk, access(LEDGER_PATH, F_OK) == 0); /* what the last daemon has left */

    while (child_fd >= 0) {
        struct news news = {.kind = NEWS_PTP4L_EXITED};
        struct pollfd events[] = {
            {daemon_fd, POLLIN, 0},
            {clerk.admission_count < MAX_ADMISSIONS ? listen_fd : -1, POLLIN, 0},
            {child_fd, POLLIN, 0},
            {clerk.ptp4l.pid ? clerk.ptp4l.output_fd : -1, POLLIN, 0},
            {clerk.attacher.pid ? clerk.attacher.fd : -1, POLLIN, 0},
            {clerk.scope.watch_fd, POLLIN, 0},
        };
        if ((poll(events, 6, attacher_patience_ms(&clerk.attacher)) < 0 && errno != EINTR) ||
            (events[0].revents & POLLHUP))
            return;
        if (events[5].revents)
            scope_tend(&clerk.scope, journal);
        if (events[4].revents)
            attacher_hear(&clerk.attacher, daemon_fd);
        if (events[3].revents && ptp4l_hear(&clerk.ptp4l, &news.cause))
            news_send(daemon_fd, &news, NULL, 0);
        if (events[2].revents && read(child_fd, &signal_info, sizeof(signal_info)) > 0) {
            reap_admissions(&clerk);
            tend_isolation(&clerk, false);
        }
        attacher_tend(&clerk.attacher, daemon_fd);
        if (events[1].revents)
            admit(&clerk, listen_fd, policy_path);
        if (events[0].revents)
            obey(&clerk);
    }
}
