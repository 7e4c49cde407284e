"""A job that waits for the system, on one CPU. Without a rescue, each wait lasts until a window."""

import time

import pytest

from jobs import ON_N1, PLAIN, finish, level, named, notices, records, status, wait_for
from lab import wait_until

# A wait for a window takes up to 0.9 s, and a stall of the machine's own far less.
POLICY = (
    "ClockSource=none\nClassName=class90 Window=fixed\nClassName=unrescued Rescue=no Window=fixed\n"
)
STALL_S = 0.4


@pytest.fixture(autouse=True)
def daemons(lab):
    lab.policy(POLICY)
    for kind in ("unix", "udp"):
        lab.start(f"exec poller serve {kind}", "n1", "root")
    wait_for(lab, "poller", count=2)


def run(lab, program, name="class90"):
    """The longest stall, the record's rescues, and the notices."""
    job = lab.run(f"{ON_N1} --cosched={name},strict,report=r {program}", check=True)
    (record,) = records(lab)
    return float(job.stdout.split()[-1]), record["rescues"], notices(job.stderr)


@pytest.mark.parametrize("client", ["unix 2000 0", "unix 30 50", "udp 30 50"])
@pytest.mark.smoke
def test_a_rank_that_polls_for_a_daemon_gets_its_answers(lab, client):
    longest_s, rescues, told = run(lab, f"poller poll {client}")

    assert longest_s < STALL_S
    assert rescues["count"] > 0 and rescues["time_ns"] > 0
    assert told == []
    assert {level(daemon) for daemon in named(lab, "poller")} == {PLAIN}


def test_a_thread_writes_through_fuse_beside_one_that_computes(lab):
    lab.run("cd /tmp; mkdir -p a b; chmod 777 a; bindfs a b", "n1", "root", check=True)
    try:
        longest_s, rescues, told = run(lab, "beside write 300 /tmp/b")
    finally:
        lab.run("umount /tmp/b", "n1", "root", check=True)

    assert longest_s < STALL_S
    assert rescues["held_up_by"] == "bindfs"
    assert told == []
    assert "Rescues: " in lab.run("cosched report r").stdout


def test_srun_takes_another_nodes_heavy_output_beside_a_rank_that_polls(lab):
    (lab.shared / "rank").write_text(
        "if [ $SLURM_PROCID = 1 ]; then yes $(printf %0999d 0) | head -c 200M; touch done; fi\n"
        "until [ -e done ]; do :; done\n"
    )
    step = "srun --cosched=class90,strict,report=r timeout 50 sh rank >/dev/null"

    assert lab.sbatch(f"-N2 --wrap '{step} && echo done'").endswith("done\n")

    (first,) = [record for record in records(lab) if record["node"] == "n1"]
    assert first["rescues"]["time_ns"] > 0.2e9


def test_messages_that_nobody_waits_for_are_left_to_the_window(lab):
    job = lab.start(f"exec {ON_N1} --cosched=class90,strict poller tell unix 550 100")
    wait_until(lambda: status(lab)["steps"], "the step")
    counts = [0]

    def rescues_have_stopped():
        time.sleep(1.5)
        (step,) = status(lab)["steps"]
        assert step["state"] != "paused"
        counts.append(step["rescues"]["count"])
        return counts[-1] == counts[-2] > 0

    # A stall of the machine's own can shift the beat, which is then tried again 10 s later.
    wait_until(rescues_have_stopped, "the rescues to stop", 45)
    assert finish(lab, job) == []


@pytest.mark.parametrize("program", ["beside locks 4000", "beside wake 100", "beside threads 100"])
def test_threads_that_sleep_as_a_matter_of_course_need_no_rescue(lab, program):
    lab.start("exec cosched noise inject --seconds=20 100Hz:500us", "n1", "root")

    longest_s, rescues, told = run(lab, program)

    assert longest_s < STALL_S
    # The run has about 100 bursts. The machine's own devices may get some rescues meanwhile.
    assert rescues["count"] < 30
    assert told == []


def test_without_rescue_the_harm_is_named_once_and_the_step_stands_aside(lab):
    longest_s, rescues, (line,) = run(lab, "poller poll unix 8000 0", "unrescued")

    assert "keeps waiting for poller" in line and "Rescue=yes" in line
    assert (rescues["count"], rescues["held_up_by"]) == (0, "poller")
    assert 0.04 < longest_s < rescues["held_up_ns"] / 0.8e9 < 4  # the rest of a span, at least
    report = lab.run("cosched report r")
    assert report.returncode == 1 and "keeps waiting for poller" in report.stdout
