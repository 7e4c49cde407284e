"""Predictions from watched jobs' records, and the decision that they end in."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import generated
from analysis import engine, recorded_job
from analysis.classes import Class
from analysis.recorded_noise import Recorded
from analysis.sources import Source as Simulated
from generated import MS, SECOND, US, Profile, Source
from lab import paths

LENGTH, RANKS = 200 * SECOND, 8
QUICK = "--seconds 5 --grain 5ms"


def daemon(name, hertz, length, seed=0, span=LENGTH, **more):
    """At random, but never two at once."""
    slots = np.random.default_rng(seed).choice(
        span // (2 * length), int(hertz * span / SECOND), False
    )
    return Source(name, np.sort(slots) * 2 * length, length, **more)


def save(sources_of, nodes=4, length=LENGTH, ranks=RANKS, profile=None, folder="runs/1", **changes):
    noises = [generated.noise(sources_of(n), length, ranks, profile) for n in range(nodes)]
    generated.save_step(Path(folder), noises, **changes)


def one_bad_node(node):
    light = [daemon("light.service", 1, 100 * US, node)]
    return light + [daemon("check.service", 5, 10 * MS, programs=["ps"])] * (node == 2)


@pytest.fixture
def run(installed):
    return lambda line: installed("noise", "simulate", *line.split())


@pytest.fixture
def simulate(installed):
    return lambda line: installed.json("noise", "simulate", "--noise", "runs", *line.split())


@pytest.fixture
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda: Recorded(recorded_job.read([Path("runs")]), ()).sources()


def test_it_works_as_typed_and_ends_in_one_sentence(run):
    save(one_bad_node, nodes=16)

    lines = run("--noise runs --nodes 2000").stdout.splitlines()

    assert "2,000 x 8 CPUs, at a grain of 1 ms" in lines[0]
    assert "The grain of 1 ms is assumed" in " ".join(lines)
    assert "n3, of 16 recorded nodes. The same share is assumed here: 125 of 2,000" in " ".join(
        lines
    )
    assert lines[-1].startswith("Simulated for 2,000 nodes: mend check.service on n3, which")
    assert lines[-2] == "" and ". " not in lines[-1]


def test_one_bad_node_is_neither_smeared_nor_taken_for_all(simulate):
    save(lambda node: [daemon("hog.service", 20, 10 * MS)] * (node == 2), nodes=64)

    got = simulate("--nodes 64 --grain 100ms --class 1s:90")

    # That node has 80% of a CPU, and twice as much work as a window holds.
    assert got["plain_slowdown"] == pytest.approx(1 / 0.8, abs=0.02)
    assert got["starvation"]["sustained"]
    assert got["unlike_nodes"] == [
        {"nodes": ["n3"], "causes": ["hog.service"], "simulated_nodes": 1}
    ]


@pytest.mark.parametrize("job_class", [None, Class("c", 1e9, 90, elastic=True)])
def test_the_two_engines_agree_on_unlike_nodes(installation, monkeypatch, job_class):
    monkeypatch.setattr(engine, "ENGINE", paths.BUILD / "libexec/cosched-simulate")
    noise = (
        Simulated(100e6, 5e6, True, False, of_node=True, nodes=(0, 1 / 16)),
        Simulated(50e6, 0.4e6, True, True, nodes=(1 / 16, 1 / 8)),
        Simulated(1e9, 2e6, True, False, of_node=True),
        Simulated(4e6, 10e3, False, True),
    )
    setting = engine.Setting(32, 4, (engine.Superstep(0, 2e6),), noise, 40e9, job_class=job_class)

    each, slowest = (engine.simulate(setting, exact).slowdown.value for exact in (True, False))
    everywhere = replace(setting, sources=tuple(s._replace(nodes=(0, 1)) for s in noise))

    assert slowest - 1 == pytest.approx(each - 1, rel=0.2)
    assert engine.simulate(everywhere).slowdown.value - 1 > 2 * (each - 1)


def test_a_source_of_half_the_nodes_leaves_the_others_their_share_of_the_rest(
    installation, monkeypatch
):
    monkeypatch.setattr(engine, "ENGINE", paths.BUILD / "libexec/cosched-simulate")
    noise = Simulated(100e9, 2e6, True, True), Simulated(1e9, 1e3, True, True, nodes=(0, 0.5))
    setting = engine.Setting(2000, 1, (engine.Superstep(0, 2e6),), noise, 100e9)

    assert engine.simulate(setting).slowdown.value == pytest.approx(1.04, abs=0.005)


def test_each_kind_of_cause_has_its_nature_and_its_exact_sum(sources):
    kinds = [
        ("a.service", "service", False),
        ("rt.service", "service", True),
        ("ksoftirqd", "kernel-thread", False),
        ("kswapd", "kernel-thread", False),
        ("nic", "interrupt", False),
        ("progress", "helper", False),
        ("coschedd", "cosched", False),
    ]
    at = np.arange(2000) * 100 * MS
    causes = [
        Source(name, at + i * 10 * MS, (20 << i) * US, kind=kind, realtime=realtime)
        for i, (name, kind, realtime) in enumerate(kinds)
    ]
    save(lambda _: causes, nodes=1)

    found = sorted(sources(), key=lambda source: source.length)

    assert [(s.hard, s.bound, s.of_node) for s in found] == [
        (False, False, True),
        (True, False, True),
        (False, True, False),
        (False, False, True),
        (True, True, False),
        (True, True, False),
        (True, True, True),
    ]
    assert [s.work(RANKS) for s in found] == pytest.approx([2e-4 * 2**i for i in range(7)])


def test_a_rare_job_keeps_its_weight_and_its_length(sources):
    """Whole seconds cut it, and it is beside a daemon that fills the sample."""
    hour, at = 3600 * SECOND, np.arange(4) * 900 * SECOND + 400 * MS
    save(lambda _: [Source("cron", at, 600 * MS), daemon("d", 20, MS, span=hour, rank=1)], 1, hour)

    rare = max(sources(), key=lambda source: source.length)

    assert (rare.length, rare.gap) == pytest.approx((600 * MS, 900 * SECOND))


def test_a_class_defers_a_spell_of_short_stalls_as_one(sources):
    at = np.add.outer(np.arange(4) * 50 * SECOND, np.arange(200) * 6 * MS).ravel()
    save(lambda _: [Source("cron", at, 3 * MS)], nodes=1)

    assert max(source.lumped().length for source in sources()) == pytest.approx(600 * MS, rel=0.02)


@pytest.mark.parametrize(("apart", "nodes"), [(10 * MS, (1, 1)), (5 * SECOND, (0, 1))])
def test_a_job_that_strikes_all_nodes_at_once_counts_once(sources, apart, nodes):
    save(lambda node: [Source("cron", np.arange(4) * 50 * SECOND + node * apart, 200 * MS)])

    assert {source.nodes for source in sources()} == {nodes}


def test_more_cpus_do_not_multiply_a_daemon_and_signatures_add_up(simulate):
    save(lambda node: [daemon("d.service", 2, 2 * MS, node)])
    few, many, more = (
        simulate(f"--nodes 100 {QUICK} {options}")["slowdown"]
        for options in ("", "--cpus 128", "--noise 1Hz:2ms")
    )

    assert many == pytest.approx(few, rel=0.02) and more > few + 0.1


def test_a_mere_instant_at_real_time_priority_is_no_fault(simulate):
    noise = generated.noise([daemon("d.service", 2, 2 * MS)], LENGTH)
    noise["causes"][0]["realtime_ns"] = 0.5 * US
    generated.save_step(
        Path("runs"), [{**noise, "seen_ns": 10**4 * LENGTH, "ranks_ns": 10**4 * LENGTH}]
    )

    assert simulate(f"--nodes 100 {QUICK}")["slowdown"] < 1.01


def several(node):
    return [daemon(f"d{i}.service", 0.5, 3 * MS, 10 * node + i) for i in range(4)]


@pytest.mark.parametrize(
    ("sources_of", "options", "action", "words"),
    [
        (several, "--cpus 4", "class", "use the class class90,"),
        (several, "--cpus 128", "core", "give up a core"),
        (lambda n: [daemon("nic", 5, MS, n, kind="interrupt")], "", "nothing", "no mended service"),
        (
            lambda n: [daemon("another job", 5, MS, n, kind="job")],
            "",
            "mend",
            "free of another job",
        ),
        (lambda _: [], "--nodes 10", "nothing", "under 1%"),
    ],
)
def test_the_decision(simulate, sources_of, options, action, words):
    save(sources_of)

    decided = simulate(f"--nodes 2000 {QUICK} {options}")["recommendation"]

    assert decided["action"] == action and words in decided["text"]


def test_the_grain_is_the_profiles(simulate):
    save(several, profile=Profile([0.9] * RANKS, [8 * MS] * 300 + [40 * MS] * 100))

    assert simulate("--nodes 100 --seconds 5")["grain_ns"] == pytest.approx(16 * MS)


def test_without_a_cause(simulate, run):
    save(one_bad_node)
    job = f"--nodes 100 {QUICK} --without"

    assert simulate(f"{job} check.service")["slowdown"] < 1.02
    for name, hint in (
        ("chek.service", "did you mean check.service?"),
        ("ps", "beneath check.service"),
    ):
        done = run(f"--noise runs {job} {name}")
        assert done.returncode == 2 and hint in done.stderr


def test_records_of_a_class_are_left_out_or_refused(run):
    save(several, nodes=1, watched=False, **{"class": "class90"})
    refused = run(f"--noise runs --nodes 10 {QUICK}")
    save(lambda _: [], folder="runs/2", job=2)
    done = run(f"--noise runs/1 runs/2 --nodes 10 {QUICK}")

    assert refused.returncode == 1 and "1 record of the class class90, which" in refused.stderr
    assert "left out 1 record of the class class90" in done.stderr and "under 1%" in done.stdout


def test_a_class_that_only_watches_is_no_remedy(installed):
    save(several)
    Path("policy").write_text("ClassName=watch Favored=none\n")
    job = f"--conf policy noise simulate --noise runs --nodes 2000 --cpus 4 {QUICK}".split()

    got = installed.json(*job, "--sweep")

    assert "watch" not in json.dumps(got) and "use a new class" in got["recommendation"]["text"]
    assert "only watches" in installed(*job, "--class=watch").stderr


def test_a_mere_launch_bounds_nothing(simulate):
    at = np.arange(6) * 15 * MS
    save(lambda _: [Source("a", at, 5 * MS), Source("b", at[:2] + 6 * MS, 7 * MS)], 1, 100 * MS, 1)

    assert simulate("--nodes 2000")["needed"]


def test_thin_records_give_only_how_much_more_to_record(run):
    def save_for(seconds):
        lengths = np.tile([60 * MS, 8 * MS, *[MS] * 18], seconds // 5)
        at = np.arange(len(lengths)) * 250 * MS
        save(lambda node: [Source("d", at + node * 100 * MS, lengths)], 2, seconds * SECOND)

    save_for(5)
    done = run("--noise runs --nodes 200 --plot gain.svg")
    got = json.loads(run("--noise runs --nodes 200 --json").stdout)
    save_for(got["needed"]["time_ns"] // 2 // SECOND)

    assert done.returncode == 0 and not Path("gain.svg").exists()
    assert done.stdout.startswith("The records are too thin") and done.stdout.count("\n") == 1
    assert got["slowdown"] is got["interval"] is got["recommendation"] is None
    assert "mend d" in run("--noise runs --nodes 200").stdout
