"""cosched report, on made-up records. record-1.json holds format 1 as it was released."""

import json
from pathlib import Path

import pytest

SAMPLE = json.loads(Path(__file__).with_name("record-1.json").read_text())
CLUSTER = {"node_count": 5, "node_list": "n[01-02,09-10],gpu1"}
NAMES = ["n01", "n02", "n09", "n10", "gpu1"]


def save(index, **changes):
    record = {**SAMPLE, **CLUSTER, "node": NAMES[index], "node_index": index, **changes}
    Path(f"{record['job']}.{record['step']}.{NAMES[index]}.json").write_text(json.dumps(record))


def test_a_step_that_all_nodes_co_scheduled(installed):
    for index in range(5):
        save(index, max_clock_error_ns=1000 * index)
    (step,) = installed.json("report", ".")["steps"]
    assert (step["verdict"], step["shares"]["favored"]) == ("co-scheduled", 0.9)
    assert (step["flips"], step["migrations"], step["max_clock_error_ns"]) == (100, 10, 4000)
    assert len(installed("report", ".").stdout.splitlines()) < 8


def test_nodes_that_fell_out_or_are_missing_are_named_and_drawn(installed):
    save(0)
    save(3)
    lost = {**SAMPLE["time"], "favored_ns": 4 * 10**9, "out_of_sync_ns": 5 * 10**9}
    save(1, time=lost, pause_cause="no clock\x1b[2J", node="$n_02^$")
    done = installed("report", ".", "--plot", "nodes.png")
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith("Step 7.0: partly co-scheduled; class class90, 5 nodes")
    assert done.stdout.splitlines()[-3:] == [
        "  Fell out: $n_02^$ (50%)",
        "    $n_02^$: no clock?[2J",
        "  No record from: n09, gpu1",
    ]
    assert Path("nodes.png").read_bytes().startswith(b"\x89PNG")


def test_steps_are_judged_apart_and_in_order(installed):
    for step in ("10", "batch", "9"):
        save(0, step=step, node_count=2 if step == "9" else 1)
    steps = json.loads(installed("report", "--json", ".").stdout)["steps"]
    assert [(step["step"], step["verdict"]) for step in steps] == [
        ("batch", "co-scheduled"), ("9", "unproven"), ("10", "co-scheduled"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Expecting value"),
        ("[]", "list indices"),
        ('{"format": 2}', "its format is 2"),
        ('{"format": 1}', "lacks the field 'job'"),
        (json.dumps({**SAMPLE, "node_count": 10**12}), "no number in range"),
    ],
)
def test_a_damaged_record_is_named_and_the_others_count(installed, text, cause):
    save(0, node_count=1)
    Path("7.0.bad.json").write_text(text)
    done = installed("report", ".")
    assert done.returncode == 1
    assert "left out 7.0.bad.json" in done.stderr and cause in done.stderr
    assert "7.0: co-scheduled" in done.stdout


@pytest.mark.parametrize(("folder", "cause"), [(".", "holds no record"), ("x", "No such file")])
def test_no_records(installed, folder, cause):
    done = installed("report", folder)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
