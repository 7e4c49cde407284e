"""Elastic windows under real Slurm, judged by what the job and the records show."""

import json
import statistics

import pytest

from jobs import MS, ON_BOTH, SECOND, phase, spans, status, wait_for
from lab import wait_until

POLICY = "ClockSource=none\nClassName=half Duty=55 Window=elastic\n"


@pytest.mark.smoke
def test_windows_open_together_and_each_node_closes_its_own(lab):
    lab.policy(POLICY)
    lab.start("exec chores work 200", "n2", "root")

    job = lab.run(f"{ON_BOTH} --cosched=half,strict,report=r witness spin 6", check=True)

    assert job.stderr == ""
    lengths = {}
    for node, favored in spans(job.stdout).items():
        firsts, lasts = zip(*favored)
        assert abs(phase(lasts, SECOND, around=550 * MS)) < 20 * MS
        lengths[node] = statistics.median((first - 550 * MS) % SECOND for first in firsts)
    assert 50 * MS < lengths["n1"] < 150 * MS
    assert 195 * MS < lengths["n2"] < 400 * MS

    record = json.loads(next(lab.shared.glob("r/*.n1.json")).read_text())
    assert record["span_ns"] == 550 * MS and record["time"]["unfavored_ns"] > 2.1 * SECOND
    assert record["windows"]["elastic"] and record["windows"]["time_ns"] < 1.5 * SECOND
    assert "Windows: " in lab.run("cosched report r", check=True).stdout


def test_a_job_of_two_nodes_holds_long_work_to_three_fifths_of_a_window(lab):
    lab.policy(POLICY)
    chores = lab.start("exec chores work 60000", "n2", "root")

    job = lab.run(f"{ON_BOTH} --cosched=half,strict witness spin 6", check=True)

    firsts = [first for first, _ in spans(job.stdout)["n2"]]
    assert 265 * MS < statistics.median((first - 550 * MS) % SECOND for first in firsts) < 400 * MS
    assert chores.poll() is None


def test_status_and_metrics_have_the_real_lengths(lab):
    lab.policy(POLICY)
    lab.start(f"{ON_BOTH} --cosched=half sleep 30")
    wait_for(lab, "sleep")

    wait_until(lambda: status(lab)["steps"][0]["windows"]["count"] > 1, "two windows")

    (step,) = status(lab)["steps"]
    assert step["window"] == "elastic" and step["windows"]["floor_ns"] in (53 * MS, 60 * MS)
    assert step["windows"]["last_ns"] >= step["windows"]["floor_ns"]
    assert "windows of " in lab.run("cosched status", "n1", "root").stdout
    assert "step_window_seconds_total{" in lab.run("cosched status --prometheus", "n1").stdout


def test_nodes_of_one_kernel_show_the_same_tick(lab):
    ticks = [json.loads(lab.run("cosched ticks --json", node).stdout) for node in lab.nodes]

    period = ticks[0]["period_ns"]
    assert period in (MS, 3333333, 4 * MS, 10 * MS)
    assert abs(phase([ticks[0]["phase_ns"]], period, around=ticks[1]["phase_ns"])) < period / 10
