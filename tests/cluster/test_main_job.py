"""`srun --cosched=CLASS`, from the option to the flips."""

import os
import re
import sys
from pathlib import Path

import pytest

from jobs import (
    IDLE,
    MS,
    ON_BOTH,
    ON_N1,
    PLAIN,
    QUICK,
    SECOND,
    finish,
    is_restored,
    level,
    levels_over,
    named,
    notices,
    phase,
    poll,
    records,
    spans,
    status,
    wait_flipping,
    wait_for,
)
from lab import wait_until


@pytest.mark.smoke
def test_both_nodes_flip_on_the_second(lab):
    job = lab.run(f"{ON_BOTH} --cosched=class90 witness spin 4.1", check=True)

    assert job.stderr == ""
    for node in lab.nodes:
        firsts, lasts = zip(*spans(job.stdout)[node])
        assert len(firsts) >= 3
        assert abs(phase(firsts, SECOND)) < 10 * MS
        assert abs(phase(lasts, SECOND, around=900 * MS)) < 10 * MS


def test_a_long_period_has_a_window_in_every_second(lab):
    lab.policy("ClockSource=none\nClassName=long Period=2s Duty=90 Window=fixed Rescue=no\n")

    seen = spans(lab.run(f"{ON_N1} --cosched=long witness doze 5.1", check=True).stdout)["n1"]

    for second, length in enumerate((940 * MS, 860 * MS)):
        lasts = [last for _, last in seen if last // SECOND % 2 == second]
        assert abs(phase(lasts, SECOND, around=length)) < 30 * MS


def test_grandchildren_orphans_and_later_threads_flip(lab):
    lab.policy(QUICK)
    (lab.shared / "late.py").write_text(
        "import threading, time\n"
        "time.sleep(0.5)\n"
        "threading.Thread(target=time.sleep, args=[60]).start()\n"
    )
    script = f"(setsid sleep 60 &); sh -c '{sys.executable} late.py; true'; true"
    lab.start(f'{ON_N1} --cosched=quick bash -c "{script}"')
    wait_for(lab, "python3", count=2)

    threads = [thread for thread in lab.threads("n1") if thread.uid != 0]
    assert sorted(thread.comm for thread in threads) == ["bash", *["python3"] * 2, "sh", "sleep"]
    for thread in threads:
        wait_flipping(thread)


@pytest.mark.parametrize(
    ("command", "favored"),
    [
        ("MP_PRIORITY=quick srun {task}", True),
        ("MP_PRIORITY=quick srun --export=NONE {task}", True),
        ("MP_PRIORITY=nosuch srun --cosched=QUICK {task}", True),
        ("MP_PRIORITY=quick srun --cosched=off {task}", False),
        ("MP_PRIORITY= srun {task}", False),
        ("salloc -Q --cosched=quick srun {task}", True),
        ("MP_PRIORITY=quick salloc -Q srun {task}", True),
        ("salloc -Q --cosched=quick srun --cosched=off {task}", False),
    ],
)
@pytest.mark.smoke
def test_ways_to_ask(lab, command, favored):
    lab.policy(QUICK)

    job = lab.run(command.format(task=f"{lab.prefix}/bin/witness doze 0.7"), check=True)

    assert job.stderr == ""
    assert bool(job.stdout) == favored


@pytest.mark.parametrize(
    ("directive", "nodes"), [("#SBATCH --cosched=quick", ["n1", "n2"]), ("", [])]
)
def test_srun_inherits_the_option_of_its_batch_job(lab, directive, nodes):
    lab.policy(QUICK)
    (lab.shared / "job").write_text(f"#!/bin/sh\n{directive}\nsrun witness doze 0.7\n")

    assert sorted(spans(lab.sbatch("-N2 job"))) == nodes


@pytest.mark.parametrize(
    "command", ["srun {} touch ran", "sbatch {}", "sbatch {} --wrap=true", "salloc {} touch ran"]
)
@pytest.mark.smoke
def test_help_lists_the_classes_and_submits_nothing(lab, command):
    lab.policy(QUICK + "ClassName=closed AllowUsers=bob\n")

    lines = lab.run(command.format("--cosched=help"), check=True).stdout.splitlines()

    assert lines[-2].split(None, 1) == [
        "quick",
        "fifo:10 for 70% of every 200ms, else idle; Window=fixed",
    ]
    assert lines[-1].endswith("(not open to you)")
    assert not list(lab.shared.iterdir())


@pytest.mark.smoke
def test_a_job_without_the_option_sees_no_change(lab):
    lab.plugstack("required")
    level = "chrt -p $$ | head -2 | cut -d: -f2; nice"
    look = f"bash -c '{level}; ls /proc/$$/fd; env | grep -i ^[^=]*cosched'"

    job = lab.run(f"{ON_N1} {look}")

    assert job.stdout.split() == ["SCHED_OTHER", "0", "0", "0", "1", "2"]
    assert not named(lab, "coschedd")
    assert not lab.path("n1", "/run/cosched").exists()


def test_a_plain_job_is_untouched_beside_a_coscheduled_one(lab):
    lab.policy(QUICK)
    lab.start(f"{ON_N1} --oversubscribe --cosched=quick sleep 60")
    lab.start(f"{ON_N1} --oversubscribe cat")
    wait_flipping(wait_for(lab, "sleep"))

    assert levels_over(wait_for(lab, "cat"), 0.5) == {PLAIN}


def test_users_and_classes_share_one_daemon(lab):
    lab.policy(
        QUICK + "ClassName=mild Favored=rr:5 Unfavored=nice:19 Period=200ms Duty=70 Window=fixed\n"
    )
    lab.start(f"{ON_N1} --oversubscribe --cosched=quick sleep 60")
    lab.start(f"{ON_N1} --oversubscribe --cosched=mild cat", user="bob")
    alices, bobs = wait_for(lab, "sleep"), wait_for(lab, "cat")
    wait_flipping(alices)
    wait_flipping(bobs)

    # Both sleep, and so are helpers, one above their class.
    assert levels_over(alices, 0.5) == {(os.SCHED_FIFO, 11, 0), IDLE}
    assert {seen[:2] for seen in levels_over(bobs, 0.5)} == {(os.SCHED_RR, 6), (os.SCHED_OTHER, 0)}
    poll(lambda: os.getpriority(os.PRIO_PROCESS, bobs.tid) == 19, "bob's window")
    assert len(named(lab, "coschedd")) == 1
    assert sorted(step["class"] for step in status(lab)["steps"]) == ["mild", "quick"]
    assert [step["class"] for step in status(lab, user="bob")["steps"]] == ["mild"]


def test_two_schedules_run_at_once_on_separate_cpus(make_lab):
    lab = make_lab(nodes=1, cpus_per_node=2, slurm_conf={"TaskPlugin": "task/affinity"})
    lab.policy(QUICK + "ClassName=slower Period=500ms Duty=50 Window=fixed\n")

    jobs = {
        period: lab.start(f"{ON_N1} --cpu-bind=cores --cosched={name},strict witness doze 2.6")
        for name, period in (("quick", 200 * MS), ("slower", 500 * MS))
    }

    wait_until(lambda: len(status(lab)["steps"]) == 2, "both steps")
    for period, job in jobs.items():
        stdout, stderr = job.communicate(timeout=30)
        assert stderr == ""
        assert abs(phase([first for first, _ in spans(stdout)["n1"]], period)) < 20 * MS


def test_fifty_short_steps_in_a_row(lab):
    lab.policy(QUICK)
    look = "echo $SLURM_STEP_ID $SLURMD_NODENAME $(chrt -p $$)"
    loop = f"for i in {{1..50}}; do srun --mpi=none sh -c '{look}' || exit; done"
    (lab.shared / "steps").write_text(loop)

    job = lab.run(
        "salloc -Q -N2 --cosched=quick,strict,report=r bash steps", check=True, timeout=120
    )

    assert notices(job.stderr) == []
    seen = re.findall(r"^(\d+) (\w+) .*?SCHED_([A-Z]+)", job.stdout, re.MULTILINE)
    rescued_ns = {(each["step"], each["node"]): each["rescues"]["time_ns"] for each in records(lab)}
    assert len(seen) == len(rescued_ns) == 100
    # From its 20th millisecond on, a rescue leaves the task at its own level.
    for step, node, policy in seen:
        assert policy in ("FIFO", "IDLE") or rescued_ns[step, node] > 20 * MS
    for node in lab.nodes:
        assert lab.syslog(node).count("started") == 1
        assert status(lab, node)["steps"] == []


def test_scancel_ends_a_spinning_job(lab):
    job = lab.start(f"{ON_BOTH} --cosched=class90 witness spin 30")
    for node in lab.nodes:
        wait_for(lab, "witness", node)

    lab.run("scancel --user=alice", check=True)

    assert notices(job.communicate(timeout=20)[1]) == []
    for node in lab.nodes:
        wait_until(lambda node=node: not named(lab, "witness", node), "the task to end")
        wait_until(lambda node=node: status(lab, node)["steps"] == [], "the step to leave")


def test_threads_get_back_the_level_of_their_process(lab):
    lab.policy(QUICK)
    job = lab.start(f"{ON_N1} --cosched=quick nice -n 7 sh -c 'sleep 0.5; sleep 60 & cat'")
    wait_flipping(wait_for(lab, "cat"))

    lab.run(f"kill {status(lab)['daemon']['pid']}", "n1", "root", check=True)

    wait_until(lambda: not named(lab, "coschedd"), "the daemon to exit")
    levels = [level(thread) for thread in lab.threads("n1") if thread.uid != 0]
    assert levels == [(os.SCHED_OTHER, 0, 7)] * 3
    assert finish(lab, job) == [
        "cosched: n1: coschedd was told to exit; the step runs normally from here"
    ]


@pytest.mark.smoke
def test_the_daemon_inherits_nothing_and_goes_when_idle(lab):
    job = f"ulimit -n 77; SECRET=1 {ON_N1} --propagate=NOFILE --cosched=class90 true"
    lab.run(job, check=True)
    daemon, init = (Path(f"/proc/{wait_for(lab, comm).pid}") for comm in ("coschedd", "init"))

    assert (daemon / "environ").read_bytes() == b""
    assert "slurm" not in (daemon / "cgroup").read_text()
    assert " 77 " not in (daemon / "limits").read_text()
    assert (daemon / "ns/mnt").readlink() == (init / "ns/mnt").readlink()
    assert (daemon / "cwd").readlink() == Path("/")
    for descriptor in (daemon / "fd").iterdir():
        target = str(descriptor.readlink())
        assert target.startswith(
            (
                "/dev/null",
                "/run/cosched/",
                f"{lab.prefix}/lib/cosched/",
                "/proc/",
                "socket:",
                "anon_inode:",
            )
        )

    wait_until(lambda: not any("cosched" in t.comm for t in lab.threads("n1")), "its exit", 30)
    assert {file.name for file in lab.path("n1", "/run/cosched").iterdir()} == {"lock", "counters"}


def test_the_ladder_and_each_rungs_capabilities(lab):
    lab.start_ptp_master()
    lab.run(f"{ON_N1} --cosched=class90 true", check=True)
    ladder = [wait_for(lab, comm) for comm in ("cosched-guard", "coschedd", "cosched-clerk")]
    ladder.append(wait_for(lab, "ptp4l"))

    assert [thread.rt_priority for thread in ladder] == [49, 48, 47, 45]
    for thread in ladder:
        lines = Path(f"/proc/{thread.pid}/status").read_text().splitlines()
        fields = dict(line.split(":\t") for line in lines if ":\t" in line)
        assert fields["NoNewPrivs"] == "1"
        assert 0 < bin(int(fields["CapPrm"], 16)).count("1") <= 8


def test_a_policy_counts_from_the_next_step_and_a_broken_one_disturbs_none(lab):
    lab.policy(QUICK)
    first = lab.start(f"{ON_N1} --oversubscribe --cosched=quick sleep 60")
    task = wait_for(lab, "sleep")

    lab.policy("ClassName=quick Duty=\n")
    assert notices(lab.run(f"{ON_N1} --oversubscribe --cosched=quick true").stderr)
    lab.policy(QUICK.replace("fifo:10", "fifo:20"))
    lab.start(f"{ON_N1} --oversubscribe --cosched=quick,strict cat")
    second = wait_for(lab, "cat")
    wait_flipping(second)

    assert levels_over(task, 0.5) == {(os.SCHED_FIFO, 11, 0), IDLE}
    assert levels_over(second, 0.5) == {(os.SCHED_FIFO, 21, 0), IDLE}
    assert finish(lab, first) == []


def test_a_step_whose_flips_cost_too_much_is_told_and_left_alone(lab):
    lab.policy("ClockSource=none\nClassName=tiny Period=10ms Duty=50 Window=fixed\n")
    crowd = "[threading.Thread(target=time.sleep, args=[60]).start() for _ in range(1500)]"
    job = lab.start(f"{ON_N1} --cosched=tiny {sys.executable} -c 'import threading, time; {crowd}'")

    line = job.stderr.readline()

    assert "over 5% of the period of 10ms" in line
    assert line.startswith("cosched: n1: flipping ")
    wait_until(lambda: is_restored(lab), "every thread to be plain")
    assert status(lab)["steps"][0]["state"] == "paused"


@pytest.mark.smoke
def test_status_shows_the_clock_and_the_step(lab):
    assert status(lab) == {
        "format": 1,
        "daemon": None,
        "off": None,
        "clock": None,
        "clock_failure": None,
        "isolation": None,
        "steps": [],
    }
    lab.policy(QUICK)
    lab.start(f"{ON_N1} --cosched=quick sh -c 'sleep 60 & cat'")
    task = wait_for(lab, "cat")
    wait_flipping(task)

    report = status(lab, user="alice")
    text = lab.run("cosched status", "n1", check=True).stdout

    (step,) = report["steps"]
    assert (report["clock"]["source"], report["clock"]["offset_ns"]) == ("none", 0)
    assert (step["class"], step["threads"], step["uid"]) == ("quick", 3, task.uid)
    assert step["flips"] == len(step["recent_flips"]) >= 2
    assert 0 <= step["lateness_ns"]["median"] <= step["lateness_ns"]["max"]
    rows = [line.split()[:3] for line in text.splitlines()]
    assert [f"{step['job']}.0", str(task.uid), "quick"] in rows
