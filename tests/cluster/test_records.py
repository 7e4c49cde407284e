"""What cosched tells of a job: its records, its threads, the log and the metrics."""

import json
import os
import re
import signal
import time

import pytest

from jobs import (
    MS,
    ON_BOTH,
    ON_N1,
    QUICK,
    SECOND,
    finish,
    notices,
    records,
    status,
    wait_flipping,
    wait_for,
)
from lab import paths, wait_until


@pytest.fixture(autouse=True)
def policy(lab):
    lab.policy(QUICK)


def pauses(record):
    """By cause. They must add up."""
    found = {each["cause"]: each["time_ns"] for each in record["pauses"]}
    assert sum(found.values()) == record["time"]["paused_ns"] + record["time"]["out_of_sync_ns"]
    return found


def share(record, state):
    return record["time"][f"{state}_ns"] / sum(record["time"].values())


@pytest.mark.smoke
def test_each_node_leaves_a_record_as_the_user_and_the_report_merges_them(lab):
    lab.start("timeout 20 sha256sum /dev/zero", "n1", "root")
    job = lab.run(f"{ON_BOTH} --cosched=quick,report=runs/%j witness spin 2", check=True)
    assert job.stderr == ""
    (folder,) = (lab.shared / "runs").iterdir()
    assert {path.stat().st_uid for path in (folder, *folder.iterdir())} == {65001}
    first, second = records(lab, folder)
    sample = json.loads((paths.CHECKOUT / "tests/unit/record-1.json").read_text())
    assert first.keys() >= sample.keys()
    assert [(r["job"], r["node"]) for r in (first, second)] == [
        (int(folder.name), n) for n in lab.nodes
    ]
    assert 0.55 < share(first, "favored") < 0.8 and share(first, "unfavored") > 0.2
    assert first["flips"]["count"] >= 15 and first["context_switches"] >= 10
    # The busy daemon has n1's windows, and only those.
    assert first["waited"]["window_ns"] > 300 * MS > 2 * first["waited"]["favored_ns"]

    report = lab.run("cosched report runs", check=True).stdout
    assert report.startswith(f"Step {folder.name}.0: co-scheduled; class quick, 2 nodes")
    start, end = re.findall(rf"step {folder.name}\.0 .*", lab.syslog("n2"))
    assert "joins class quick" in start
    assert 55 < float(re.search(r"favored for ([\d.]+)%", end)[1]) < 80


def test_the_shortest_step_is_proven_too(lab):
    lab.run(f"{ON_BOTH} --cosched=quick,report=r true", check=True)
    assert [record["time"]["paused_ns"] for record in records(lab)] == [0, 0]


def test_time_detached_and_out_of_sync(lab):
    lab.run(f"{ON_N1} --cosched=quick,report=r cosched detached -- sleep 1", check=True)
    assert share(records(lab)[0], "detached") > 0.6
    lab.policy(QUICK.replace("ClockSource=none", "PtpSocket=/run/none"))
    lab.run(f"{ON_BOTH} --cosched=quick,report=s sleep 2.5", check=True)
    assert all(share(record, "out_of_sync") > 0.9 for record in records(lab, "s"))
    report = lab.run("cosched report s")
    assert report.returncode == 1
    assert "not co-scheduled" in report.stdout and "no usable clock" in report.stdout


def test_a_refused_step_leaves_its_cause(lab):
    lab.run(f"{ON_N1} --cosched=nope,report=r sleep 0.2", check=True)
    (record,) = records(lab)
    assert "unknown class" in record["refusal"] and share(record, "paused") == 1


@pytest.mark.parametrize("end", ["scancel", "scancel --signal=KILL", "time limit"])
def test_a_record_survives_the_jobs_end_and_a_crash(lab, end):
    job = lab.start(f"{ON_N1} --cosched=quick,report=r sleep 100")
    task = wait_for(lab, "sleep")
    wait_until(lambda: status(lab)["steps"][0]["flips"] > 15, "a second of flips")
    os.kill(wait_for(lab, "coschedd").pid, signal.SIGKILL)
    assert "rejoined" in job.stderr.readline()
    wait_flipping(task)
    if end == "time limit":
        # slurmctld looks at the limits every 30 s.
        job_id = status(lab)["steps"][0]["job"]
        lab.run(f"scontrol update JobId={job_id} EndTime=now+2", user="root", check=True)
        assert "TIME LIMIT" in job.communicate(timeout=90)[1]
    else:
        lab.run(f"{end} --partition=lab", check=True)
    (record,) = wait_until(lambda: records(lab), "the record")
    assert record["time"]["favored_ns"] > SECOND / 3 and record["time"]["paused_ns"] > 0
    assert pauses(record)["no daemon"] > 0


