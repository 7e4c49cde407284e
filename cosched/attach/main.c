/*
 * cosched-attach: attaches the observer, which stays for as long as this process does. It sends the
 * maps to its parent, the clerk or `cosched doctor`, and sleeps until it is killed. For a trial
 * it stays able to let the observer rest, as each byte from the clerk says.
 */
#include "cosched/linux/clock.h"
#include "cosched/linux/process.h"
#include "cosched/observer/loader.h"
#include "cosched/observer/rest.h"
#include "cosched/orders/orders.h"

#include <linux/capability.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define ABOVE_THE_LINKS 256

static void *map(int fd, size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* Returns only if it fails. The clerk then hears of our end, and the daemon orders another. */
static void follow_rests(struct attachment *attachment, const int *maps, int clerk_fd)
{
    struct observed_node *node = map(maps[NEWS_FD_NODE], sizeof(*node));
    struct observed_task *tasks = map(maps[NEWS_FD_TASKS], OBSERVER_TASKS * sizeof(*tasks));
    bool rests;

    while (node != MAP_FAILED && tasks != MAP_FAILED && recv(clerk_fd, &rests, 1, 0) == 1) {
        if (rests) {
            __atomic_store_n(&node->rests, true, __ATOMIC_SEQ_CST);
            loader_rest(attachment, rest_keeps);
            continue;
        }
        rest_forget_states(node, tasks, clock_now());
        if (!loader_resume(attachment))
            return;
        __atomic_store_n(&node->rests, false, __ATOMIC_SEQ_CST);
    }
}

static _Noreturn void hold(struct attachment *attachment, struct news *news, bool may_rest)
{
    int maps[NEWS_MAX_FDS] = {
        [NEWS_FD_NODE] = loader_map(attachment, "node"),
        [NEWS_FD_TASKS] = loader_map(attachment, "tasks"),
        [NEWS_FD_EVENTS] = loader_map(attachment, "events"),
        [NEWS_FD_STALLS] = loader_map(attachment, "stalls"),
    };

    /*
     * The kernel takes its time over a dead process's links, and closes descriptors from the last
     * to the first. So the clerk hears of our death before the observer begins to go blind.
     */
    int clerk_fd = dup2(HELPER_FD_PEER, ABOVE_THE_LINKS);
    if (clerk_fd < 0 || close(HELPER_FD_PEER) < 0 ||
        !process_keep_capabilities(may_rest ? 1U << CAP_SYS_ADMIN : 0))
        _exit(1);
    news_send(clerk_fd, news, maps, NEWS_MAX_FDS);
    malloc_trim(0); /* libbpf has read the kernel's BTF */
    if (may_rest) {
        follow_rests(attachment, maps, clerk_fd);
        _exit(1);
    }
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    static struct news news = {.kind = NEWS_OBSERVER};
    bool may_rest = argc == 3;

    helper_begin(PROCESS_ATTACH, argc, argv, may_rest);
    struct attachment *attachment = loader_attach(&scheduler_image, &news.observer.failure);
    if (attachment)
        hold(attachment, &news, may_rest);
    news_send(HELPER_FD_PEER, &news, NULL, 0);
    return 1;
}
