#include "spank/notices.h"

#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

/* srun may itself get a CPU only once a second, and 2,000 questions at once overflow its socket. */
#define TRIES 8
#define PATIENCE_MS 300

void notices_prepare(struct notices *notices, spank_t spank, const char *node_name,
                     uint32_t node_index)
{
    char value[128], *rest = value;

    notices->node_index = node_index;
    snprintf(notices->last.node_name, sizeof(notices->last.node_name), "%s", node_name);
    if (spank_getenv(spank, NOTICES_VARIABLE, value, sizeof(value)) != ESPANK_SUCCESS)
        return;
    notices->last.token = strtoull(strsep(&rest, ","), NULL, 16);
    unsigned long port = rest ? strtoul(strsep(&rest, ","), NULL, 10) : 0;
    while (rest && port >= IPPORT_RESERVED && port <= UINT16_MAX &&
           notices->address_count < NOTICES_ADDRESSES) {
        struct sockaddr_in *address = &notices->srun[notices->address_count];
        *address = (struct sockaddr_in){AF_INET, .sin_port = htons((uint16_t)port)};
        notices->address_count += inet_pton(AF_INET, strsep(&rest, ","), &address->sin_addr) == 1;
    }
}

static bool may_speak(struct notices *notices)
{
    struct notice *question = &notices->last, answer = {0};
    int fd = notices->address_count && (question->testifies || !notices->went_unanswered)
                 ? socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)
                 : -1;
    int patience_ms = PATIENCE_MS + (int)(notices->node_index % 100);
    bool answered = false;

    bool can_ask = fd >= 0 && getrandom(&question->id, sizeof(question->id), 0) > 0;
    for (int tries = 0; can_ask && tries < TRIES && !answered; tries++) {
        for (size_t i = 0; i < notices->address_count; i++)
            sendto(fd, question, sizeof(*question), MSG_DONTWAIT,
                   (struct sockaddr *)&notices->srun[i], sizeof(*notices->srun));
        answered = poll(&(struct pollfd){fd, POLLIN, 0}, 1, patience_ms) > 0 &&
                   recv(fd, &answer, sizeof(answer), MSG_DONTWAIT) == sizeof(answer) &&
                   answer.token == question->token && answer.id == question->id;
    }
    if (fd >= 0)
        close(fd);
    notices->went_unanswered = !answered;
    return !answered || answer.speak;
}

void notices_tell(struct notices *notices, const char *first, const char *second, const char *third)
{
    notices->last.testifies = false;
    notices->last.text = (struct problem){""};
    problem_set(&notices->last.text, "%s%s%s", first, second, third);
    if (notices->is_silent || may_speak(notices))
        notices_tell_for_step(notices, notices->last.node_name, ": ", notices->last.text.text);
}

void notices_tell_for_step(const struct notices *notices, const char *first, const char *second,
                           const char *third)
{
    if (notices->is_silent)
        slurm_info("cosched: %s%s%s", first, second, third);
    else
        slurm_spank_log("cosched: %s%s%s", first, second, third);
}

bool notices_testify(struct notices *notices, const struct testimony *testimony)
{
    notices->last.testifies = true;
    notices->last.testimony = *testimony;
    return !may_speak(notices);
}
