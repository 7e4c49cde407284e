"""Jobs that change under the daemon's hands."""

import os
import signal
import sys

import pytest

from jobs import (
    ON_N1,
    PLAIN,
    QUICK,
    SWAP_LIMIT,
    is_restored,
    levels_over,
    named,
    notices,
    status,
    wait_flipping,
    wait_for,
)
from lab import wait_until

STEP = f"{ON_N1} --cosched=quick"


@pytest.fixture(autouse=True)
def quick(lab):
    lab.policy(QUICK)


def python(lab, code):
    (lab.shared / "job.py").write_text(f"import os, resource, threading, time\n{code}\n")
    return lab.start(f"{STEP} {sys.executable} job.py")


def stop_daemon(lab):
    os.kill(wait_for(lab, "coschedd").pid, signal.SIGTERM)
    wait_until(lambda: not named(lab, "coschedd"), "the daemon to exit")


def test_threads_that_come_and_go_without_pause(lab):
    """200 a second, since a step that makes over 300 runs plain."""
    python(
        lab,
        "end = time.time() + 30\n"
        "while time.time() < end:\n"
        "    batch = [threading.Thread(target=time.sleep, args=[0.15]) for _ in range(30)]\n"
        "    [thread.start() for thread in batch]; [thread.join() for thread in batch]",
    )
    task, daemon = wait_for(lab, "python3"), wait_for(lab, "coschedd")

    for _ in range(8):
        wait_flipping(task)

    assert status(lab)["steps"][0]["threads"] < 100
    assert len(os.listdir(f"/proc/{daemon.pid}/fd")) < 130
    stop_daemon(lab)
    wait_until(lambda: is_restored(lab), "every thread to be plain")
    assert levels_over(task, 0.3) == {PLAIN}


def test_a_reused_thread_id_is_left_alone(lab):
    lab.start(f"{STEP} sh -c 'sleep 60; cat'")
    doomed = wait_for(lab, "sleep")
    wait_flipping(doomed)
    lab.start(f"nice -n 5 with-id {doomed.node_pid} tail -f /dev/null", "n1", "root")
    wait_for(lab, "with-id")

    os.kill(doomed.pid, signal.SIGKILL)

    heir = wait_for(lab, "tail")
    assert heir.node_pid == doomed.node_pid
    assert levels_over(heir, 0.6) == {(os.SCHED_OTHER, 0, 5)}
    stop_daemon(lab)
    assert levels_over(heir, 0.1) == {(os.SCHED_OTHER, 0, 5)}


@pytest.mark.parametrize(
    ("levels", "policy"),
    [("Favored=nice:0 Duty=100", os.SCHED_BATCH), ("Period=200ms Duty=70", os.SCHED_OTHER)],
    ids=["kept", "filtered"],
)
def test_a_level_of_the_jobs_own_is_what_it_gets_back(lab, levels, policy):
    lab.policy(f"ClockSource=none\nClassName=quick {levels}\n")
    job = python(
        lab,
        "os.sched_setscheduler(0, os.SCHED_BATCH | os.SCHED_RESET_ON_FORK, os.sched_param(0))\n"
        "os.nice(4); time.sleep(0.5); print(flush=True); time.sleep(60)",
    )
    job.stdout.readline()
    task = wait_for(lab, "python3")

    stop_daemon(lab)

    assert levels_over(task, 0.1) == {(policy, 0, 4)}


def test_a_thread_that_strays_to_other_cpus_is_dropped_until_it_returns(lab):
    home, away = lab.cpus("n1"), lab.cpus("n2")
    job = python(
        lab,
        f"os.sched_setaffinity(0, {away}); input(); os.sched_setaffinity(0, {home}); input()",
    )

    assert "a thread has moved to CPUs that the step did not start with" in job.stderr.readline()
    task = wait_for(lab, "python3")
    assert levels_over(task, 0.5) == {PLAIN}

    print(file=job.stdin, flush=True)
    wait_flipping(task)


@pytest.mark.parametrize("when", ["from the start", "later"])
def test_a_finite_realtime_limit_does_not_kill(lab, when):
    spin = f"{SWAP_LIMIT} 300000 witness spin 2"
    script = spin if when == "from the start" else f"sleep 0.5; exec {spin}"

    job = lab.run(f"{STEP} sh -c '{script}'", check=True)

    (line,) = notices(job.stderr)
    assert "finite RLIMIT_RTTIME" in line
