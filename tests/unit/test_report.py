"""cosched report, on made-up records. record-1.json holds format 1 as it was released."""

import json
import shutil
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
    assert len(installed("report", ".").stdout.splitlines()) < 9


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
        ("[]", "not a JSON object"),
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


def judged(installed, *words):
    return json.loads(installed("report", "--json", *(words or ["."])).stdout)


def test_records_are_found_in_the_folders_below_and_copies_count_once(installed):
    save_trial(1, 1.1, nodes=2)
    save_trial(2, 1.2, nodes=2)
    alone = judged(installed, "runs/1", "runs/2")
    shutil.copytree("runs", "runs/old/backup")
    shutil.copy("runs/1/1.0.n0.json", "runs/1/1.0.n0 (copy).json")

    assert judged(installed, "runs") == alone and alone["trials"][0]["trials"] == 2


def test_a_record_that_is_named_counts_whatever_its_name(installed):
    Path("renamed").write_text(json.dumps(SAMPLE))
    Path("plot.png").write_bytes(b"\x89PNG")

    assert len(installed.json("report", "renamed", "plot.png")["steps"]) == 1


def test_nodes_with_different_schedules_are_named(installed):
    for index in range(5):
        save(index, **({"span_ns": 8 * 10**8} if index == 3 else {}))

    done = installed("report", ".")

    assert done.returncode == 1 and "7.0: out of step" in done.stdout
    assert done.stdout.splitlines()[-1] == "  Favored for 800 ms of every 1 s: n10"


@pytest.mark.parametrize(
    "later",
    [
        {"start_ns": SAMPLE["start_ns"] + 3600 * 10**9},
        {"node_list": "gpu1,n[09-10],n[01-02]"},
        {"restart": 1},
    ],
)
def test_an_earlier_run_of_a_requeued_job_hides_no_missing_node(installed, later):
    for index in range(5):
        save(index, **(later if index < 2 else {}))

    steps = judged(installed)["steps"]

    assert [step["verdict"] for step in steps] == ["unproven"] * 2
    assert sorted(len(step["missing"]) for step in steps) == [2, 3]
    assert installed("report", ".").stdout.count("(the run of ") == 2


@pytest.mark.parametrize(
    ("cause", "seconds", "verdict"),
    [
        ("warm-up", 3, "co-scheduled"),
        ("trial", 5, "co-scheduled"),
        ("many births", 0.5, "co-scheduled"),
        ("many births", 3, "partly co-scheduled"),
        ("suspended", 5000, "co-scheduled"),
        ("crowding", 0.5, "partly co-scheduled"),
        ("another job", 0.5, "partly co-scheduled"),
        ("starvation", 0.5, "partly co-scheduled"),
    ],
)
def test_a_warm_up_fails_no_job_and_each_pause_has_its_cause(installed, cause, seconds, verdict):
    ns = int(seconds * 1e9)
    save(
        0,
        node_count=1,
        time={**SAMPLE["time"], "paused_ns": ns},
        pauses=[{"cause": cause, "time_ns": ns}],
    )

    (step,) = judged(installed)["steps"]

    assert step["verdict"] == verdict
    assert [node["cause"] for node in step["fell_out"]] == [cause] * (verdict != "co-scheduled")
    assert sum(step["spent"].values()) == pytest.approx(1)


def paused(seconds, **causes):
    """The fields of a record with those pauses, by seconds."""
    pauses = [
        {"cause": name.replace("_", " "), "time_ns": int(s * 1e9)} for name, s in causes.items()
    ]
    return {"time": {**SAMPLE["time"], "paused_ns": int(seconds * 1e9)}, "pauses": pauses}


def rescued(seconds, held_up, by="nfsd"):
    times = {"time_ns": int(seconds * 1e9), "held_up_ns": int(held_up * 1e9)}
    return {"rescues": {"count": 9, **times, "held_up_by": by}}


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        (rescued(1.9, 0.19), "co-scheduled"),
        (rescued(0, 0.21), "hindered"),
        (rescued(2.1, 0), "hindered"),
        ({**rescued(0, 0.21), **paused(1000, suspended=1000)}, "hindered"),
        ({**rescued(0, 0.21), "node_count": 2}, "hindered"),
        ({**rescued(0, 1), **paused(2, held_up=2)}, "partly co-scheduled"),
        (paused(1001, suspended=1000, starvation=1), "partly co-scheduled"),
    ],
)
def test_a_loss_counts_against_the_time_that_the_step_ran(installed, fields, verdict):
    save(0, **{"node_count": 1, **fields})

    assert judged(installed)["steps"][0]["verdict"] == verdict


