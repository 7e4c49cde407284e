/* The clock, as the daemon itself sees it. */
#include "cosched/cli/doctor/doctor.h"
#include "cosched/cli/survey.h"
#include "cosched/wire/wire.h"

#include <net/if.h>
#include <string.h>
#include <unistd.h>

#define POLL_US 100000
#define POLLS_FOR_A_DAEMON 20
#define POLLS_FOR_PTP4L 90
#define VERDICT_MS 6000

static bool check_sources(struct exam *exam)
{
    const struct node_policy *policy = &exam->policy->node;
    size_t before = json_array_size(exam->findings);
    char *ptp4l = exam_find_program("ptp4l");
    bool ptp = !strcmp(policy->clock_source, "auto") || !strcmp(policy->clock_source, "ptp");

    if (ptp && *policy->ptp_interface && !if_nametoindex(policy->ptp_interface))
        exam_find(exam, FAULT, "clock", "Correct PtpInterface; ip link lists them.",
                  "there is no network interface %s", policy->ptp_interface);
    if (ptp && *policy->ptp_interface && !ptp4l)
        exam_find(exam, FAULT, "clock", "Install linuxptp, without its service.",
                  "PtpInterface needs ptp4l, which is not found");
    if (ptp && *policy->ptp_socket && geteuid() == 0 && access(policy->ptp_socket, F_OK) < 0)
        exam_find(exam, FAULT, "clock", "Start the site's ptp4l, or correct PtpSocket.", "%s: %m",
                  policy->ptp_socket);
    free(ptp4l);
    return json_array_size(exam->findings) == before;
}

/* Has a daemon follow the policy's clock for a while, as the first step would. */
static void wake_daemon(struct exam *exam)
{
    static struct wire_join request = {.flags = WIRE_CLOCK_ONLY};
    char *path = realpath(exam->policy_path, NULL);
    struct wire_word verdict;
    int fd = wire_connect(WIRE_CONTROL_SOCKET, VERDICT_MS);

    if (fd < 0)
        daemon_start();
    for (int i = 0; fd < 0 && i < POLLS_FOR_A_DAEMON; i++) {
        usleep(POLL_US);
        fd = wire_connect(WIRE_CONTROL_SOCKET, VERDICT_MS);
    }
    request.header = wire_header(WIRE_JOIN);
    snprintf(request.policy_path, sizeof(request.policy_path), "%s", path ? path : "");
    free(path);
    if (fd < 0 ||
        wire_call(fd, &request, sizeof(request), WIRE_ADMITTED, &verdict, sizeof(verdict)))
        exam_find(exam, FAULT, "daemon", "Run coschedd --foreground to see why.",
                  "coschedd does not start, or does not take the policy");
    if (fd >= 0)
        close(fd);
}

static void judge(struct exam *exam, const struct wire_node *node)
{
    if (!*node->source) {
        exam_find(exam, ADVICE, "clock",
                  "Run the doctor as root, or under srun --cosched=CLASS,detached.",
                  "the clock was not measured");
        return;
    }
    exam->clock = json_pack("{so so so}", "source", json_text(node->source), "reference",
                            json_text(node->reference), "error_ns",
                            node->error_ns == INT64_MAX || !strcmp(node->source, "none")
                                ? json_null()
                                : json_integer(node->error_ns));
    if (!node->synchronized)
        exam_find(exam, FAULT, "clock", "Mend the time source; clocks.md in the manual tells how.",
                  "%s", node->trouble);
    else if (!strcmp(node->source, "none"))
        exam_find(exam, ADVICE, "clock", "Write ClockSource=auto.",
                  "ClockSource=none trusts the system clock unchecked");
}

void check_clock(struct exam *exam)
{
    struct problem problem;
    struct survey survey;

    if (!check_sources(exam) || !exam->policy->node.enabled)
        return;
    if (geteuid() == 0 && !exam->quick)
        wake_daemon(exam);
    for (int polls = exam->quick ? POLLS_FOR_PTP4L : 0;; polls++) {
        bool answered = survey_take(&survey, 0);
        if (!answered) {
            survey_explain_silence(&problem);
            exam_find(exam, FAULT, "daemon", "Run coschedd --stop; steps start another.", "%s",
                      problem.text);
        }
        survey_end(&survey);
        if (!answered || (exam->quick && survey.node.settling))
            return;
        if (!survey.node.settling || polls >= POLLS_FOR_PTP4L)
            break;
        usleep(POLL_US);
    }
    judge(exam, &survey.node);
}
