"""A class loads nothing into a task, and its scheduling calls succeed all the same."""

import os
import platform
import re
import resource
import shutil
from pathlib import Path

import pytest

from apps import CC, shell
from jobs import (
    ON_N1,
    OURS,
    QUICK,
    finish,
    kill_all_three,
    levels_over,
    notices,
    wait_flipping,
    wait_for,
)
from lab import BINDING_NODE

LAYOUT = BINDING_NODE
POLICY = QUICK + (
    "ClassName=DEFAULT Window=fixed\n"
    "ClassName=nicely Favored=nice:-10 Unfavored=nice:19 Period=100ms Duty=50\n"
    "ClassName=meekly Favored=nice:0 Unfavored=nice:10 Period=100ms Duty=50\n"
    "ClassName=flicker Period=20ms Duty=50\n"
    "ClassName=even Favored=nice:0 Duty=100 Balance=adaptive\n"
    "ClassName=pinned Favored=nice:0 Duty=100 Pin=yes\n"
    "ClassName=closed AllowUsers=bob\n"
    "ClassName=whole Exclusive=yes\n"
)


@pytest.fixture(autouse=True)
def policy(lab):
    lab.policy(POLICY)


@pytest.mark.smoke
@pytest.mark.parametrize("option", ["flicker", "off", "nicely", "meekly", "flicker,preload=no"])
def test_a_threads_own_scheduling_calls_succeed_and_gain_nothing(lab, option):
    job = lab.run(f"{ON_N1} --cosched={option} own-calls 0.8", check=True)

    assert (job.stdout, notices(job.stderr)) == ("done\n", [])


@pytest.mark.parametrize("compiler", ["cc -static", "musl-gcc -static"])
def test_so_do_those_of_a_static_program(lab, compiler):
    source = "-D_GNU_SOURCE -pthread $apps/../programs/own-calls.c"
    shell(f"{compiler} {source} -o calls", lab.prefix, lab.shared)

    assert lab.run(f"{ON_N1} --cosched=flicker ./calls 0.3", check=True).stdout == "done\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86")
def test_so_do_those_of_a_32_bit_program(lab):
    build = "cc -m32 -O2 -static -nostdlib -fno-stack-protector -Wl,-estart $apps/narrow_calls.c"
    shell(f"{build} -o narrow", lab.prefix, lab.shared)

    for option in ("off", "flicker", "nicely"):
        job = lab.run(f"{ON_N1} --cosched={option} ./narrow")
        assert (job.returncode, job.stderr) == (0, "")


def test_a_policy_that_was_read_in_the_middle_of_a_flip_can_be_written_back(lab):
    job = lab.run(f"{ON_N1} --cosched=flicker own-policy 2", check=True)

    realtime, refused = map(int, job.stdout.split())
    assert realtime and not refused


def test_those_calls_neither_hang_nor_fail_when_all_our_processes_die(lab):
    job = lab.start(f"{ON_N1} --cosched=quick own-calls 3")
    wait_flipping(wait_for(lab, "own-calls"))
    assert all(wait_for(lab, name) for name in OURS)
    kill_all_three(lab)

    assert job.communicate(timeout=20)[0] == "done\n"


def test_a_thread_keeps_its_own_nice_value_goes_on_flipping_and_gains_no_limit(lab):
    program = "sleep 0.3; exec chrt -f 30 nice -n 5 tail -f /dev/null"
    job = lab.start(f"{ON_N1} --cosched=quick sh -c '{program}'")
    task = wait_for(lab, "tail")
    wait_flipping(task)
    limits = (Path(f"/proc/{task.pid}/limits")).read_text()

    assert max(priority for _, priority, _ in levels_over(task, 0.3)) <= 11
    assert re.findall(r"Max (?:nice|realtime) priority +(\d+) +(\d+)", limits) == [("0", "0")] * 2
    lab.run("cosched off", "n1", "root", check=True)
    assert levels_over(task, 0.3) == {(os.SCHED_OTHER, 0, 5)}
    finish(lab, job)