def test_a_hindered_step_says_what_it_lost_where_and_to_what(installed):
    for index, fields in enumerate([{}, rescued(3, 0, None), rescued(9.5, 0.5), {}, {}]):
        save(index, **fields)

    done, (step,) = installed("report", "."), judged(installed)["steps"]

    assert done.returncode == 1 and done.stdout.startswith("Step 7.0: hindered;")
    assert done.stdout.splitlines()[-2:] == [
        "  Hindered: n09 (100%), n02 (30%)",
        "    n09: 500 ms (5.0%) held up and 9.5 s (95.0%) in rescues, as the job waited for the "
        "system's work, longest for nfsd",
    ]
    assert [(n["node"], n["held_up_share"], n["held_up_by"]) for n in step["hindered"]] == [
        ("n09", 0.05, "nfsd"), ("n02", 0, None),
    ]  # fmt: skip
    assert step["worst_node"]["spent"]["held_up"] == 0.05  # though windows and rescues fill it all


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (paused(5, clock=5), "some words"),
        ({**paused(5, clock=4, crowding=1), "longest_pause": "clock"}, "some words"),
        (paused(5, no_daemon=4, crowding=1), "coschedd died, or was told to exit"),
        # As release 1.1.0 wrote them, with the words of the last pause and no cause for a crash.
        (paused(5, clock=4, crowding=1), "clock"),
        (paused(5, crowding=1), "coschedd died, or was told to exit"),
    ],
)
def test_the_cause_is_that_of_the_longest_pause_and_the_pauses_add_up(installed, fields, cause):
    save(0, node_count=1, pause_cause="some words", **fields)

    (step,) = judged(installed)["steps"]

    assert [node["cause"] for node in step["fell_out"]] == [cause]
    assert sum(each["share"] for each in step["pauses"]) == pytest.approx(step["shares"]["paused"])


def test_the_worst_node_is_the_one_that_gave_up_the_most(installed):
    for index in range(5):
        windows = {
            "elastic": True,
            "count": 10,
            "time_ns": 6 * 10**8,
            "longest_ns": 1,
            "overflowed": 0,
        }
        rescues = {"count": 1, "time_ns": 10**8 * (index == 2), "held_up_ns": 0, "held_up_by": None}
        save(index, windows=windows, rescues=rescues)

    assert "Worst node: n09, with 6.0% windows, 1.0% rescues" in installed("report", ".").stdout


def save_trial(job, value, nodes=1, spoiled_on=None, program="lmp", margin=0.02):
    Path(f"runs/{job}").mkdir(parents=True)
    for index in range(nodes):
        trial = {
            "value": value,
            "low": value - margin,
            "high": value + margin,
            "pairs": 20,
            "needed_ns": 0,
            "spoiled": index == spoiled_on,
            "counts": "collectives",
            "stayed_on": None,
        }
        record = {
            **SAMPLE,
            "job": job,
            "node_count": nodes,
            "node_index": index,
            "trial": trial,
            "program": program,
        }
        Path(f"runs/{job}/{job}.0.n{index}.json").write_text(json.dumps(record))


@pytest.mark.parametrize(
    ("other", "doubt", "remark"),
    [
        ({"class_blocks": 19, "lost_blocks": 1}, None, None),
        ({"aside_blocks": 3}, None, "n1 had stepped aside in 3 of 20 blocks with the class (x)"),
        ({"aside_blocks": 11}, "n1 had stepped aside in 11 of 20 blocks with the class (x)", ""),
        ({"lost_blocks": 3}, "n1 could not take part in 3 of 20 blocks with the class (x)", ""),
        ({"class_blocks": 9}, "n1 had the trial for only 9 of 20 blocks with the class", ""),
        ({"origin_ns": 2}, "the nodes had different blocks", ""),
    ],
)
def test_a_trial_is_judged_by_how_its_worst_node_kept_to_it(installed, other, doubt, remark):
    save_trial(1, 1.1, nodes=2)
    for index, path in enumerate(sorted(Path("runs/1").iterdir())):
        record = {**json.loads(path.read_text()), "node": f"n{index}"}
        record["trial"].update(
            {"origin_ns": 1, "class_blocks": 20, "cause": "x"}, **other if index else {}
        )
        path.write_text(json.dumps(record))

    trial = judged(installed, "runs")["steps"][0]["trial"]

    assert (trial["no_result"], trial["value"]) == (doubt, None if doubt else 1.1)
    assert doubt or trial["stepped_aside"] == remark


def test_many_trials_do_not_make_a_loss_of_the_methods_own_error(installed):
    for job in range(1, 21):
        save_trial(job, 0.9996, margin=0.0012)

    (lmp,) = judged(installed, *Path("runs").iterdir())["trials"]

    assert 0.998 < lmp["low"] < 1 < lmp["high"] < 1.001


def test_many_jobs_are_summed_up_by_program_and_size(installed):
    for job, value in enumerate((1.1, 1.2, 1.1, 1.2), 1):
        save_trial(job, value, nodes=2)
    save_trial(5, 9, nodes=2, spoiled_on=1)
    save_trial(6, 0.9, program="$_odd^$")
    folders = sorted(Path("runs").iterdir())

    odd, lmp = judged(installed, *folders, folders[0])["trials"]
    done = installed("report", "--summary", "--plot", "gain.png", *folders)

    assert (lmp["node_count"], lmp["trials"], lmp["results"]) == (2, 5, 4)
    assert 1 < lmp["low"] < 1.1 < lmp["value"] < 1.2 < lmp["high"]
    assert odd["high"] < 1 and "a loss" in done.stdout and len(done.stdout.splitlines()) == 3
    assert Path("gain.png").read_bytes().startswith(b"\x89PNG")
