/* Naming a task's origin, on a made-up /proc. */
#include "cosched/clerk/origin.h"
#include "cosched/linux/disclosure.h"
#include "cosched/linux/task.h"
#include "tests/unit/clock_check.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_TASKS 128
#define ALICE 1000
#define BOB 1001
#define SYSTEM "0::/system.slice/"
#define ROOTS_SESSION "0::/user.slice/user-0.slice/session-4.scope"

static struct task {
    pid_t pid, process, parent, session;
    uid_t uid, gid, login;
    int terminal, flags;
    const char *name, *cgroup;
    const char *command; /* with spaces between its arguments */
    bool is_gone, ends_when_read;
    int slow_reads;
} tasks[MOST_TASKS], *const init = &tasks[1];

static pid_t last_pid, daemon_pid;
static struct origin origin;

bool fake_read(char *text, size_t size, const char *format, ...) __asm__("__wrap_procfs_read")
    PATH_FORMAT(3);
pid_t fake_getsid(pid_t pid) __asm__("__wrap_getsid");

pid_t fake_getsid(pid_t pid)
{
    return tasks[pid].session;
}

static void render(struct task *task, const char *file, FILE *out)
{
    if (!strcmp(file, "/status")) {
        fprintf(out, "Name:\t%s\nState:\tR\nTgid:\t%d\nPPid:\t%d\nUid:\t%u\t0\nGid:\t%u\t0\n",
                task->name, task->process, task->parent, task->uid, task->gid);
    } else if (!strcmp(file, "/stat")) {
        task->slow_reads++;
        fprintf(out, "%d (%s) R %d 0 %d %d 0 %d 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n", task->pid,
                task->name, task->parent, task->session, task->terminal, task->flags);
    } else if (!strcmp(file, "/cmdline")) {
        task->slow_reads++;
        for (const char *at = task->command; *at; at++)
            fputc(*at == ' ' ? '\0' : *at, out);
    } else if (!strcmp(file, "/children")) {
        for (pid_t pid = 1; pid <= last_pid; pid++)
            if (tasks[pid].parent == task->pid)
                fprintf(out, "%d ", pid);
    } else if (!strcmp(file, "/loginuid")) {
        fprintf(out, "%u", task->login);
    } else {
        fprintf(out, "%s\n", strcmp(file, "/comm") ? task->cgroup : task->name);
    }
}

bool fake_read(char *text, size_t size, const char *format, ...)
{
    char path[512], *content;
    va_list arguments;
    size_t length;

    va_start(arguments, format);
    vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    int64_t pid = procfs_field(path, "/proc/");
    errno = ENOENT;
    if (pid < 0)
        return !strcmp(path, "/run/systemd/transient/secret.service");
    if (!pid || pid > last_pid || tasks[pid].is_gone)
        return false;

    FILE *out = open_memstream(&content, &length);
    render(&tasks[pid], strrchr(path, '/'), out);
    fclose(out);
    length = length < size ? length : size - 1;
    memcpy(text, content, length);
    text[length] = '\0';
    free(content);
    tasks[pid].is_gone = tasks[pid].ends_when_read;
    return true;
}

static void boot(const char *cgroup)
{
    *init = (struct task){1, 1, 0, 1, .login = NO_LOGIN, .name = "systemd", .cgroup = cgroup};
    last_pid = 1;
    daemon_pid = MOST_TASKS;
}

static struct task *run(const struct task *parent, const char *name, const char *command)
{
    struct task *child = &tasks[++last_pid];

    *child = *parent;
    child->pid = child->process = last_pid;
    child->parent = parent->process;
    child->name = name;
    child->command = command ? command : name;
    child->flags = child->slow_reads = 0;
    return child;
}

static struct task *forked(const struct task *parent)
{
    struct task *child = run(parent, parent->name, parent->command);

    child->flags = TASK_ONLY_FORKED;
    return child;
}

static struct task *serve(const char *name, const char *cgroup)
{
    struct task *task = run(init, name, NULL);

    task->session = task->pid;
    task->cgroup = cgroup;
    return task;
}

static struct task *as(uid_t uid, struct task *task)
{
    task->uid = task->gid = uid;
    return task;
}

static void expect(const struct task *task, enum noise_kind kind, const char *name,
                   const char *unit, const struct task *head)
{
    assert_true(origin_find(task->pid, daemon_pid, &origin));
    assert_string_equal(origin.name, name);
    assert_string_equal(origin.unit, unit);
    assert_int_equal(origin.kind, kind);
    assert_int_equal(origin.head, head ? head->pid : 0);
}

static void expect_hidden(const struct task *task)
{
    assert_true(origin_find(task->pid, daemon_pid, &origin));
    assert_string_equal(origin.name, "another user");
    assert_string_equal(origin.unit, "");
    assert_int_equal(origin.kind, NOISE_USER);
}

