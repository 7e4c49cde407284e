#include "cosched/observer/loader.h"

#include "cosched/linux/procfs.h"
#include "cosched/observer/obstacle.h"
#include "cosched/observer/tracefs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_LINKS 64
#define STACK_BYTES (256UL * 1024)

struct attachment {
    struct bpf_object *object;
    size_t link_count;
    struct link {
        int fd; /* -1 while it rests */
        int program_fd;
        int event_id;  /* of a classic tracepoint, or else -1 */
        char name[64]; /* of the tracepoint */
    } links[MAX_LINKS];
};

/* libbpf passes no context to its printer. */
static struct obstacle obstacle;

__attribute__((format(printf, 2, 0))) static int hear_libbpf(enum libbpf_print_level level,
                                                             const char *format, va_list arguments)
{
    char *message;

    if (level == LIBBPF_WARN && vasprintf(&message, format, arguments) >= 0) {
        obstacle_hear(&obstacle, message);
        free(message);
    }
    return 0;
}

/*
 * libbpf would look for tracefs only where it is mounted. The program runs on every CPU, also while
 * the event is disabled, and so the event itself costs nothing.
 */
static int attach_classic(int program_fd, int id)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_TRACEPOINT, .size = sizeof(event), .config = id, .disabled = 1};
    int fd =
        (int)syscall(SYS_perf_event_open, &event, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) == 0)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

static bool attach(struct link *link)
{
    link->fd = link->event_id < 0 ? bpf_raw_tracepoint_open(link->name, link->program_fd)
                                  : attach_classic(link->program_fd, link->event_id);
    return link->fd >= 0;
}

static bool add_link(struct attachment *attachment, int program_fd, bool is_raw,
                     const char *tracepoint, int events_fd)
{
    errno = EMFILE;
    if (attachment->link_count == MAX_LINKS)
        return false;
    struct link *link = &attachment->links[attachment->link_count];
    *link =
        (struct link){-1, program_fd, is_raw ? -1 : tracefs_event_id(events_fd, tracepoint), ""};
    snprintf(link->name, sizeof(link->name), "%s", tracepoint);
    bool is_attached = (is_raw || link->event_id >= 0) && attach(link);
    attachment->link_count += is_attached;
    return is_attached;
}

static bool attach_program(struct attachment *attachment, const struct bpf_program *program,
                           int events_fd)
{
    const char *section = bpf_program__section_name(program);
    char names[256], *rest;

    snprintf(names, sizeof(names), "%s", strchr(section, '/') + 1);
    for (char *name = strtok_r(names, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
        bool is_optional = *name == '?';
        problem_set(&obstacle.detail, "%s", name + is_optional);
        if (!add_link(attachment, bpf_program__fd(program), *section == 'r', name + is_optional,
                      events_fd) &&
            (errno != ENOENT || !is_optional))
            return false;
    }
    return true;
}

static bool attach_all(struct attachment *attachment, int events_fd)
{
    struct bpf_program *program;

    obstacle.stage = STAGE_ATTACHING;
    bpf_object__for_each_program (program, attachment->object)
        if (!attach_program(attachment, program, events_fd))
            return false;
    return true;
}

static bool load(struct attachment *attachment, const struct image *image)
{
    /* Before Linux 5.11, maps and programs count as locked memory. */
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    libbpf_set_strict_mode(LIBBPF_STRICT_CLEAN_PTRS); /* as is the rule from libbpf 1.0 on */
    libbpf_set_print(hear_libbpf);
    attachment->object = bpf_object__open_mem(image->bytes, image->size, NULL);
    if (!attachment->object)
        return false;
    struct bpf_map *map;
    bpf_object__for_each_map (map, attachment->object)
        if (!bpf_map__max_entries(map))
            bpf_map__set_max_entries(map, procfs_possible_cpus());
    return bpf_object__load(attachment->object) == 0;
}

struct attachment *loader_attach(const struct image *image, struct problem *problem)
{
    if (!obstacle_rule_out(problem))
        return NULL;
    struct attachment *attachment = calloc(1, sizeof(*attachment));
    int events_fd = -1;

    obstacle = (struct obstacle){.stage = STAGE_LOADING};
    if (attachment && load(attachment, image)) {
        obstacle = (struct obstacle){.stage = STAGE_FINDING_TRACEFS};
        events_fd = tracefs_open_events();
    }
    bool attached = events_fd >= 0 && attach_all(attachment, events_fd);
    obstacle.error = errno;
    if (events_fd >= 0)
        close(events_fd);
    if (attached)
        return attachment;
    obstacle_explain(&obstacle, problem);
    loader_detach(attachment);
    return NULL;
}

int loader_map(const struct attachment *attachment, const char *name)
{
    int fd = bpf_object__find_map_fd_by_name(attachment->object, name);

    return fd < 0 ? -1 : fd;
}

static void *detach(void *argument)
{
    struct link *link = argument;

    close(link->fd);
    link->fd = -1;
    return NULL;
}

/* The kernel waits for a grace period after each link, and these waits can overlap. */
void loader_rest(struct attachment *attachment, bool (*keeps)(const char *tracepoint))
{
    pthread_t threads[MAX_LINKS];
    pthread_attr_t small;
    size_t count = 0;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    for (struct link *link = attachment->links; link < attachment->links + attachment->link_count;
         link++) {
        if (keeps(link->name))
            continue;
        if (pthread_create(&threads[count], &small, detach, link) == 0)
            count++;
        else
            detach(link);
    }
    while (count)
        pthread_join(threads[--count], NULL);
    pthread_attr_destroy(&small);
}

bool loader_resume(struct attachment *attachment)
{
    for (size_t i = 0; i < attachment->link_count; i++)
        if (attachment->links[i].fd < 0 && !attach(&attachment->links[i]))
            return false;
    return true;
}

void loader_detach(struct attachment *attachment)
{
    if (!attachment)
        return;
    for (size_t i = 0; i < attachment->link_count; i++)
        close(attachment->links[i].fd);
    bpf_object__close(attachment->object);
    free(attachment);
}
