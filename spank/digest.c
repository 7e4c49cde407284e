/* The plugin's thread in srun, which sums up the nodes' notices, and what they say of a trial. */
#include "cosched/linux/clock.h"
#include "spank/launcher.h"
#include "spank/notices.h"
#include "spank/plugin.h"
#include "spank/thread.h"
#include "spank/trial.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>

#define FEW_NODES 4
#define MAX_CAUSES 64    /* beyond these, every node speaks */
#define REMEMBERED 65536 /* questions, so that a repeated one is counted once */
#define PLACES_TRIED 8
#define QUIET_MS 3000 /* after which the count of a cause is printed */
#define NEW_EVENT_NS (60 * NS_PER_S)

struct cause {
    struct problem pattern; /* its text without what differs between nodes */
    struct notice latest;
    uint64_t speaker; /* the id of the question that may be printed */
    int64_t heard_ns;
    unsigned untold; /* nodes */
    bool counted;    /* a count has been printed; the next waits for the end of the event */
};

static struct {
    pthread_mutex_t lock;
    int fd;
    uint64_t token;
    char variable[128];
    struct cause causes[MAX_CAUSES];
    size_t cause_count;
    uint64_t heard[REMEMBERED];
    struct testimonies trial;
} * digest;

/*
 * Drops numbers with their units, and the diagnosis in "(finding; diagnosis)": nodes that lose one
 * master get to different diagnoses by the time that each must pause.
 */
static struct problem pattern_of(const char *text)
{
    struct problem pattern = {""};
    bool in_brackets = false;

    for (char *to = pattern.text; *text; text++) {
        if (in_brackets && *text == ';' && strchr(text, ')'))
            text = strchr(text, ')');
        in_brackets = *text == '(' || (in_brackets && *text != ')');
        if (!isdigit((unsigned char)*text))
            *to++ = *text;
        else
            while (isalnum((unsigned char)text[1]) || text[1] == '.')
                text++;
    }
    return pattern;
}

static void print_count(struct cause *cause)
{
    if (cause->untold == 1)
        slurm_spank_log("cosched: %s: %s", cause->latest.node_name, cause->latest.text.text);
    else if (cause->untold)
        slurm_spank_log("cosched: %s and %u more nodes: %s", cause->latest.node_name,
                        cause->untold - 1, cause->latest.text.text);
    cause->counted |= cause->untold;
    cause->untold = 0;
}

static bool is_heard_first(uint64_t id)
{
    for (uint64_t place = id; place != id + PLACES_TRIED; place++) {
        uint64_t *heard = &digest->heard[place % REMEMBERED];
        if (*heard == id)
            return false;
        if (!*heard || place + 1 == id + PLACES_TRIED) {
            *heard = id;
            break;
        }
    }
    return true;
}

static bool take(const struct notice *notice)
{
    struct problem pattern = pattern_of(notice->text.text);
    struct cause *cause = digest->causes, *end = digest->causes + digest->cause_count;
    int64_t now_ns = clock_now();

    while (cause < end && strcmp(cause->pattern.text, pattern.text) != 0)
        cause++;
    if (cause == digest->causes + MAX_CAUSES)
        return true;
    if (cause == end || now_ns - cause->heard_ns > NEW_EVENT_NS)
        *cause = (struct cause){.pattern = pattern, .speaker = notice->id};
    digest->cause_count += cause == end;
    if (notice->id != cause->speaker && is_heard_first(notice->id)) {
        cause->latest = *notice;
        cause->untold++;
    }
    cause->heard_ns = now_ns;
    return notice->id == cause->speaker;
}

