/*
 * cosched-attach: attaches the observer, which stays for as long as this process does. It sends the
 * maps to its parent, the clerk or `cosched doctor`, and sleeps until it is killed.
 */
#include "cosched/linux/process.h"
#include "cosched/observer/loader.h"
#include "cosched/orders/orders.h"

#include <malloc.h>
#include <unistd.h>

#define ABOVE_THE_LINKS 256

static _Noreturn void hold(const struct attachment *attachment, struct news *news)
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
    if (clerk_fd < 0 || close(HELPER_FD_PEER) < 0 || !process_keep_capabilities(0))
        _exit(1);
    news_send(clerk_fd, news, maps, NEWS_MAX_FDS);
    malloc_trim(0); /* libbpf has read the kernel's BTF */
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    static struct news news = {.kind = NEWS_OBSERVER};

    helper_begin(PROCESS_ATTACH, argc, argv, 0);
    struct attachment *attachment = loader_attach(&scheduler_image, &news.observer.failure);
    if (attachment)
        hold(attachment, &news);
    news_send(HELPER_FD_PEER, &news, NULL, 0);
    return 1;
}
