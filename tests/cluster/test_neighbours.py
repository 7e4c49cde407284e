"""What a step leaves to other jobs on its CPU."""

import pytest

from jobs import (
    ON_N1,
    PLAIN,
    QUICK,
    finish,
    group_nice,
    levels_over,
    ran,
    status,
    wait_flipping,
    wait_for,
)
from lab import wait_until

SHARING = f"{ON_N1} --oversubscribe"


@pytest.fixture
def favored(lab):
    lab.policy(QUICK)
    job = lab.start(f"{SHARING} --cosched=quick witness spin 40")
    wait_flipping(task := wait_for(lab, "witness"))
    return job, task


def wait_for_reason(lab, words):
    wait_until(lambda: words in (status(lab)["steps"][0]["reason"] or ""), words, timeout=20)


@pytest.mark.smoke
def test_another_users_plain_job_keeps_its_share_and_ours_is_told_once(lab, favored):
    job, task = favored
    lab.start(f"{SHARING} timeout 30 md5sum /dev/zero", user="bob")
    neighbour = wait_for(lab, "md5sum")
    wait_for_reason(lab, "another job wants CPU")

    before = ran(neighbour), ran(task)
    assert levels_over(task, 1.5) == {PLAIN}
    assert 0.5 < (ran(neighbour) - before[0]) / (ran(task) - before[1]) < 2

    lab.run("scancel --signal=KILL --user=bob", user="root", check=True)
    wait_flipping(task)
    (line,) = finish(lab, job)
    assert "another job wants CPU" in line and "md5sum" not in line


def test_a_suspended_step_is_left_at_its_own_level_and_weight(lab, favored):
    job, task = favored
    job_id = status(lab)["steps"][0]["job"]

    lab.run(f"scontrol suspend {job_id}", user="root", check=True)
    wait_for_reason(lab, "suspended")
    wait_until(lambda: group_nice(task) == 0, "the step's weight")

    assert levels_over(task, 0.6) == {PLAIN}
    lab.run(f"scontrol resume {job_id}", user="root", check=True)
    wait_flipping(task)
    assert finish(lab, job) == []


def test_a_stream_of_short_processes_is_given_way_like_one_long_one(lab):
    lab.policy(QUICK + "StarvationLimit=4s\n")
    job = lab.start(f"{ON_N1} --cosched=quick witness spin 40")
    wait_flipping(task := wait_for(lab, "witness"))

    stream = lab.start("exec timeout 30 sh -c 'while :; do /bin/true; done'", "n1", "root")
    wait_for_reason(lab, "has overflowed every window")

    assert levels_over(task, 1.5) == {PLAIN}
    stream.terminate()
    wait_flipping(task)
    assert finish(lab, job)[-1].endswith("the step is not favored while this lasts")
