"""The observer's life on a node, and what steps do without it."""

import os
import signal
from pathlib import Path

import pytest

from jobs import (
    ON_N1,
    PLAIN,
    QUICK,
    levels_over,
    named,
    notices,
    status,
    wait_flipping,
    wait_for,
)
from lab import wait_until

STEP = f"{ON_N1} --cosched=quick"
HELPER = "cosched-attach"


@pytest.fixture(autouse=True)
def quick(lab):
    lab.policy(QUICK)


def capabilities(process):
    text = Path(f"/proc/{process.pid}/status").read_text()
    return int(text.split("CapPrm:")[1].split()[0], 16)


@pytest.mark.smoke
def test_off_detaches_it_and_on_brings_it_and_the_step_back(lab):
    lab.start(f"{STEP} sleep 60")
    task = wait_for(lab, "sleep")
    wait_flipping(task)
    assert status(lab)["daemon"]["overflows"] == 0
    sys_admin, perfmon, bpf = 21, 38, 39
    assert capabilities(wait_for(lab, HELPER)) == 0
    assert not capabilities(wait_for(lab, "coschedd")) & (1 << sys_admin | 1 << perfmon | 1 << bpf)

    lab.run("cosched off", "n1", "root", check=True)
    wait_until(lambda: not named(lab, HELPER), "the observer to be detached")
    lab.run("cosched on", "n1", "root", check=True)

    wait_flipping(task)


def test_it_goes_after_the_last_step_and_before_the_daemon(lab):
    lab.run(f"{STEP} true", check=True)
    assert named(lab, HELPER)

    wait_until(lambda: not named(lab, HELPER), "the observer to be detached", timeout=20)

    assert named(lab, "coschedd")


def test_it_does_not_outlive_a_daemon_that_crashes(lab):
    lab.run(f"{STEP} true", check=True)

    os.kill(wait_for(lab, "coschedd").pid, signal.SIGKILL)

    wait_until(lambda: not named(lab, HELPER), "the observer to be detached")


def test_a_step_runs_plain_while_the_helper_is_dead(lab):
    job = lab.start(f"{STEP} sleep 60")
    task = wait_for(lab, "sleep")
    wait_flipping(task)

    os.kill(wait_for(lab, HELPER).pid, signal.SIGKILL)

    assert "the step is not favored while this lasts" in job.stderr.readline()
    assert levels_over(task, 0.3) == {PLAIN}
    wait_until(lambda: not status(lab)["steps"][0]["reason"], "another observer", timeout=20)
    wait_flipping(task)


def test_where_it_cannot_load_a_step_is_refused_with_the_cause_and_runs_plain(lab):
    unprivileged = "setpriv --bounding-set=-sys_admin,-perfmon,-bpf"
    lab.start(f"exec {unprivileged} coschedd --conf {lab.policy_path}", "n1", "root")
    wait_until(lab.path("n1", "/run/cosched/public.sock").exists, "the daemon")

    job = lab.run(f"{STEP} sh -c 'chrt -p $$'", check=True)

    (line,) = notices(job.stderr)
    assert "BPF tracing is not permitted" in line and line.endswith("the job runs normally")
    assert "SCHED_OTHER" in job.stdout
    assert "CAP_SYS_ADMIN" in status(lab)["daemon"]["untraced"]
    assert "CAP_SYS_ADMIN" in lab.run("cosched doctor", "n1", "root").stdout


def test_debug_logs_a_rescue_with_its_rule_and_its_facts(lab):
    lab.policy("ClockSource=none\nLogLevel=debug\nClassName=quick\n")
    lab.start("exec poller serve unix", "n1", "root")
    wait_for(lab, "poller")

    lab.run(f"{STEP} poller poll unix 10 50", check=True)

    log = lab.syslog("n1")
    assert "is busy: it ran" in log
    assert "yields to poller" in log and "its work comes from the job" in log
