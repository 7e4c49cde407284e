"""Whichever process of ours is killed or stopped, the node comes back."""

import os
import random
import signal
import sys
import time
from contextlib import suppress

import pytest

from jobs import (
    MS,
    ON_N1,
    OURS,
    PLAIN,
    QUICK,
    above_jobs,
    assert_next_step_works,
    group_nice,
    is_realtime,
    is_restored,
    kill_all_three,
    levels_over,
    named,
    poll,
    spans,
    wait_flipping,
    wait_for,
)
from lab import wait_until
from lab.ladder import OURS_DURING_A_STEP

BLOWS = pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["kill", "stop"])
CROWD = "[threading.Thread(target=time.sleep, args=[100]).start() for _ in range(500)]"


@pytest.fixture(autouse=True)
def quick(lab):
    lab.policy(QUICK)
    with above_jobs():
        yield


@pytest.fixture
def no_second_daemon(lab):
    """A function after which no daemon can start, so that none hides what the last has left."""
    daemon = lab.prefix / "sbin/coschedd"
    yield lambda: daemon.chmod(0o644)
    daemon.chmod(0o755)


def strike(lab, comm, blow):
    for victim in named(lab, comm)[:1]:
        with suppress(ProcessLookupError):
            os.kill(victim.pid, blow)


@BLOWS
@pytest.mark.parametrize("victim", OURS)
@pytest.mark.smoke
def test_nothing_stays_realtime(lab, no_second_daemon, victim, blow):
    job = lab.start(f"{ON_N1} --cosched=quick witness spin 30")
    task, pid = wait_for(lab, "witness"), wait_for(lab, victim).pid
    no_second_daemon()
    wait_flipping(task)

    os.kill(pid, blow)

    poll(lambda: not is_realtime(task), "the lease to lapse", timeout=0.14 + 0.5)
    assert "coschedd has died, and the step cannot rejoin" in job.stderr.readline()
    wait_until(lambda: is_restored(lab), "every setting to be restored")
    assert levels_over(task, 0.3) == {PLAIN}
    wait_until(
        lambda: not any(named(lab, comm) for comm in OURS_DURING_A_STEP), "all of ours to end"
    )
    cause = "was stopped" if blow == signal.SIGSTOP else "died"
    assert f"the {victim.removeprefix('cosched-').replace('coschedd', 'daemon')} {cause}" in (
        lab.syslog("n1")
    )


@BLOWS
@pytest.mark.parametrize("victim", OURS)
@pytest.mark.smoke
def test_the_step_rejoins_and_the_next_works(lab, victim, blow):
    job = lab.start(f"{ON_N1} --oversubscribe --cosched=quick sleep 60")
    task = wait_for(lab, "sleep")
    wait_flipping(task)

    strike(lab, victim, blow)

    assert "the step has rejoined" in job.stderr.readline()
    wait_flipping(task)
    assert_next_step_works(lab)


@BLOWS
def test_slurmstepd(make_lab, blow):
    lab = make_lab(nodes=1, slurm_conf={"MessageTimeout": "3"})
    lab.policy(QUICK)
    survivor = "setsid witness spin 20 >/dev/null"  # or its next line would bring it SIGPIPE
    lab.start(f"{ON_N1} --oversubscribe --cosched=quick sh -c '{survivor} & wait'")
    task = wait_for(lab, "witness")
    stepd = wait_for(lab, "slurmstepd")
    wait_flipping(task)

    os.kill(stepd.pid, blow)

    wait_until(lambda: is_restored(lab), "every setting to be restored")
    assert levels_over(task, 0.5) == {PLAIN}
    if blow == signal.SIGSTOP:
        os.kill(stepd.pid, signal.SIGCONT)
        wait_flipping(task)
    os.kill(task.pid, signal.SIGKILL)
    assert_next_step_works(lab)


def test_daemon_and_guard_together_are_mended_by_the_step_itself(lab):
    job = lab.start(f"{ON_N1} --cosched=quick witness spin 30")
    task = wait_for(lab, "witness")
    wait_flipping(task)

    kill_all_three(lab)

    assert "the step has rejoined" in job.stderr.readline()
    wait_flipping(task)
    assert "the last daemon died with steps running" in lab.syslog("n1")
    strike(lab, "coschedd", signal.SIGTERM)
    wait_until(lambda: not named(lab, "coschedd"), "the daemon to exit")
    assert is_restored(lab)


def test_daemon_and_guard_together_are_mended_by_the_next_launch(lab, no_second_daemon):
    job = lab.start(f"{ON_N1} --oversubscribe --cosched=quick sleep 60")
    task = wait_for(lab, "sleep")
    no_second_daemon()
    wait_flipping(task)
    kill_all_three(lab)
    assert "cannot rejoin" in job.stderr.readline()
    assert not is_restored(lab)

    (lab.prefix / "sbin/coschedd").chmod(0o755)
    assert_next_step_works(lab)

    assert (levels_over(task, 0.3), group_nice(task)) == ({PLAIN}, 0)


@pytest.mark.parametrize("seed", range(6))
def test_blows_in_mid_flip_and_mid_undo(lab, seed):
    chance = random.Random(seed)
    job = lab.start(
        f"{ON_N1} --cosched=quick {sys.executable} -c 'import threading, time; {CROWD}'"
    )
    wait_for(lab, "python3", count=501)
    wait_flipping(named(lab, "python3")[-1])
    pids = [wait_for(lab, comm).pid for comm in OURS]

    # 500 threads take about a millisecond to flip, and longer to undo.
    boundary = chance.choice([0, 140 * MS])
    time.sleep((boundary - time.time_ns()) % (200 * MS) / 1e9 + chance.uniform(0, 0.0005))
    for pid in chance.sample(pids, 2):
        with suppress(ProcessLookupError):
            os.kill(pid, chance.choice([signal.SIGKILL, signal.SIGSTOP]))
        time.sleep(chance.uniform(0, 0.002))
    time.sleep(0.5)
    for pid in pids:  # of two that are stopped, neither can end the other
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)

    assert "the step has rejoined" in job.stderr.readline()
    strike(lab, "coschedd", signal.SIGTERM)
    wait_until(lambda: not named(lab, "coschedd"), "the daemon to exit")
    assert is_restored(lab)


def test_no_span_outlasts_its_lease_and_a_daemon_that_keeps_dying_is_given_up(lab):
    job = lab.start(f"{ON_N1} --cosched=quick witness doze 60")
    task = wait_for(lab, "witness")

    for _ in range(4):
        wait_flipping(task)
        strike(lab, "coschedd", signal.SIGSTOP)
        line = job.stderr.readline()

    assert line == "cosched: n1: coschedd has died; the step runs normally from here\n"
    wait_until(lambda: is_restored(lab), "every setting to be restored")
    os.kill(task.pid, signal.SIGKILL)
    lengths = [last - first for first, last in spans(job.communicate(timeout=30)[0])["n1"]]
    assert 200 * MS < max(lengths) < (140 + 500 + 140) * MS  # a new daemon may go straight on
