/*
 * poller serve|poll|tell unix|udp [ROUNDS MILLISECONDS]: a daemon that works 0.2 ms for each
 * message, and its clients. They compute between messages, and one polls for each answer.
 */
#include "timed.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int serve(int fd)
{
    struct sockaddr_storage client;
    char wants_answer;

    for (socklen_t size = sizeof(client);
         recvfrom(fd, &wants_answer, 1, 0, (struct sockaddr *)&client, &size) == 1;
         size = sizeof(client)) {
        work(200e-6);
        if (wants_answer)
            sendto(fd, "", 1, 0, (struct sockaddr *)&client, size);
    }
    return 1;
}

static int ask(int fd, char polls, long rounds, double pause_s)
{
    double start_s = now_s();
    char answer;

    alarm(DEADLINE_S);
    for (; rounds > 0; rounds--) {
        for (double end_s = now_s() + pause_s; now_s() < end_s;)
            continue;
        double since_s = now_s();
        send(fd, &polls, 1, MSG_DONTWAIT);
        while (polls && recv(fd, &answer, 1, MSG_DONTWAIT) != 1)
            continue;
        note_stall(since_s);
    }
    report(start_s);
    return 0;
}

int main(int argc, char **argv)
{
    struct sockaddr_un local = {AF_UNIX, "\0poller"};
    struct sockaddr_in looped = {AF_INET, htons(7777), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    bool udp = argc > 2 && !strcmp(argv[2], "udp");
    struct sockaddr *address = udp ? (struct sockaddr *)&looped : (struct sockaddr *)&local;
    socklen_t size = udp ? sizeof(looped) : sizeof(local);
    int fd = socket(address->sa_family, SOCK_DGRAM, 0);

    if (argc == 3)
        return bind(fd, address, size) < 0 || serve(fd);
    /* The kernel makes up an address for the answers. */
    if (argc != 5 || (!udp && bind(fd, address, sizeof(sa_family_t)) < 0) ||
        connect(fd, address, size) < 0)
        return 2;
    return ask(fd, (char)!strcmp(argv[1], "poll"), strtol(argv[3], NULL, 10),
               strtod(argv[4], NULL) / 1e3);
}