@pytest.mark.parametrize("wrapper", ["env -i", "", "env LD_PRELOAD=libm.so.6", "unshare -Urpf"])
def test_zeromq_does_not_abort(lab, wrapper):
    shell(f"{CC} $apps/zmq_contexts.c -o contexts -lzmq", lab.prefix, lab.shared)

    assert lab.run(f"{ON_N1} --cosched=flicker {wrapper} ./contexts 40").returncode == 0


@pytest.mark.smoke
def test_a_task_has_the_libraries_and_the_environment_of_a_plain_one(lab):
    show = "sh -c 'env; awk \"{print \\$6}\" /proc/self/maps'"

    def seen(option):
        lines = lab.run(f"env -u LD_PRELOAD {ON_N1} --cosched={option} {show}", check=True).stdout
        return {line for line in lines.splitlines() if not re.match("_?(SLURM|SRUN)", line)}

    assert seen("quick") == seen("off")


@pytest.mark.parametrize("compiler", ["musl-gcc", "cc -fsanitize=address", "cc -static"])
def test_programs_of_other_runtimes_start_in_silence(lab, compiler):
    (lab.shared / "hello.c").write_text(
        'const char *__asan_default_options(void) { return "detect_leaks=0"; }\n'
        'int puts(const char *); int main() { puts("ran"); }'
    )
    shell(f"{compiler} hello.c -o hello", lab.prefix, lab.shared)

    for option in ("quick", "quick,io=auto", "even"):
        job = lab.run(f"env -u LD_PRELOAD {ON_N1} --cosched={option} ./hello")
        assert (job.returncode, job.stdout, job.stderr) == (0, "ran\n", "")


def test_setuid_programs_and_a_programs_own_filter_keep_working(lab):
    program = Path(shutil.copy(shutil.which("id"), lab.shared / "id"))
    os.chown(program, int(lab.run("id -u bob", check=True).stdout), -1)
    program.chmod(0o4755)

    job = lab.run(f"{ON_N1} --cosched=flicker sh -c './id -un; own-filter'", check=True)

    assert job.stdout.splitlines() == ["bob", "uname forbidden", "policy 0"]


def test_only_an_admitted_step_whose_class_needs_it_gets_a_filter(lab):
    def filters(option):
        job = lab.run(f"{ON_N1} --cosched={option} grep Seccomp_filters /proc/self/status")
        return int(job.stdout.split()[-1])

    plain = filters("off")
    options = ["quick", "nicely", "pinned", "closed", "whole", "unknown"]

    assert [filters(option) - plain for option in options] == [1, 1, 0, 0, 0, 0]


def test_no_daemon_starts_under_a_steps_filter_where_it_would_have_no_priority(lab):
    script = "coschedd --stop; timeout 5 coschedd"
    job = lab.run(f"{ON_N1} --cosched=quick sh -c '{script}'", user="root")

    assert job.returncode == 1 and "start it from outside any job" in job.stderr


def test_a_realtime_limit_that_a_busy_process_sets_does_not_kill_it(lab):
    program = """if True:
        import os, resource, time
        while time.process_time() < 0.6 or os.sched_getparam(0).sched_priority != 10:
            pass
        resource.setrlimit(resource.RLIMIT_RTTIME, (20000, 20000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        while time.process_time() < 1.6:
            pass
        print(resource.getrlimit(resource.RLIMIT_RTTIME), resource.getrlimit(resource.RLIMIT_CORE))
    """
    job = lab.run(f"{ON_N1} --cosched=quick timeout 20 python3 -c '{program}'", check=True)

    assert (job.stdout, notices(job.stderr)) == ("(-1, -1) (0, 0)\n", [])


def test_a_task_can_raise_a_realtime_limit_that_it_has_inherited(lab):
    slurmd = wait_for(lab, "slurmd").pid
    before = resource.prlimit(slurmd, resource.RLIMIT_RTTIME, (10**6, resource.RLIM_INFINITY))
    try:
        script = "ulimit -R; ulimit -R unlimited; ulimit -R"
        job = lab.run(f"{ON_N1} --cosched=quick bash -c '{script}'", check=True)
    finally:
        resource.prlimit(slurmd, resource.RLIMIT_RTTIME, before)

    assert job.stdout.split() == ["1000000", "unlimited"]
