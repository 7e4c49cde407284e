"""Grid time on the cluster, from real ptp4l and chronyd.

All hosts share one clock, so the true offset is whatever a test has put in.
"""

import os
import signal

import pytest

from jobs import (
    MS,
    ON_BOTH,
    ON_N1,
    PLAIN,
    QUICK_CLASS,
    SECOND,
    levels_over,
    named,
    notices,
    phase,
    spans,
    status,
    wait_flipping,
    wait_for,
)
from lab import PTP_POLICY, paths, wait_until

PTP4L = (
    "exec ptp4l -Sq -i eth0 --free_running=1 --logSyncInterval=-3 --logAnnounceInterval=-2 "
    "--logMinDelayReqInterval=-3 --tx_timestamp_timeout=100 --uds_address=/run/ptp4l"
)
CHRONYD = "exec chronyd -x -d -L 2 -u root 'cmdport 0' 'pidfile /run/chronyd.pid'"
# The head's ptp4l shares the nodes' CPUs, and each rescue of it would end a witness's span.
CLASS90 = "ClassName=class90 Window=fixed Rescue=no\n"


def starts(job, node):
    return [first for first, _ in spans(job.stdout)[node]]


def test_a_cold_node_starts_at_once_and_joins_when_its_clock_is_good(lab):
    lab.start_ptp_master(PTP_POLICY + QUICK_CLASS)

    job = lab.start(f"{ON_BOTH} --cosched=quick sh -c 'chrt -p $$; exec sleep 60'")

    for node in lab.nodes:
        wait_flipping(wait_for(lab, "sleep", node), timeout=30)
        clock = status(lab, node)["clock"]
        assert (clock["source"], clock["synchronized"]) == ("ptp", True)
        assert abs(clock["offset_ns"]) <= clock["error_ns"] < MS
    lab.run("scancel --user=alice")
    stdout, stderr = job.communicate(timeout=30)
    assert stdout.count("SCHED_OTHER\n") == 2
    assert notices(stderr) == []


@pytest.mark.smoke
def test_our_own_ptp4l_corrects_the_boundaries(lab):
    # This master seems 300 ms ahead, so its seconds start early.
    lab.start(f"{PTP4L} --egressLatency={300 * MS} --ingressLatency={-300 * MS}", user="root")
    lab.policy("PtpInterface=eth0\n" + CLASS90)

    job = lab.run(f"{ON_BOTH} --cosched=class90,strict witness doze 4.1", check=True)

    for node in lab.nodes:
        assert abs(phase(starts(job, node), SECOND, around=-300 * MS)) < 10 * MS
        assert status(lab, node)["clock"]["offset_ns"] == pytest.approx(-300 * MS, abs=MS)


def test_the_sites_ptp4l_corrects_each_node_by_its_own_offset(lab):
    offsets = {"n1": 300 * MS, "n2": -200 * MS}
    lab.start(PTP4L, user="root")
    for node, offset in offsets.items():
        lab.start(f"{PTP4L} -s --delayAsymmetry={-offset}", node, "root")
        wait_until(lab.path(node, "/run/ptp4l").exists, "ptp4l's socket")
    lab.policy("PtpSocket=/run/ptp4l\n" + CLASS90)

    job = lab.run(f"{ON_BOTH} --cosched=class90,strict witness doze 4.1", check=True)

    for node, offset in offsets.items():
        assert abs(phase(starts(job, node), SECOND, around=offset)) < 10 * MS
        assert len(named(lab, "ptp4l", node)) == 1


def test_the_master_runs_jobs_and_a_lost_ptp4l_is_replaced(lab):
    lab.policy("PtpInterface=eth0\nPtpMaster=n1\n" + QUICK_CLASS)
    lab.start(f"{ON_BOTH} --cosched=quick sleep 60")
    tasks = [wait_for(lab, "sleep", node) for node in lab.nodes]
    for task in tasks:
        wait_flipping(task, timeout=30)

    victims = {node: wait_for(lab, "ptp4l", node).pid for node in lab.nodes}
    os.kill(victims["n1"], signal.SIGKILL)
    os.kill(victims["n2"], signal.SIGSTOP)

    for node, task in zip(lab.nodes, tasks):
        others = lambda node=node: [t for t in named(lab, "ptp4l", node) if t.pid != victims[node]]  # noqa: E731
        wait_until(others, "another ptp4l")
        wait_flipping(task, timeout=30)
    assert status(lab, "n1")["clock"]["offset_ns"] == 0


def test_a_node_that_loses_its_master_says_so_once_and_rejoins(lab):
    # At 15 ppm the bound passes this limit within seconds.
    lab.policy("PtpInterface=eth0\nMaxClockError=150us\n" + QUICK_CLASS)
    master = lab.start(PTP4L, user="root")
    job = lab.start(f"salloc -Q -N2 {ON_N1} -n1 --cosched=quick,strict sleep 100")
    wait_until(lambda: named(lab, "sleep"), "the clock and the task", timeout=30)
    task = wait_for(lab, "sleep")

    master.send_signal(signal.SIGSTOP)
    assert job.stderr.readline().startswith("cosched: n1: no usable clock (ptp: its error may be")
    assert levels_over(task, 1) == {PLAIN}

    master.send_signal(signal.SIGCONT)
    assert job.stderr.readline() == "cosched: n1: the clock is good; the step is co-scheduled\n"
    wait_flipping(task)


def test_strict_waits_a_bounded_time_for_a_master(lab):
    lab.policy("PtpInterface=eth0\n" + CLASS90)

    job = lab.run(f"{ON_BOTH} --cosched=class90,strict echo ran", timeout=40)

    assert (job.stdout, job.returncode != 0) == ("", True)
    assert ["master" in line for line in notices(job.stderr)] == [True, True]


def test_a_wrong_interface_is_named(lab):
    lab.policy("PtpInterface=ib7\n" + CLASS90)

    job = lab.run(f"{ON_BOTH} --cosched=class90 sleep 3", check=True)

    assert ["ptp4l on ib7 exited" in line for line in notices(job.stderr)] == [True, True]


@pytest.mark.parametrize("server_error", [0, 0.020])
@pytest.mark.smoke
def test_the_sample_policy_on_a_chrony_cluster(lab, server_error):
    # A busy machine delays chrony's packets. The limit is still far below the server's error.
    sample = (paths.CHECKOUT / "etc/cosched.conf").read_text()
    lab.policy(sample.replace("MaxClockError=1ms", "MaxClockError=8ms"))
    lab.start(f"{CHRONYD} allow 'local stratum 3'", user="root")
    source = f"'server head minpoll -2 maxpoll -2 offset {server_error}'"
    for node in lab.nodes:
        lab.start(f"{CHRONYD} 'port 0' {source}", node, "root")
        lab.run("until chronyc waitsync 1 >/dev/null; do sleep 0.1; done", node, "root", timeout=20)

    job = lab.run(f"{ON_BOTH} --cosched=class90,strict witness doze 3.1", check=True)

    for node in lab.nodes:
        openings = [last for _, last in spans(job.stdout)[node][:-1]]
        assert abs(phase(openings, SECOND, around=(0.9 - server_error) * SECOND)) < 8 * MS
        assert status(lab, node)["clock"]["source"] == "chrony"