@pytest.mark.parametrize("blow", ["killed at once", "killed for good", "told", "stuck at the end"])
def test_a_record_has_the_time_and_the_cause_of_a_lost_daemon(lab, blow):
    program = lab.prefix / "sbin/coschedd"
    job = lab.start(f"{ON_N1} --cosched=quick,report=r sleep 100")
    task, daemon = wait_for(lab, "sleep"), wait_for(lab, "coschedd")
    began = time.monotonic_ns()
    if blow == "told":
        lab.run("cosched off && cosched on", "n1", "root", check=True)
    try:
        if blow == "killed for good":
            program.chmod(0o644)
        if blow == "stuck at the end":
            time.sleep(0.3)
            os.kill(daemon.pid, signal.SIGSTOP)
            time.sleep(0.1)
        else:
            os.kill(daemon.pid, signal.SIGTERM if blow == "told" else signal.SIGKILL)
            assert any("coschedd" in line for line in job.stderr)
            time.sleep(1 if blow == "told" else 0.2)
        seen = time.monotonic_ns() - began
        os.kill(task.pid, signal.SIGKILL)
        job.communicate(timeout=30)
    finally:
        program.chmod(0o755)

    (record,) = records(lab)
    assert seen < sum(record["time"].values()) < time.monotonic_ns() - began + SECOND
    assert ("switched off" in pauses(record)) == (blow == "told")
    assert record["longest_pause"] == "no daemon" and "coschedd died" in record["pause_cause"]
    assert record["period_ns"] == 200 * MS


def test_a_folder_that_the_user_cannot_write_costs_one_line(lab):
    (lab.shared / "r").mkdir(mode=0o755)
    job = lab.run(f"{ON_N1} --cosched=quick,strict,report=r witness doze 0.5", check=True)
    assert job.stdout and records(lab) == []
    assert notices(job.stderr) == [
        f"cosched: n1: cannot write the record into {lab.shared}/r: Permission denied"
    ]


def test_a_writer_that_hangs_is_left_behind_outside_the_step(lab):
    # Opening a pipe that nobody reads blocks, as a hung file system does.
    hang = "sh -c 'mkfifo .$SLURM_JOB_ID.0.n1.json.new'"
    job = lab.run(f"{ON_N1} --cosched=quick,report=. {hang}", check=True, timeout=20)
    assert "does not answer" in job.stderr
    writer = wait_for(lab, "cosched-record")
    assert writer.uid == 65001
    assert "step_" not in lab.path("n1", f"/proc/{writer.node_pid}/cgroup").read_text()
    wait_until(lambda: lab.node_states()["n1"] == "idle", "the node to be free")


def test_a_user_sees_each_threads_level_and_why(lab):
    lab.policy("ClockSource=none\nClassName=all Favored=nice:-3 Duty=100\n")
    script = "cosched detached -- tail -f /dev/null & sleep 60 & exec witness spin 30"
    job = lab.start(f"{ON_N1} --cosched=all sh -c '{script}'")
    wait_for(lab, "tail")
    command = f"cosched status --job {status(lab)['steps'][0]['job']}"

    def levels():
        (step,) = json.loads(lab.run(f"{command} --json", "n1", check=True).stdout)["steps"]
        return {each["name"]: (each["level"], each["reason"]) for each in step["thread_levels"]}

    expected = {
        "witness": ("nice:-3", "busy"),
        "sleep": ("nice:-3", "helper"),
        "tail": ("nice:0", "detached"),
    }
    wait_until(lambda: levels() == expected, f"the levels {expected}")
    assert re.search(r"tail .* nice:0 +its process is detached", lab.run(command, "n1").stdout)
    others = lab.run(command, "n1", "bob")
    assert others.returncode == 1 and "tail" not in others.stdout
    finish(lab, job)


@pytest.mark.smoke
def test_the_metrics_pass_promtool_with_and_without_steps(lab):
    def metrics():
        text = lab.run("cosched status --prometheus", "n1", "root", check=True).stdout
        lab.run("promtool check metrics", input=text, check=True)
        return text

    assert "\ncosched_daemon_up 0\n" in metrics()
    for count in (1, 2):
        lab.start(f"{ON_N1} --oversubscribe --cosched=quick sleep 60")
        wait_flipping(wait_for(lab, "sleep", count=count))
    text = metrics()
    assert "\ncosched_steps 2\n" in text
    favored = re.findall(r'step_seconds_total{.*class="quick",state="favored"} (.*)', text)
    assert len(favored) == 2 and all(float(seconds) > 0 for seconds in favored)
