"""The report's words and picture for a step's noise, on generated records."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest

import generated
from analysis import records, verdict
from analysis.cost import AFTERMATH
from generated import MS, SECOND, US, Profile, Source

LENGTH = 100 * SECOND
CHECK = Source("check.service", np.arange(5) * 20 * SECOND, 2200 * MS, programs=["python3", "ps"])
SHORT = Source("a", np.arange(0, 2 * SECOND, 100 * MS), 2 * MS)


def node(*sources, length=LENGTH, **more):
    return generated.noise(sources, length, 2, **more)


@pytest.fixture
def report(tmp_path, capsys):
    def run(*words, status=0):
        assert verdict.main([str(tmp_path), *map(str, words)]) == status
        said = capsys.readouterr().out
        return json.loads(said)["steps"][0] if "--json" in words else said.splitlines()

    return run


def test_a_watched_step_leads_with_the_answer_and_is_drawn(installed):
    worker = Source("kworker", np.arange(0, LENGTH, 50 * MS), 400 * US, kind="kernel-thread")
    generated.save_step(Path(), [node(), node(CHECK), node(worker._replace(at=worker.at + MS))])

    done = installed("report", ".", "--plot", "nodes.png")

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        "Noise cost this step up to 13% of its time. The most came from check.service, on n2.",
        "  Step 7.0: watched; class watch, 3 nodes, 100 s",
        "  check.service, on n2: up to 13%; 5 times, about every 20 s, for 2.2 s each.",
        "    It ran python3 and ps. Mend it, move it off the ranks' CPUs, or let a class defer it.",
        "  kworker, on n3: up to 0.9%; stalls of 400 us, 20 a second.",
        "    A class that favors the job would defer it.",
        "  The cost may be far less. For a figure, run an MPI job with --cosched=watch,profile.",
    ]
    assert Path("nodes.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("changes", "watched", "remedy"),
    [
        ({"kind": "script"}, False, "mend"),
        ({"kind": "kernel-thread"}, True, "class"),
        ({"kind": "kernel-thread"}, False, "move"),
        ({"kind": "kernel-thread", "realtime": True}, True, "move"),
        ({"kind": "helper"}, True, "defer"),
        ({"kind": "job"}, True, "separate"),
        ({"kind": "steal"}, True, "nothing"),
        ({"kind": "of a later release"}, True, "nothing"),
        ({"length": 400 * US}, True, "nothing"),
    ],
)
def test_each_cause_has_its_remedy(report, tmp_path, changes, watched, remedy):
    noise = node(SHORT._replace(**changes), length=2 * SECOND)
    generated.save_step(tmp_path, [noise], watched=watched)

    assert [cause["remedy"] for cause in report("--json")["noise"]["causes"]] == [remedy]
    assert report()


def test_a_favored_step_gets_the_noise_that_remained_beneath_its_own_lines(report, tmp_path):
    favored = {key: generated.RELEASED[key] for key in ("class", "time", "flips", "span_ns")}
    noise = node(SHORT, length=10 * SECOND)
    generated.save_step(tmp_path, [noise], watched=False, exemption="too many", **favored)

    lines = report("--plot", tmp_path / "both.png")

    assert lines[0].startswith("Step 7.0: co-scheduled;") and lines[1].startswith("  Time: ")
    assert lines[2] == "  Threads left out of the schedule on n1: too many"
    assert lines[-2].startswith("  The noise that remained cost this step up to 0.5% of its time.")


@pytest.mark.parametrize("changes", [{"ranks_ns": 0}, {"seen_ns": 20 * SECOND}, None])
def test_where_nothing_can_be_told_there_is_no_figure(report, tmp_path, changes):
    record = generated.record(node(CHECK))
    generated.save(tmp_path, {**record, "noise": changes and {**record["noise"], **changes}})

    step, lines = report("--json"), report()

    assert step["verdict"] == "watched" and step["noise"]["taken_fraction"] is None
    assert step["noise"]["cost"] == {"low": None, "value": None, "high": None}
    assert lines[1].startswith("  Nothing can be told") and "%" not in "".join(lines)


def test_a_step_that_only_started_blames_nobody(report, tmp_path):
    generated.save_step(tmp_path, [node(SHORT, length=7 * MS)])

    assert report("--json")["noise"]["causes"] == []


@pytest.mark.parametrize("profile", [None, Profile([0.9, 0.9], [MS] * 90)])
def test_a_quiet_step_is_not_said_to_have_lost_nothing(report, tmp_path, profile):
    generated.save_step(tmp_path, [node(profile=profile)])

    assert report()[0] == "Noise cost this step under 0.01% of its time."


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (None, "No record from: n2"),
        ({"noise": None, "watched": False, "period_ns": 0, "refusal": "no BPF"}, "n2: no BPF"),
        ({"noise": node(length=50 * SECOND)}, "Seen only in part, or not at all: n2"),
    ],
)
def test_a_node_that_was_not_seen_leaves_the_cost_open(report, tmp_path, changes, said):
    generated.save(tmp_path, generated.record(node(CHECK), 0, 2))
    if changes:
        generated.save(tmp_path, {**generated.record(node(), 1, 2), **changes})

    noise, lines = report("--json")["noise"], report()

    assert noise["cost"] == {"low": 0, "value": None, "high": 1}
    assert noise["cost_as_seen"]["high"] == pytest.approx(AFTERMATH * 0.11)
    assert "may have cost more on the others" in lines[0] and lines[-1] == f"  {said}"


def test_what_the_figures_rest_on_is_said(report, tmp_path):
    nodes = [
        node(SHORT, length=2 * SECOND, profile=Profile([c, c], [MS] * 900)) for c in (0.3, 0.9)
    ]
    for each in nodes:
        each.update(asleep_ns=3 * SECOND, unsynchronized_ns=SECOND)
    generated.save_step(tmp_path, nodes)

    said = "\n".join(report())

    assert "imbalance matters more" in said and "The slowest rank is 1, on n2." in said
    assert "waits for a CPU after wake-ups" in said and "no common clock" in said
    assert "profile" not in said


def test_a_watched_step_is_no_trial(report, tmp_path):
    trial = {"value": 2, "low": 1.5, "high": 3, "pairs": 20, "needed_ns": 0, "spoiled": False}
    trial.update(counts="calls", stayed_on=None)
    generated.save_step(tmp_path, [node(CHECK)], trial=trial)

    assert report("--summary") == ["No step had a trial."]


def test_names_stay_text(report, tmp_path):
    odd = CHECK._replace(name="_$a^$\x1b[2J" + "x" * 5000, programs=["\n$_^$"])
    generated.save_step(tmp_path, [node(odd)], node="$n_^$")

    lines = report("--plot", tmp_path / "nodes.png")

    assert "from _$a^$?[2J" in lines[0] and "It ran ?$_^$." in lines[3]


def test_more_causes_than_fit_become_one(report, tmp_path):
    nodes = [
        node(
            *(Source(f"{i}.{j}", [(32 * i + j) * 9 * MS], MS) for j in range(32)), length=2 * SECOND
        )
        for i in range(4)
    ]
    generated.save_step(tmp_path, nodes)

    noise = report("--json")["noise"]

    assert noise["causes"][0]["name"] == "other causes" and len(report()) < 12
    assert noise["bounds"]["high"] == pytest.approx(AFTERMATH * 128 / 2000)


def changed(data, value):
    """Copies of the data, each with one number or text replaced."""
    for key in data if isinstance(data, dict) else range(len(data)):
        inner = changed(data[key], value) if isinstance(data[key], (dict, list)) else [value]
        for each in inner:
            whole = copy.copy(data)
            whole[key] = each
            yield whole


SMALL = node(SHORT, length=SECOND // 2, profile=Profile([0.9, 0.5], [MS] * 400))
BAD_STALLS = [
    "1 2 0",
    "1 2 1 0",
    "1 -1 0 0",
    "1 2 0 -2",
    "1 2 0 x",
    "1 2.5 0 0",
    "9" * 30 + " 2 0 0",
]


def test_a_record_with_a_wild_value_in_its_noise_is_left_out(tmp_path):
    wild = [each for value in (float("nan"), 10**30, [[]]) for each in changed(SMALL, value)]
    wild += [{**SMALL, "longest": text} for text in [*BAD_STALLS, "1 2 0 0 " * 65]]
    wild += [{**SMALL, "sample": {"seconds": [2, 1], "stalls": ["", ""]}}]
    for index, noise in enumerate([SMALL, *wild]):
        generated.save(tmp_path, {**generated.record(SMALL, index), "noise": noise})
    (tmp_path / "7.0.copy.json").write_bytes((tmp_path / "7.0.n1.json").read_bytes())

    found, damaged = records.read([tmp_path])

    assert (len(found), len(damaged)) == (1, len(wild))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, 1, 2**63])
def test_values_that_contradict_each_other_still_give_shares(tmp_path, capsys, value):
    for job, noise in enumerate(changed(SMALL, value)):
        for index, its in enumerate([SMALL, noise]):
            generated.save(tmp_path, {**generated.record(SMALL, index, 2, job=job), "noise": its})

    verdict.main([str(tmp_path), "--json"])

    for step in json.loads(capsys.readouterr().out)["steps"]:
        cost = step["noise"]["cost_as_seen"]
        assert 0 <= cost["low"] <= (cost["value"] or cost["low"]) <= cost["high"] <= 1
