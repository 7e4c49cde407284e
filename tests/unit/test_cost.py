"""What the report says that noise cost, against an exact simulation of the job."""

import json

import numpy as np
import pytest

import generated
from analysis import figure, verdict
from analysis.cost import AFTERMATH
from generated import MS, SECOND, US, Source
from unit.synchronous import Job

BALANCED, UNBALANCED = [[1, 1]] * 3, [[1, 0.6], [0.5, 0.7], [0.8, 0.4]]
ROUNDING = 1e-4


@pytest.fixture
def told(tmp_path, capsys):
    def report(nodes, **changes):
        generated.save_step(tmp_path, nodes, **changes)
        assert verdict.main([str(tmp_path), "--json"]) == 0
        return json.loads(capsys.readouterr().out)["steps"][0]["noise"]

    return report


def at_random(name, length, rate, mean, seed, ranks=2, **more):
    draw = np.random.default_rng(seed)
    count = rate * length // SECOND
    lengths = draw.integers(mean // 2, mean * 3 // 2, count)
    return Source(
        name, draw.integers(length, size=count), lengths, draw.choice(ranks, count), **more
    )


def every(name, length, period, lasts, phase=0, **more):
    return Source(name, np.arange(phase, length, period), lasts, **more)


def holds(limits, truth):
    return limits["low"] - ROUNDING <= truth <= limits["high"] + ROUNDING


def check(told, job):
    """Returns what is told without a profile and with one, and the truth."""
    truth, profiles = job.run()
    plain, profiled = told(job.noises()), told(job.noises(profiles))
    cost, bounds = profiled["cost"], profiled["bounds"]

    assert plain["cost"] == {**plain["bounds"], "value": None} and holds(plain["bounds"], truth)
    assert bounds["low"] <= cost["low"] <= cost["value"] <= cost["high"] <= bounds["high"]
    assert holds(cost, truth) and cost["value"] == pytest.approx(truth, rel=0.25, abs=0.002)
    return plain, profiled, truth


@pytest.mark.parametrize("work", [BALANCED, UNBALANCED], ids=["balanced", "unbalanced"])
@pytest.mark.parametrize("grain", [100 * US, MS, 10 * MS, 100 * MS])
@pytest.mark.parametrize("aligned", [False, True])
def test_the_bounds_and_the_figure_hold_at_any_grain(told, work, grain, aligned):
    length = min(5000 * grain, 100 * SECOND)
    nodes = [[at_random("a", length, 40, 2 * MS, 0 if aligned else seed)] for seed in range(3)]

    plain, _, truth = check(told, Job(nodes, work, [grain], length))

    assert plain["timing"] == ("together" if aligned else "in turn")
    if work == BALANCED and grain <= MS:
        assert plain["bounds"]["high"] < 1.25 * AFTERMATH * truth


def test_a_mix_of_grains_and_much_time_in_mpi(told):
    nodes = [[at_random("a", 10 * SECOND, 30, 2 * MS, seed)] for seed in range(3)]

    check(told, Job(nodes, UNBALANCED, [200 * US] * 20 + [30 * MS], 10 * SECOND))
    check(told, Job(nodes, UNBALANCED, [5 * MS], 10 * SECOND, exchange=5 * MS))


def test_a_job_that_waits_far_more_often_than_for_collectives_gets_a_range_of_grains(told):
    nodes = [[at_random("a", 5 * SECOND, 30, 2 * MS, seed)] for seed in range(3)]
    job = Job(nodes, UNBALANCED, [MS], 5 * SECOND)
    fine, profiles = job.run()
    coarse, _ = job._replace(grains=[100 * MS]).run()
    by_hundreds = [
        each._replace(grains=np.add.reduceat(g, range(0, len(g), 100)), waits=len(g))
        for each in profiles
        for g in [each.grains]
    ]

    cost = told(job.noises(by_hundreds))["cost"]

    assert holds(cost, fine) and coarse < cost["value"] < fine and cost["low"] < 1.25 * coarse


def test_one_bad_node_is_named(told):
    length = 20 * SECOND
    nodes = [[every("check", length, 333 * MS, lasts, lasts)] for lasts in (MS, 30 * MS, 2 * MS)]

    for noise in check(told, Job(nodes, BALANCED, [7 * MS], length))[:2]:
        (cause,) = noise["causes"]
        assert (noise["worst_node"], cause["nodes"], cause["main_nodes"]) == (
            "n2", ["n2", "n3", "n1"], 1,
        )  # fmt: skip


def seconds_by_draw(length):
    first = generated.START // SECOND
    seconds = sorted(range(first + 1, first + length // SECOND - 9), key=generated.draw)
    return [second * SECOND - generated.START for second in seconds]


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("stalls", [1, 150], ids=["among the longest", "too many for those"])
def test_a_cron_job_counts_once_whether_or_not_the_sample_has_it(told, sampled, stalls):
    length = 300 * SECOND
    at = seconds_by_draw(length)[0 if sampled else -1] + np.arange(stalls) * 6 * MS
    cron = Source("cron", at, 600 * MS // stalls)
    nodes = [[at_random("a", length, 1, 200 * US, seed, ranks=1), cron] for seed in range(3)]

    for noise in check(told, Job(nodes, [[1]] * 3, [100 * MS], length))[:2]:
        first = noise["causes"][0]
        assert first["name"] == "cron" and first["bounds"]["high"] == pytest.approx(
            AFTERMATH * 0.002, rel=0.05
        )


def test_a_light_cause_on_the_slowest_rank_ranks_above_a_heavy_one_that_meets_slack(told):
    length = 20 * SECOND
    nodes = [[every("heavy", length, 31 * MS, 3 * MS)], [every("light", length, 53 * MS, MS)]]
    job = Job(nodes, [[0.5], [1]], [10 * MS], length)

    plain, profiled, _ = check(told, job)

    assert [cause["name"] for cause in plain["causes"]] == ["heavy", "light"]
    assert [(c["name"], c["remedy"]) for c in profiled["causes"]] == [
        ("light", "mend"), ("heavy", "nothing"),
    ]  # fmt: skip
    for cause in profiled["causes"]:
        assert cause["cost"]["value"] == pytest.approx(job.saved_without(cause["name"]), abs=0.001)
    assert profiled["worst_node"] == "n2"
    assert profiled["imbalance"] == {
        "cost": pytest.approx(0.25, abs=0.01), "rank": 1, "node": "n2", "dominates": True,
    }  # fmt: skip


def test_causes_that_hide_each_other_are_not_called_harmless(told):
    nodes = [[every(name, 5 * SECOND, 50 * MS, 5 * MS)] for name in "ab"]

    _, noise, _ = check(told, Job(nodes, [[1], [1]], [MS], 5 * SECOND))

    assert noise["masked"] and noise["causes"][0]["cost"]["value"] < ROUNDING
    assert [cause["remedy"] for cause in noise["causes"]] == ["mend", "mend"]


@pytest.mark.parametrize("grain", [200 * US, 10 * MS])
@pytest.mark.parametrize(("apart", "remedy"), [(0, "nothing"), (1300 * US, "ticks")])
def test_ticks_count_by_their_phase(told, grain, apart, remedy):
    ticks = [every("tick", SECOND, 4 * MS, 40 * US, i * apart, kind="tick") for i in range(3)]
    nodes = [[generated.on_all(2, each)] for each in ticks]

    plain, _, _ = check(told, Job(nodes, BALANCED, [grain], SECOND))

    assert plain["bounds"] == pytest.approx(
        {"low": 0.01, "high": AFTERMATH * (0.03 if apart else 0.01)}
    )
    assert plain["causes"][0]["remedy"] == remedy


@pytest.mark.parametrize("grain", [200 * US, 10 * MS])
@pytest.mark.parametrize(("kind", "rate", "mean"), [("interrupt", 800, 20 * US), ("steal", 40, MS)])
def test_stalls_of_which_only_the_sums_are_known(told, grain, kind, rate, mean):
    length = 3000 * grain
    nodes = [[at_random("a", length, rate, mean, seed, kind=kind)] for seed in range(3)]

    check(told, Job(nodes, BALANCED, [grain], length))


def test_a_sample_that_is_too_large_to_replay_is_thinned(told, monkeypatch):
    monkeypatch.setattr(figure, "MOST_STALLS", 2000)
    nodes = [[at_random("a", 40 * SECOND, 60, MS, seed)] for seed in range(8)]

    check(told, Job(nodes, [[1, 0.9]] * 8, [10 * MS], 40 * SECOND))


def test_only_the_seconds_that_all_nodes_have_are_laid_over_each_other(told):
    length = 100 * SECOND
    common = every("common", length, 100 * MS, 5 * MS)
    chatter = every("chatter", length, 2500 * US, 50 * US, rank=1)
    nodes = [generated.noise(each, length, 2) for each in ([common], [chatter, common])]

    first = told(nodes)["causes"][0]

    assert len(nodes[0]["sample"]["seconds"]) > len(nodes[1]["sample"]["seconds"])
    assert first["name"] == "common" and first["bounds"]["high"] == pytest.approx(
        AFTERMATH * 0.05, rel=0.02
    )


def test_without_a_common_clock_the_nodes_are_taken_to_stall_in_turn(told):
    job = Job([[every("a", 5 * SECOND, 100 * MS, 5 * MS)]] * 3, [[1]] * 3, [MS], 5 * SECOND)
    truth, profiles = job.run()
    nodes = job.noises(profiles)
    nodes[1]["unsynchronized_ns"] = 2 * SECOND

    noise = told(nodes)

    assert noise["timing"] == "assumed in turn" and noise["bounds"]["high"] == pytest.approx(
        AFTERMATH * 0.15
    )
    assert holds(noise["cost"], truth) and noise["cost"]["value"] > 2 * truth
