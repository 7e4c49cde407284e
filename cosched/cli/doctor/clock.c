/* The clock, as the daemon itself sees it. */
#include "clocksync/clocksync.h"
#include "cosched/cli/doctor/doctor.h"
#include "cosched/cli/survey.h"

#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

static void check_interface(struct exam *exam, const char *name)
{
    struct if_nameindex *all = if_nameindex();
    struct problem serving = {""};

    for (const struct if_nameindex *each = all; each && each->if_index; each++) {
        enum clocksync_stamps stamps = clocksync_stamps_of(each->if_name);
        if (stamps && strcmp(each->if_name, "lo") != 0)
            problem_set(&serving, "%s%s%s (%s)", serving.text, *serving.text ? ", " : "",
                        each->if_name,
                        stamps == CLOCKSYNC_SOFTWARE_STAMPS ? "software" : "hardware");
    }
    if (all)
        if_freenameindex(all);
    if (!clocksync_stamps_of(name))
        exam_find(
            exam, FAULT, "clock", "Correct PtpInterface, or use chrony.", "%s %s; %s would serve",
            if_nametoindex(name) ? "there are no time stamps on" : "there is no network interface",
            name, *serving.text ? serving.text : "none");
}

static bool check_sources(struct exam *exam)
{
    const struct node_policy *policy = &exam->policy->node;
    size_t before = json_array_size(exam->findings);
    char *ptp4l = exam_find_program("ptp4l");
    bool ptp = !strcmp(policy->clock_source, "auto") || !strcmp(policy->clock_source, "ptp");

    if (ptp && *policy->ptp_interface)
        check_interface(exam, policy->ptp_interface);
    if (ptp && *policy->ptp_interface && !ptp4l)
        exam_find(exam, FAULT, "clock", "Install linuxptp, without its service.",
                  "PtpInterface needs ptp4l, which is not found");
    if (ptp && *policy->ptp_socket && geteuid() == 0 && access(policy->ptp_socket, F_OK) < 0)
        exam_find(exam, FAULT, "clock", "Start the site's ptp4l, or correct PtpSocket.", "%s: %m",
                  policy->ptp_socket);
    free(ptp4l);
    return json_array_size(exam->findings) == before;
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
    else if (*node->weakness)
        exam_find(exam, WARNING, "clock", "Mend that, or raise MaxClockError.",
                  "the clock will pass MaxClockError between polls: %s", node->weakness);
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
        selinux_start_as_slurmd();
    bool started = geteuid() != 0 || exam->quick || survey_wake_daemon(exam->policy_path);
    bool answered = exam->quick ? survey_take(&survey, 0) : survey_take_settled(&survey);
    bool is_other = !answered && errno == EPROTONOSUPPORT;
    if (is_other) {
        exam_find(exam, FAULT, "daemon", SURVEY_OTHER_RELEASE_REMEDY, SURVEY_OTHER_RELEASE);
    } else if (!answered) {
        survey_explain_silence(&problem);
        exam_find(exam, FAULT, "daemon", "Run coschedd --stop; steps start another.", "%s",
                  problem.text);
    }
    if (!started && !is_other)
        exam_find(exam, FAULT, "daemon", "Run coschedd --foreground to see why.",
                  "coschedd does not start, or does not take the policy");
    survey_end(&survey);
    problem_set(&exam->untraced, "%s", survey.node.untraced);
    bool is_unmeasured = !*survey.node.source || (exam->quick && survey.node.settling);
    if (answered && is_unmeasured && *survey.clock_failure.text)
        exam_find(exam, FAULT, "clock",
                  "Mend the time source, and run cosched doctor as root to measure it again.",
                  "the last measurement has failed: %s", survey.clock_failure.text);
    if (answered)
        check_rungs(exam, survey.node.guard_pid);
    if (answered)
        check_selinux(exam, survey.node.daemon_pid,
                      !survey.node.synchronized && (!is_unmeasured || *survey.clock_failure.text));
    if (!answered || (is_unmeasured && (exam->quick || *survey.clock_failure.text)))
        return;
    exam->offset_ns = survey.node.offset_ns;
    if (*survey.node.unshrunk)
        exam_find(exam, WARNING, "kernel-guard", "Mend that, or write KernelGuard=avoid.",
                  "the kernel's reserve is not shrunk: %s", survey.node.unshrunk);
    judge(exam, &survey.node);
}