static const char *told(const struct task *task)
{
    return disclose_name(BOB, task->pid, task->name);
}

static void expect_hidden_in_notices_too(const struct task *task)
{
    expect_hidden(task);
    assert_string_equal(told(task), "another user");
}

TEST(kernel_threads_that_do_one_job_have_one_name)
{
    static const char *const names[][2] = {
        {"kworker/u8:1-events", "kworker"}, {"kdamond.0", "kdamond"},     {"jbd2/sda1-8", "jbd2"},
        {"scsi_eh_10", "scsi_eh"},          {"khugepaged", "khugepaged"}, {"42", "42"}};

    boot("0::/init.scope");
    struct task *kthreadd = serve("kthreadd", "0::/");
    kthreadd->parent = 0;
    expect(kthreadd, NOISE_KERNEL_THREAD, "kthreadd", "", NULL);
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
        expect(run(kthreadd, names[i][0], ""), NOISE_KERNEL_THREAD, names[i][1], "", NULL);

    struct task *worker = run(kthreadd, "kworker/u8:1", ""),
                *helper = run(worker, "modprobe", NULL);
    kthreadd->flags = worker->flags = TASK_OF_KERNEL;
    expect(helper, NOISE_PROCESS, "modprobe", "", helper);
}

TEST(the_daemon_and_its_helpers_are_cosched)
{
    boot("0::/init.scope");
    struct task *daemon = serve("coschedd", "0::/");
    daemon_pid = daemon->pid;
    expect(daemon, NOISE_COSCHED, "cosched", "", daemon);
    expect(run(run(daemon, "cosched-clerk", NULL), "ptp4l", NULL), NOISE_COSCHED, "cosched", "",
           daemon);
}

TEST(a_job_is_known_by_descent_by_session_or_by_cgroup)
{
    boot("0::/init.scope");
    struct task *stepd = serve("slurmstepd", SYSTEM "slurmstepd.scope/system");
    stepd->command = "slurmstepd:[812.0]";
    struct task *task = as(ALICE, run(stepd, "secret", NULL));
    struct task *orphan = run(init, "secret", NULL);
    orphan->session = stepd->pid;

    expect(stepd, NOISE_PROCESS, "slurmstepd", "", NULL);
    expect(forked(stepd), NOISE_JOB, "another job", "", NULL);
    expect(as(0, run(task, "slurmstepd", "slurmstepd:[5.0]")), NOISE_JOB, "another job", "", task);
    assert_int_equal(origin.job_id, 812);
    expect(orphan, NOISE_JOB, "another job", "", orphan);
    assert_int_equal(origin.job_id, 812);
    assert_string_equal(told(orphan), "another job");
    assert_string_equal(told(stepd), "slurmstepd");

    task = serve("secret", "6:freezer:/slurm/uid_0/job_9/step_0\n1:name=systemd:/a.service");
    expect(task, NOISE_JOB, "another job", "", task);
    assert_int_equal(origin.job_id, 9);
}

TEST(a_user_cannot_pose_as_the_system_or_as_a_job)
{
    static const char *const names[] = {"cron", "slurmd", "slurmstepd", "kthreadd", "kworker/0"};

    boot("0::/init.scope");
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        struct task *poser = as(ALICE, serve(names[i], SYSTEM "site.service"));
        struct task *setuid = as(0, run(poser, names[i], NULL));
        struct task *script = run(setuid, "python3", "python3 secret.py");
        expect_hidden_in_notices_too(poser);
        expect_hidden_in_notices_too(setuid);
        expect_hidden_in_notices_too(script);
        assert_int_equal(origin.head, poser->pid);
        assert_int_equal(poser->slow_reads + setuid->slow_reads + script->slow_reads, 0);
    }
    expect_hidden(serve("a", "0::/user.slice/user-1000.slice/user@1000.service/job_9/step_0"));
}

TEST(an_orphan_that_has_become_root_is_hidden_by_any_trace_of_its_user)
{
    boot("0::/init.scope");
    struct task *shell = as(ALICE, serve("bash", "0::/"));
    struct task *task = serve("secret", "0::/");

    expect(task, NOISE_PROCESS, "secret", "", task);
    task->session = shell->pid;
    expect_hidden_in_notices_too(task);
    (task = serve("secret", "0::/"))->gid = ALICE;
    expect_hidden_in_notices_too(task);
    (task = serve("secret", SYSTEM "cron.service"))->login = ALICE;
    expect_hidden_in_notices_too(task);
    expect_hidden(serve("secret", "0::/user.slice/user-1000.slice/session-2.scope"));
    expect_hidden(serve("secret", "1:name=systemd:/user.slice/user-1000.slice/a.service\n0::/"));
}

