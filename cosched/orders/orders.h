/* What the daemon and its helpers tell each other. They are always of one release. */
#pragma once

#include "clocksync/clocksync.h"
#include "cosched/core/placement.h"
#include "cosched/core/plan.h"
#include "cosched/core/policy.h"
#include "cosched/journal/journal.h"
#include "cosched/wire/wire.h"

#define ORDER_MAX_CHANGES 256
#define ORDER_MAX_QUESTIONS 16

/* Processes outside the steps that were born or renamed, or that gained or lost a thread. */
struct changes {
    bool incomplete; /* so all must be looked at */
    size_t count;
    pid_t processes[ORDER_MAX_CHANGES];
};

/* What the clerk is asked to do once, in a window. It answers with NEWS_HOUSE_KEPT. */
struct housework {
    int64_t until_ns;   /* monotonic; 0 if there is none */
    bool isolate_again; /* for what has appeared or come back since */
    struct changes changes;
};

/* Whose work a task outside our steps does. */
struct origin {
    enum noise_kind kind;
    uint32_t job_id; /* for NOISE_JOB, if it is known */
    pid_t head;      /* the task or an ancestor, all of whose descendants share this; or 0 */
    char name[NOISE_NAME_SIZE], unit[NOISE_NAME_SIZE];
};

/* The tasks whose origins the clerk is to find. It answers with NEWS_ORIGINS. */
struct inquiry {
    size_t count;
    struct question {
        int64_t born_ns; /* of the task's record in the observer */
        unsigned ref;
        pid_t tid;
    } questions[ORDER_MAX_QUESTIONS];
};

/* Only of the tasks that were still there. */
struct answers {
    size_t count;
    struct answer {
        struct question question;
        struct origin origin;
    } all[ORDER_MAX_QUESTIONS];
};

struct observer_order {
    unsigned number; /* 0, or a number that is new each time the observer is to be attached */
    bool may_rest;   /* which lasts as long as the number */
    bool rests;
};

/* How things should be. Each order replaces the last, so a lost one does no lasting harm. */
struct order {
    struct isolation_plan isolation;
    bool weighs_little[JOURNAL_STEPS]; /* each step's scheduling group, by its place in the journal
                                        */
    struct clocksync_settings clock;
    char protect[sizeof(((struct node_policy *)0)->protect)];
    struct observer_order observer;
    unsigned shrinking; /* 0, or a number that is new each time the reserve is to be shrunk */
    bool lifts;         /* the throttling as well */
    struct housework housework;
    struct inquiry inquiry;
};

/* All that the daemon needs to know of a step that may join. */
struct admission {
    uint32_t job_id;
    uint32_t step_id;
    uint32_t uid;
    uint32_t flags;        /* WIRE_STRICT and so on */
    uint32_t task_width;   /* CPUs for each task */
    cpu_set_t task_cpus;   /* that the tasks start with */
    cpu_set_t cpus;        /* and the rest of the step's cpuset */
    cpu_set_t system_cpus; /* if the class isolates, and they are known without the tasks' places */
    struct topology topology; /* if the class needs it */
    struct job_class class;
    struct membership membership;
    struct cpu_cgroup cpu_cgroup;
    struct node_policy policy;
    struct wire_tally tally; /* so far, as is the next */
    struct wire_details details;
};

struct isolation_result {
    struct problem unmoved;   /* a list, or "" */
    bool interrupts_returned; /* since an earlier pass moved them */
};

struct shrinking_result {
    unsigned number;        /* of the order */
    struct problem failure; /* or "" */
};

/* The maps come once for each number at most. A failure comes instead or later, and is the last. */
struct observer_result {
    unsigned number;        /* of the order */
    struct problem failure; /* or "", and then the maps come with it */
};

enum {
    NEWS_FD_NODE,
    NEWS_FD_TASKS,
    NEWS_FD_EVENTS,
    NEWS_FD_STALLS,
    NEWS_MAX_FDS
};

struct news {
    enum {
        NEWS_ADMITTED, /* comes with the plugin's connection */
        NEWS_PTP4L_EXITED,
        NEWS_HOUSE_KEPT,
        NEWS_ISOLATION,
        NEWS_SHRINKING,
        NEWS_OBSERVER,
        NEWS_ORIGINS,
    } kind;
    union {
        struct admission admission;
        struct problem cause;
        struct isolation_result isolation;
        struct shrinking_result shrinking;
        struct observer_result observer;
        struct answers origins;
    };
};

void news_send(int daemon_fd, struct news *news, const int *fds, size_t fd_count);

/* Never waits. The descriptors are the caller's to close, and are -1 where none came. */
bool news_receive(int clerk_fd, struct news *news, int fds[NEWS_MAX_FDS]);

/* Counts it, and tells the plugin and the log. */
void admission_refuse(int plugin, uint32_t job_id, enum wire_blame blame, const char *cause);
