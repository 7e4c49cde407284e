"""Records=, and the names of programs. A step must run for 10 s, so each test runs several."""

import json
import os
import re
import signal
import time

import pytest

from jobs import ON_BOTH, ON_N1, QUICK, SECOND, as_root, named, notices, wait_for
from lab import wait_until

FOLDER = "/tmp/site/records"
WORK = """import sys, time
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    sum(range(100000))
    time.sleep(0.02)
"""


@pytest.fixture
def site(lab):
    """Each node has a folder of its own, on a file system that n1 can lose."""
    watch = "ClassName=watch Favored=none DefaultFor=ALL"
    lab.policy(f"ClassName=DEFAULT Records={FOLDER}\n{QUICK}{watch}\n")
    (lab.shared / "train.py").write_text(WORK)
    for node in lab.nodes:
        lab.run("mkdir -m 755 /tmp/site", node, "root", check=True)
    yield
    for node in lab.nodes:
        lab.run("umount --lazy /tmp/site; rm -r /tmp/site", node, "root", check=True)


def kept(lab, node):
    files = lab.path(node, FOLDER).glob("*/*.json")
    return {file: json.loads(file.read_text()) for file in files}


def write_script(lab, name, text):
    (lab.shared / name).write_text(f"#!/bin/sh\n{text}\n")
    (lab.shared / name).chmod(0o755)


@pytest.mark.smoke
def test_root_keeps_the_record_of_each_long_step_under_its_programs_name(lab, site):
    write_script(lab, "wrapper.sh", "env python3 -u train.py 11; true")
    write_script(lab, "waits.sh", "srun --mpi=none ./wrapper.sh")
    write_script(lab, "job.sh", "mpirun --oversubscribe --bind-to none -n 2 python3 -m train 11")
    lab.run(f"{ON_BOTH} sleep 0.1", check=True)
    jobs = [
        lab.start("sbatch --wait --oversubscribe -N1 -w n1 --cosched=watch,report=r waits.sh"),
        lab.start("sbatch --wait --oversubscribe -N2 job.sh"),
        lab.start("srun -N1 -w n2 --mpi=none --oversubscribe --cosched=quick sleep 12"),
    ]
    wait_for(lab, "sleep", "n2")
    wait_for(lab, "python3", "n2")
    # The next daemon reads the policy anew.
    wait_for(lab, "python3", count=2)
    lab.policy(QUICK)
    os.kill(wait_for(lab, "coschedd", "n2").pid, signal.SIGKILL)
    wait_until(lambda: sum(len(kept(lab, node)) for node in lab.nodes) >= 5, "the records", 60)
    for job in jobs:
        job.kill()  # sbatch would look again only after many seconds
        job.communicate()

    found = {**kept(lab, "n1"), **kept(lab, "n2")}
    fields = ("node", "step", "class", "program", "only_waited")
    assert sorted(tuple(each[field] for field in fields) for each in found.values()) == [
        ("n1", "0", "watch", "train.py", False),
        ("n1", "batch", "watch", "train", False),
        ("n1", "batch", "watch", "waits.sh", True),
        ("n2", "0", "quick", "sleep", False),
        ("n2", "0", "watch", "train", False),
    ]
    for file, record in found.items():
        end = time.gmtime((record["start_ns"] + sum(record["time"].values())) / SECOND)
        assert file.parent.name == time.strftime("%Y-%m-%d", end)
        assert file.name == "{job}.{step}.{node}.json".format(**record)
        assert record["context_switches"] is None and record["noise"] is not None
        assert record["watched"] or record["time"]["favored_ns"] > 5 * SECOND
    own = wait_until(lambda: list((lab.shared / "r").glob("*.0.n1.json")), "the user's record")
    assert json.loads(own[0].read_text()) in found.values()
    assert "Permission denied" in lab.run(f"ls {FOLDER}", "n1").stderr
    assert "train.py" in as_root(lab, f"cosched report --json {FOLDER}").stdout


def test_a_dead_or_unsafe_folder_holds_up_no_step_and_only_root_is_told(lab, site):
    def doctor(node, user="root"):
        report = json.loads(lab.run("cosched doctor --json", node, user, timeout=30).stdout)
        (found,) = (each for each in report["findings"] if each["check"] == "records")
        return "{severity}: {text}".format(**found)

    as_root(lab, "bindfs /tmp/site /tmp/site")
    lab.run(f"mkdir -m 1777 {FOLDER}", "n2", "root", check=True)
    server = wait_for(lab, "bindfs")
    os.kill(server.pid, signal.SIGSTOP)
    try:
        jobs = [lab.start(f"{ON_BOTH} --oversubscribe sleep 10.2") for _ in range(3)]
        assert re.match("warning: .* has not answered", doctor("n1"))
        assert re.match("warning: .* is writable by others", doctor("n2", "alice"))
        for job in jobs:
            told = notices(job.communicate(timeout=40)[1])
            assert job.returncode == 0 and [line for line in told if "ecord" in line] == []
        wait_until(lambda: set(lab.node_states().values()) == {"idle"}, "the nodes to be free")
        wait_until(lambda: "has not answered for 5 s" in lab.syslog("n1"), "the log's line", 20)
        writers = named(lab, "cosched-record")
        assert [writer.uid for writer in writers] == [0, 0]  # one of them watches the other
        for writer in writers:
            assert "step_" not in lab.path("n1", f"/proc/{writer.node_pid}/cgroup").read_text()
    finally:
        os.kill(server.pid, signal.SIGCONT)
    wait_until(lambda: len(kept(lab, "n1")) == 3, "the records that have waited")
    assert "is writable by others" in lab.syslog("n2") and not kept(lab, "n2")


def test_a_step_with_a_trial_counts_no_switches(lab):
    lab.policy(QUICK)
    lab.run(f"{ON_N1} --cosched=quick,strict,trial,report=r true", check=True)
    (file,) = (lab.shared / "r").iterdir()
    record = json.loads(file.read_text())
    assert record["trial"] and record["context_switches"] is None
