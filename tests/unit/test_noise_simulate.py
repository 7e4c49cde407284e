"""The simulator, against closed forms, the papers and itself. It is seeded, so nothing varies."""

from pathlib import Path

import pytest

RARE, FREQUENT = "10Hz:2500us", "1000Hz:25us"


@pytest.fixture
def simulate(installed):
    return lambda line: installed.json("noise", "simulate", *line.split())


@pytest.fixture
def slowdown(simulate):
    return lambda line: simulate(line)["slowdown"]


def test_one_rank_loses_just_the_noises_share(slowdown):
    for options in ("", "--class 1s:90", "--pattern broadcast"):
        got = slowdown(f"--nodes 1 --grain 1ms --noise 10Hz:5ms {options}")
        assert got == pytest.approx(1 / 0.95, abs=0.002)


def test_equation_1_of_the_fugaku_paper(simulate):
    got = simulate("--nodes 100000 --grain 250us --noise 500s:1ms")

    assert got["slowdown"] == pytest.approx(1.2, abs=0.02)
    assert got["interval"][0] < got["slowdown"] < got["interval"][1]
    assert got["simulated"]


def test_ferreiras_signatures_come_in_the_papers_order(slowdown):
    def lost(noise, pattern="allreduce"):
        return slowdown(f"--nodes 1024 --grain 1ms --noise {noise} --pattern {pattern}") - 1

    assert lost(RARE) > 20 * lost(FREQUENT)
    assert lost(RARE) > lost(RARE, "neighbours") > 5 * lost(RARE, "broadcast")


@pytest.mark.parametrize("job_class", ["", "--class 1s:90", "--class 1s:90 --skew 200ms"])
@pytest.mark.parametrize(
    "noise", [RARE, f"{RARE}:poisson", f"2Hz:5ms:poisson --noise {FREQUENT}:hard"]
)
def test_the_two_engines_agree_where_they_meet(slowdown, noise, job_class):
    """Up to 64 ranks each is followed. Beyond, only the slowest is drawn."""
    each, slowest = (
        slowdown(f"--nodes {nodes} --grain 500us --seconds 40 --noise {noise} {job_class}")
        for nodes in (64, 65)
    )
    assert slowest - 1 == pytest.approx(each - 1, rel=0.2)


def test_a_class_defers_daemons_and_not_interrupts_and_skew_undoes_it(simulate, slowdown):
    job = "--nodes 4096 --grain 1ms --class 1s:90 --noise"
    soft, hard = simulate(f"{job} {RARE}"), simulate(f"{job} {RARE}:hard")

    assert soft["plain_slowdown"] > 3
    assert 1.025 < soft["slowdown"] < 1 / 0.9
    assert hard["slowdown"] == pytest.approx(hard["plain_slowdown"], rel=0.02)
    assert slowdown(f"{job} {RARE} --skew 500ms") > 1.3
    assert soft["starvation"] == {"overflow_fraction": 0, "sustained": False}


@pytest.mark.parametrize("nodes", [2, 1000])
def test_work_beyond_the_window_is_starvation(installed, nodes):
    line = f"noise simulate --nodes {nodes} --grain 1ms --class 1s:90 --noise 10Hz:15ms".split()

    assert installed.json(*line)["starvation"] == {"overflow_fraction": 1, "sustained": True}
    assert "Starvation" in installed(*line).stdout


def test_spare_cpus_take_the_daemons_at_a_price(slowdown):
    job = f"--nodes 1000 --cpus 16 --grain 1ms --noise {RARE}"

    assert slowdown(f"{job} --spare core") == pytest.approx(16 / 15, abs=0.001)
    assert slowdown(f"{job} --spare core --nodes 1") == pytest.approx(16 / 15, abs=0.001)
    assert 1.1 < slowdown(f"{job} --spare siblings") < 0.6 * slowdown(job)


def test_the_networks_cost_is_a_part_of_the_noiseless_time(slowdown):
    job = f"--nodes 1024 --grain 1ms --noise {RARE}"
    assert 1 < slowdown(f"{job} --latency 1ms") < 0.5 * slowdown(job)


def test_a_seed_repeats_a_run(slowdown):
    job = f"--nodes 100 --grain 1ms --noise {RARE}:poisson --seed"
    assert slowdown(f"{job} 5") == slowdown(f"{job} 5") != slowdown(f"{job} 6")


def test_a_trace_acts_like_its_signature(slowdown):
    Path("trace").write_text("".join(f"{i}00000000\t2500000\n" for i in range(1, 200)))
    job = "--nodes 500 --grain 1ms --noise"

    assert slowdown(f"{job} trace") == pytest.approx(slowdown(f"{job} {RARE}"), rel=0.02)


def test_a_sweep_recommends_and_draws(simulate):
    got = simulate(f"--nodes 2000 --cpus 16 --grain 1ms --noise {RARE} --plot sweep.svg")

    curves = {curve["name"]: curve["slowdown"] for curve in got["curves"]}
    assert list(curves) == ["plain", "class class90", "a core given up", "idle siblings"]
    assert curves["plain"][0] < curves["plain"][-1]
    assert got["recommendation"]["helps"]
    assert got["recommendation"]["slowdown"] < 1.12
    assert "Simulated" in Path("sweep.svg").read_text()


@pytest.mark.parametrize(
    ("noise", "why"), [(f"{RARE}:hard", "cannot defer"), ("1Hz:1us", "under 1%")]
)
def test_a_sweep_says_when_nothing_helps(installed, noise, why):
    done = installed(*f"noise simulate --nodes 200 --grain 1ms --sweep --noise {noise}".split())

    assert done.stdout.startswith("Simulated")
    assert "cosched will not help" in done.stdout
    assert why in done.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--grain 1ms --noise 10Hz:2500", "not a signature"),
        ("--grain 1ms --noise 10Hz", "not a signature"),
        ("--grain 1ms --noise missing", "No such file"),
        (f"--grain fast --noise {RARE}", "not a time"),
        (f"--grain 1ns --noise {RARE}", "supersteps"),
        (f"--grain 1ms --noise {RARE} --class class9", "the policy has class90"),
        (f"--grain 1ms --noise {RARE} --class 300ms:90", "divides one second"),
        (f"--grain 1ms --noise {RARE} --spare core", "none to give up"),
        ("--grain 1ms --noise 1Hz:500ms --noise 1Hz:500ms", "75%"),
        (f"--profile /dev/null --noise {RARE}", "not JSON"),
    ],
)
def test_bad_input_names_its_cause(installed, options, cause):
    done = installed("noise", "simulate", "--nodes=4", *options.split())

    assert done.returncode != 0
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
