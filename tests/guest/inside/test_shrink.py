"""KernelGuard=shrink on a kernel with throttling, and on one with the fair server."""

import json
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest

from jobs import MS, ON_N1, SECOND, above_jobs, is_realtime, phase, ran, spans, status, wait_for
from lab import wait_until

DEBUGFS = "/sys/kernel/debug"
SYSCTL = Path("/proc/sys/kernel/sched_rt_runtime_us")
POLICY = "ClockSource=none\nKernelGuard=shrink\nClassName=c Window=elastic\n"


@pytest.fixture(autouse=True)
def knobs(lab):
    """Each one's file, with a value of the site's own and the shrunk one."""
    subprocess.run(f"mountpoint -q {DEBUGFS} || mount -t debugfs none {DEBUGFS}", shell=True)
    lab.run(f"mountpoint -q {DEBUGFS} || mount -t debugfs none {DEBUGFS}", "n1", "root", check=True)
    servers = sorted(Path(DEBUGFS).glob("sched/fair_server/cpu*/runtime"))
    found = {path: (48_000_000 + i, 5_000_000) for i, path in enumerate(servers)}
    found = found or {SYSCTL: (951_234, 995_000)}
    for path, (own, _) in found.items():
        path.write_text(str(own))
    lab.policy(POLICY)
    return found


def are(knobs, shrunk):
    return all(int(path.read_text()) == values[shrunk] for path, values in knobs.items())


def windows(lab):
    return status(lab)["steps"][0]["windows"]


def test_it_is_kept_across_overlapping_steps_and_restored_exactly(lab, knobs):
    first = lab.start(f"exec {ON_N1} --oversubscribe --cosched=c sleep 100")
    wait_until(lambda: are(knobs, True), "the reserve to shrink", 60)
    second = lab.start(f"exec {ON_N1} --oversubscribe --cosched=c sleep 100")
    wait_until(lambda: len(status(lab)["steps"]) == 2, "the second step", 60)

    first.terminate()
    wait_until(lambda: len(status(lab)["steps"]) == 1, "the first step's end", 60)
    time.sleep(1)
    assert are(knobs, True) and windows(lab)["floor_ns"] == 8 * MS
    lab.run("cosched off", "n1", "root", check=True)
    wait_until(lambda: are(knobs, False), "cosched off to restore it")
    lab.run("cosched on", "n1", "root", check=True)
    wait_until(lambda: are(knobs, True), "cosched on to shrink it")
    second.terminate()
    wait_until(lambda: are(knobs, False), "the reserve to be restored", 60)


@pytest.mark.parametrize("victims", [["coschedd"], ["cosched-guard", "coschedd", "cosched-clerk"]])
def test_it_is_restored_after_a_crash(lab, knobs, victims):
    lab.start(f"exec {ON_N1} --cosched=c sleep 100")
    wait_until(lambda: are(knobs, True), "the reserve to shrink", 60)
    stepds = [process.pid for process in lab.processes("n1") if process.comm == "slurmstepd"]
    pids = [wait_for(lab, name).pid for name in victims]

    for pid in stepds:  # or the step would rejoin at once
        os.kill(pid, signal.SIGSTOP)
    try:
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in pids:
                os.kill(pid, number)
        if len(victims) > 1:
            assert are(knobs, True)
            lab.run("coschedd --stop", "n1", "root", check=True)
        wait_until(lambda: are(knobs, False), "the reserve to be restored")
    finally:
        for pid in stepds:
            os.kill(pid, signal.SIGCONT)


def test_a_quiet_window_takes_the_lower_floor_and_opens_where_it_did(lab):
    job = lab.run(f"{ON_N1} --cosched=c,strict witness spin 12", check=True)

    firsts, lasts = zip(*spans(job.stdout)["n1"])
    length = statistics.median((first - 900 * MS) % SECOND for first in firsts)
    print(f"a quiet window: {length / MS:.1f} ms")
    assert abs(phase(lasts, SECOND, around=900 * MS)) < 5 * MS
    assert 8 * MS <= length < 40 * MS


def test_a_starved_task_gets_no_time_outside_the_window(lab):
    lab.start("exec chores work 2", "n1", "root")
    lab.start("exec timeout 100 sha256sum /dev/zero", "n1", "root")
    hog = wait_for(lab, "sha256sum")
    os.kill(hog.pid, signal.SIGSTOP)
    lab.start(f"{ON_N1} --cosched=c witness spin 60")
    chores, spinner = wait_for(lab, "chores"), wait_for(lab, "witness")
    wait_until(lambda: is_realtime(spinner) and windows(lab)["count"] > 2, "some windows", 30)

    for name, system in (("a short chore", chores), ("a hog", hog)):
        os.kill(system.pid, signal.SIGCONT)
        got = []
        with above_jobs():
            for _ in range(8):
                time.sleep((0.01 - time.time()) % 1)
                before = ran(system)
                time.sleep(0.88)
                got.append(ran(system) - before)
        print(f"{name}, outside the window: {[round(ns / MS, 1) for ns in got]} ms")
        assert statistics.median(got) == 0


def test_a_node_where_it_fails_says_so_once_and_keeps_the_floor(lab, knobs):
    for path in knobs:
        lab.run(f"mount --bind -o ro {path} {path}", "n1", "root", check=True)
    try:
        for _ in range(2):
            job = lab.run(f"{ON_N1} --cosched=c,strict,report=r witness doze 3", check=True)
        doctor = lab.run("cosched doctor", "n1", "root").stdout
    finally:
        lab.run(f"umount {' '.join(map(str, knobs))}", "n1", "root", check=True)

    assert job.stderr == "" and are(knobs, False)
    assert lab.syslog("n1").count("shrink fails") == 1 and "Read-only" in doctor
    records = [json.loads(file.read_text()) for file in lab.shared.glob("r/*")]
    assert [record["windows"]["last_ns"] >= 53 * MS for record in records] == [True, True]
