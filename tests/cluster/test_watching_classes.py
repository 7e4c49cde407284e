"""Who gets a class with Favored=none, what the plugin does for it, and what it does not need."""

import os
import signal

import pytest

from jobs import ON_N1, PLAIN, QUICK, level, named, notices, wait_for
from lab import wait_until

WATCH = "ClassName=watch Favored=none"
LOOK = "sh -c 'grep Seccomp_filters /proc/self/status; env | grep -e ^COSCHED -e ^LD_PRELOAD; true'"


def joins(lab, name):
    return lab.syslog("n1").count(f"joins class {name}")


def test_a_watched_task_gets_nothing_unless_it_asks_for_a_profile(lab):
    lab.policy(f"{QUICK}{WATCH}\n")
    plain = lab.run(f"{ON_N1} {LOOK}", check=True).stdout

    tried = lab.run(f"{ON_N1} --cosched=watch,strict,trial {LOOK}", check=True)
    (line,) = notices(tried.stderr)
    assert tried.stdout == plain and "class watch only watches" in line

    profiled = f"{ON_N1} --cosched=watch,strict,profile"
    seen = lab.run(f"{profiled} {LOOK}", check=True).stdout
    assert "COSCHED_PACE=yes" in seen and "LD_PRELOAD=" in seen
    inner = f"{profiled} srun --overlap --cosched=off {LOOK}"
    assert lab.run(inner, check=True).stdout == plain


@pytest.mark.parametrize(
    ("classes", "name", "count"),
    [
        (f"{QUICK.rstrip()} DefaultFor=other\n{WATCH} DefaultFor=ALL", "watch", 1),
        (f"{QUICK.rstrip()} DefaultFor=ALL", "quick", 1),
        (f"{QUICK.rstrip()} DefaultFor=ALL\n{WATCH} DefaultFor=other", "quick", 0),
    ],
    ids=["watches", "acts alone", "acts beside another"],
)
def test_the_default_for_all_without_the_prologs_file(lab, classes, name, count):
    lab.policy(classes)
    steps = "srun --cosched=off find /run/cosched -name job.* -delete; srun true"
    job = lab.run(f"salloc -Q -w n1 sh -efc '{steps}'", user="root", check=True)
    assert (job.stderr, joins(lab, name)) == ("", count)


def test_a_plain_step_outlasts_the_policys_file_system(lab):
    folder = lab.policy_path.parent
    lab.run(f"cp -a {folder} /tmp/policy; bindfs /tmp/policy {folder} -o nonempty", "n1", "root")
    server = wait_for(lab, "bindfs")
    os.kill(server.pid, signal.SIGSTOP)
    try:
        job = lab.run(f"{ON_N1} echo ran", timeout=20, check=True)
    finally:
        os.kill(server.pid, signal.SIGCONT)
        lab.run(f"umount -l {folder}; rm -r /tmp/policy", "n1", "root", check=True)
    assert (job.stdout, job.stderr, named(lab, "coschedd")) == ("ran\n", "", [])


@pytest.mark.smoke
def test_a_default_that_only_watches_says_nothing(lab):
    lab.policy(f"{QUICK}{WATCH} DefaultFor=ALL\n")
    job = lab.start(f"{ON_N1} cat")
    wait_for(lab, "cat")
    os.kill(wait_for(lab, "coschedd").pid, signal.SIGKILL)
    wait_until(lambda: "coschedd has died" in lab.logs(), "slurmd's log to tell")
    assert job.communicate(timeout=30) == ("", "")

    lab.run("coschedd --stop; chmod 777 /run/cosched", "n1", "root", check=True)
    assert lab.run(f"{ON_N1} true", check=True).stderr == ""
    assert notices(lab.run(f"{ON_N1} --cosched=watch true", check=True).stderr)


def test_a_daemon_without_real_time_priority_only_watches(lab):
    lab.policy(f"{QUICK}{WATCH}\n")
    unable = "prlimit --rtprio=0 setpriv --bounding-set=-sys_nice"
    lab.run(f"{unable} coschedd --on-demand --conf {lab.policy_path}", "n1", "root", check=True)
    ours = ("coschedd", "cosched-guard", "cosched-clerk")
    assert {level(wait_for(lab, name)) for name in ours} == {PLAIN}

    assert lab.run(f"{ON_N1} --cosched=watch,strict true", check=True).stderr == ""
    (line,) = notices(lab.run(f"{ON_N1} --cosched=quick true", check=True).stderr)
    assert "the kernel refuses real-time priority to coschedd" in line
    assert (joins(lab, "watch"), joins(lab, "quick")) == (1, 0)

    assert "fault: realtime" in lab.run("cosched doctor --quick", "n1", "root").stdout
    lab.policy(WATCH)
    lab.run("cosched doctor --quick", "n1", "root", check=True)
