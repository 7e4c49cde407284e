#include "cosched/orders/orders.h"

#include "cosched/linux/log.h"
#include "cosched/orders/counters.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union descriptors {
    struct cmsghdr header;
    char space[CMSG_SPACE(NEWS_MAX_FDS * sizeof(int))];
};

void news_send(int daemon_fd, struct news *news, const int *fds, size_t fd_count)
{
    size_t size = fd_count * sizeof(*fds);
    union descriptors control = {.space = {0}};
    struct msghdr message = {
        .msg_iov = &(struct iovec){news, sizeof(*news)}, 1, &control, size ? CMSG_SPACE(size) : 0};

    control.header = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    if (size)
        memcpy(CMSG_DATA(&control.header), fds, size);
    sendmsg(daemon_fd, &message, 0);
}

static void discard(int fds[NEWS_MAX_FDS])
{
    for (int i = 0; i < NEWS_MAX_FDS && fds[i] >= 0; i++) {
        close(fds[i]);
        fds[i] = -1;
    }
}

bool news_receive(int clerk_fd, struct news *news, int fds[NEWS_MAX_FDS])
{
    union descriptors control;
    struct msghdr message = {.msg_iov = &(struct iovec){news, sizeof(*news)},
                             1,
                             &control,
                             CMSG_LEN(NEWS_MAX_FDS * sizeof(*fds))};
    ssize_t length = recvmsg(clerk_fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

    memset(fds, -1, NEWS_MAX_FDS * sizeof(*fds));
    if (length > 0 && CMSG_FIRSTHDR(&message))
        memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
    if (length != sizeof(*news)) {
        discard(fds);
        return false;
    }
    if (news->kind == NEWS_OBSERVER && !*news->observer.failure.text && fds[NEWS_MAX_FDS - 1] < 0) {
        discard(fds);
        problem_set(
            &news->observer.failure,
            "coschedd has no descriptors left for the observer's maps, or may not use them");
    }
    return news->kind != NEWS_ADMITTED || *fds >= 0;
}

void admission_refuse(int plugin, uint32_t job_id, enum wire_blame blame, const char *cause)
{
    counters_add_refusal(blame);
    wire_send_word(plugin, WIRE_REFUSED, blame, cause);
    log_line(LOG_NOTICE, "job %u refused: %s", job_id, cause);
}