static void answer(void)
{
    struct sockaddr_in node;
    socklen_t size = sizeof(node);
    struct notice notice;

    if (recvfrom(digest->fd, &notice, sizeof(notice), MSG_DONTWAIT, (struct sockaddr *)&node,
                 &size) != sizeof(notice) ||
        notice.token != digest->token)
        return;
    for (char *c = notice.node_name; c < notice.node_name + sizeof(notice.node_name); c++)
        if (!isgraph((unsigned char)*c) || c + 1 == notice.node_name + sizeof(notice.node_name))
            *c = '\0';
    if (notice.testifies && is_heard_first(notice.id))
        testimonies_add(&digest->trial, &notice.testimony);
    if (!notice.testifies)
        problem_set(&notice.text, "%.*s", (int)sizeof(notice.text) - 1, notice.text.text);
    notice.speak = !notice.testifies && take(&notice);
    sendto(digest->fd, &notice, sizeof(notice), MSG_DONTWAIT, (struct sockaddr *)&node, size);
}

/* Returns whether any count is still to come. */
static bool print_counts(bool at_end)
{
    bool pending = false;

    for (struct cause *c = digest->causes; c < digest->causes + digest->cause_count; c++) {
        if (at_end ||
            clock_now() - c->heard_ns > (c->counted ? NEW_EVENT_NS / 2 : QUIET_MS * NS_PER_MS))
            print_count(c);
        pending |= c->untold;
    }
    return pending;
}

static void *serve(void *unused)
{
    for (bool pending = false;;) {
        poll(&(struct pollfd){digest->fd, POLLIN, 0}, 1, pending ? QUIET_MS / 4 : -1);
        pthread_mutex_lock(&digest->lock);
        answer();
        pending = print_counts(false);
        pthread_mutex_unlock(&digest->lock);
    }
    return unused;
}

/* Slurm tells the nodes from where the launch came only once their tasks start. */
static void append_addresses(char *value)
{
    struct ifaddrs *all = NULL;
    int count = 0;

    getifaddrs(&all);
    for (const struct ifaddrs *each = all; each && count < NOTICES_ADDRESSES;
         each = each->ifa_next) {
        if (!each->ifa_addr || each->ifa_addr->sa_family != AF_INET ||
            (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING)
            continue;
        inet_ntop(AF_INET, &((struct sockaddr_in *)each->ifa_addr)->sin_addr,
                  stpcpy(strchr(value, '\0'), ","), INET_ADDRSTRLEN);
        count++;
    }
    freeifaddrs(all);
}

static void start(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof(address);

    if (digest || !(digest = calloc(1, sizeof(*digest))))
        return;
    pthread_mutex_init(&digest->lock, NULL);
    digest->fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (bind(digest->fd, (struct sockaddr *)&address, size) < 0 ||
        getsockname(digest->fd, (struct sockaddr *)&address, &size) < 0 ||
        getrandom(&digest->token, sizeof(digest->token), 0) < 0 || thread_start(serve, NULL))
        return;
    snprintf(digest->variable, sizeof(digest->variable), "%" PRIx64 ",%u", digest->token,
             ntohs(address.sin_port));
    append_addresses(digest->variable);
}

static void offer(void)
{
    start();
    if (digest && *digest->variable)
        setenv(NOTICES_VARIABLE, digest->variable, 1);
}

/*
 * A heterogeneous step cannot wait for digest_start(), which Slurm calls for one component only. It
 * would tell that one's size, and give the variable to no other.
 */
void digest_add_component(void)
{
    static unsigned components;

    if (++components > 1 && submit_may_get_class())
        offer();
    if (components > 1 && submit_may_get_trial())
        trial_offer_origin(NULL);
}

void digest_start(spank_t spank)
{
    uint32_t nodes = 0;

    spank_get_item(spank, S_JOB_NNODES, &nodes);
    bool may_get_trial = (nodes > 1 || launcher_runs_in(spank)) && submit_may_get_trial();
    if (may_get_trial)
        trial_offer_origin(spank);
    if (nodes > FEW_NODES ? submit_may_get_class() : nodes > 1 && may_get_trial)
        offer();
}

void digest_end(void)
{
    if (!digest)
        return;
    pthread_mutex_lock(&digest->lock);
    print_counts(true);
    if (digest->trial.count)
        testimonies_tell(&digest->trial);
    pthread_mutex_unlock(&digest->lock);
}
