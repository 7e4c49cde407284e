/* A time daemon may answer a root shell, and yet not the domain in which jobs start coschedd. */
#include "cosched/cli/doctor/doctor.h"
#include "cosched/linux/procfs.h"

#include <string.h>

static bool is_enforcing(void)
{
    char text[8];

    return procfs_read(text, sizeof(text), "/sys/fs/selinux/enforce") && *text == '1';
}

/* Such as system_u:system_r:unconfined_service_t:s0, or "". */
static struct problem context_of(pid_t pid)
{
    struct problem context = {""};

    if (pid)
        procfs_read(context.text, sizeof(context.text), "/proc/%d/attr/current", pid);
    context.text[strcspn(context.text, "\n")] = '\0';
    return context;
}

void selinux_start_as_slurmd(void)
{
    if (is_enforcing())
        procfs_write(context_of(exam_find_process("slurmd")).text, "/proc/self/attr/exec");
}

void check_selinux(struct exam *exam, pid_t daemon, bool clock_fails)
{
    if (!is_enforcing())
        return;
    struct problem ours = context_of(daemon), slurms = context_of(exam_find_process("slurmd"));
    if (clock_fails)
        exam_find(exam, FAULT, "selinux",
                  "Look for denials with ausearch -m avc, and load cosched.cil with semodule -i.",
                  "SELinux is enforcing, and may keep chronyd or ptp4l from answering coschedd");
    else if (*ours.text && *slurms.text && strcmp(ours.text, slurms.text) != 0)
        exam_find(exam, WARNING, "selinux",
                  "Run coschedd --stop, and then the doctor under srun --cosched=CLASS.",
                  "the clock was measured as %s, and SELinux may treat jobs' %s otherwise",
                  ours.text, slurms.text);
}