TEST(a_unit_that_was_named_on_request_is_hidden)
{
    boot("0::/init.scope");
    expect_hidden(serve("sleep", SYSTEM "secret.service"));
    expect_hidden(serve("sleep", "0::/machine.slice/secret.scope/container"));
}

TEST(roots_login_is_hidden_but_a_command_by_ssh_is_named)
{
    boot("0::/init.scope");
    struct task *sshd = serve("sshd", SYSTEM "ssh.service");
    struct task *session = run(sshd, "sshd-session", NULL);
    session->login = 0;
    session->cgroup = ROOTS_SESSION;
    struct task *wrapper = run(session, "bash", "bash -c poll");
    struct task *command = run(wrapper, "poll", NULL);
    struct task *shell = run(session, "bash", "-bash");
    shell->terminal = 34816;
    struct task *detached = run(shell, "secret", NULL);
    detached->terminal = 0;

    expect(sshd, NOISE_SERVICE, "ssh.service", "ssh.service", NULL);
    expect(session, NOISE_PROCESS, "sshd", "", NULL);
    expect(command, NOISE_SCRIPT, "poll", "", command);
    expect_hidden_in_notices_too(shell);
    expect_hidden_in_notices_too(detached);
    detached->parent = 1;
    expect_hidden_in_notices_too(detached);
    detached->cgroup = "0::/";
    expect_hidden_in_notices_too(detached);
    assert_string_equal(told(sshd), "sshd");
}

TEST(a_cron_job_is_named_by_its_script_unless_it_is_a_users)
{
    boot("0::/init.scope");
    struct task *cron = serve("cron", SYSTEM "cron.service"), *fork = forked(cron);
    fork->login = 0;
    struct task *wrapper = run(fork, "sh", "/bin/sh -c run-parts");
    struct task *parts = run(run(wrapper, "timeout", NULL), "run-parts", NULL);
    struct task *script = run(parts, "rotate-all-the-", "/bin/sh /etc/rotate-all-the-logs x");
    struct task *program = run(forked(script), "gzip", NULL);

    for (const struct task *task = cron; task <= parts; task++)
        expect(task, NOISE_SERVICE, "cron.service", "cron.service", NULL);
    expect(program, NOISE_SCRIPT, "rotate-all-the-logs", "cron.service", script);
    assert_string_equal(told(program), "gzip");
    program->cgroup = ROOTS_SESSION;
    expect(program, NOISE_SCRIPT, "rotate-all-the-logs", "", script);

    (fork = forked(cron))->login = ALICE;
    expect(fork, NOISE_USER, "another user", "", NULL);
    expect_hidden_in_notices_too(as(ALICE, run(fork, "secret", NULL)));
}

TEST(an_interpreter_is_named_by_its_script)
{
    static const char *const cases[][3] = {
        {"python3", "python3 /x/check.py -c", "check.py"},
        {"python3.11", "/usr/bin/python3.11 -Es -W ignore -Xutf8 check.py", "check.py"},
        {"platform-python", "/usr/libexec/platform-python -m check", "check"},
        {"python3", "python3 -c print(1)", "python3"},
        {"python3", "python3 - secret", "python3"},
        {"bash", "bash --norc -euo pipefail /x/nhc", "nhc"},
        {"perl", "perl -w -I /lib /x/check.pl", "check.pl"},
        {"perl", "perl -ne print", "perl"},
        {"check.py", "/usr/bin/python3 /x/check.py", "check.py"},
        {"sh", "sh /x/a\033b", "a?b"},
        {"sh", "sh 0123456789012345678901234567890123456789012345678901234567890123456789",
         "012345678901234567890123456789012345678901234567890123456789012"}};

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        boot("0::/");
        struct task *script = run(serve("slurmd", "0::/"), cases[i][0], cases[i][1]);
        expect(run(script, "ps", NULL), NOISE_SCRIPT, cases[i][2], "", script);
        script->parent = 0;
        expect(run(script, "ls", NULL), NOISE_PROCESS, cases[i][2], "", script);
    }
}

TEST(what_has_yet_to_run_its_program_heads_nothing)
{
    boot("0::/init.scope");
    struct task *slurmd = serve("slurmd", "0::/"), *fork = forked(slurmd);
    fork->name = "worker[1]";

    expect(fork, NOISE_PROCESS, "slurmd", "", NULL);
    expect(run(slurmd, "slurmd-wlm", NULL), NOISE_PROCESS, "slurmd", "", NULL);
    expect(run(slurmd, "python3", ""), NOISE_PROCESS, "slurmd", "", NULL);
    expect(init, NOISE_PROCESS, "systemd", "", NULL);
    expect(run(init, "9", NULL), NOISE_PROCESS, "systemd", "", NULL);
    struct task *executor = serve("16", SYSTEM "a.service");
    expect(executor, NOISE_SERVICE, "a.service", "a.service", NULL);
    expect(forked(executor), NOISE_SERVICE, "a.service", "a.service", NULL);
    expect(serve("(check)", SYSTEM "a.service"), NOISE_SERVICE, "a.service", "a.service", NULL);
}

TEST(what_keeps_a_starter_heads_nothing)
{
    boot("0::/");
    struct task *supervisor = serve("supervisord", "0::/");
    struct task *program = run(supervisor, "collectd", NULL);

    expect(program, NOISE_PROCESS, "supervisord", "", supervisor);
    run(supervisor, "slurmd", NULL);
    expect(program, NOISE_PROCESS, "supervisord", "", NULL);
}

TEST(a_service_is_named_by_its_unit)
{
    static const char *const cases[][2] = {
        {SYSTEM "nodecheck.service/worker.service", "nodecheck.service"},
        {"4:cpu:/\n1:name=systemd:/system.slice/nodecheck.service\n0::/", "nodecheck.service"},
        {SYSTEM "system-agent.slice/agent@3-10.0.0.1:6556.service", "agent@.service"},
        {SYSTEM "system-ptp4l.slice/ptp4l@eth0.service", "ptp4l@eth0.service"}};

    boot("0::/init.scope");
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        struct task *first = as(110, serve("python3", cases[i][0]));
        first->gid = 65534;
        struct task *thread = run(run(first, "ps", NULL), "pool", NULL);
        thread->process = thread->parent;
        thread->parent = first->pid;
        expect(thread, NOISE_SERVICE, cases[i][1], cases[i][1], first);
    }
}

TEST(a_unit_a_login_or_a_terminal_that_init_shares_counts_as_none)
{
    static const char *const cgroups[] = {SYSTEM "runner.service", ROOTS_SESSION,
                                          "0::/user.slice/user-1000.slice/session-1.scope"};

    for (size_t i = 0; i < sizeof(cgroups) / sizeof(*cgroups); i++) {
        boot(cgroups[i]);
        init->login = ALICE;
        init->terminal = 34816;
        struct task *task = run(init, "collectd", NULL);
        expect(task, NOISE_PROCESS, "collectd", "", task);
        assert_string_equal(told(task), "collectd");
    }
    boot(SYSTEM "docker-1.scope/init.scope");
    struct task *task = serve("a", SYSTEM "docker-1.scope/system.slice/a.service");
    expect(task, NOISE_SERVICE, "a.service", "a.service", task);
}

TEST(a_task_with_too_many_ancestors_is_hidden)
{
    boot("0::/");
    struct task *task = as(0, run(as(ALICE, serve("bash", "0::/")), "secret", NULL));

    task->session = 0;
    for (int i = 0; i < LINEAGE_DEPTH; i++)
        task = run(task, "secret", NULL);
    expect_hidden_in_notices_too(task);
}

TEST(a_task_that_goes_or_loses_an_ancestor_meanwhile_has_no_origin)
{
    boot("0::/");
    struct task *task = serve("secret", ROOTS_SESSION), *child = run(task, "secret", NULL);

    task->ends_when_read = true;
    assert_false(origin_find(task->pid, daemon_pid, &origin));
    assert_false(origin_find(child->pid, daemon_pid, &origin));
    assert_string_equal(told(child), "another process");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernel_threads_that_do_one_job_have_one_name),
        cmocka_unit_test(the_daemon_and_its_helpers_are_cosched),
        cmocka_unit_test(a_job_is_known_by_descent_by_session_or_by_cgroup),
        cmocka_unit_test(a_user_cannot_pose_as_the_system_or_as_a_job),
        cmocka_unit_test(an_orphan_that_has_become_root_is_hidden_by_any_trace_of_its_user),
        cmocka_unit_test(a_unit_that_was_named_on_request_is_hidden),
        cmocka_unit_test(roots_login_is_hidden_but_a_command_by_ssh_is_named),
        cmocka_unit_test(a_cron_job_is_named_by_its_script_unless_it_is_a_users),
        cmocka_unit_test(an_interpreter_is_named_by_its_script),
        cmocka_unit_test(what_has_yet_to_run_its_program_heads_nothing),
        cmocka_unit_test(what_keeps_a_starter_heads_nothing),
        cmocka_unit_test(a_service_is_named_by_its_unit),
        cmocka_unit_test(a_unit_a_login_or_a_terminal_that_init_shares_counts_as_none),
        cmocka_unit_test(a_task_with_too_many_ancestors_is_hidden),
        cmocka_unit_test(a_task_that_goes_or_loses_an_ancestor_meanwhile_has_no_origin),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
