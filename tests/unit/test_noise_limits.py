"""Predictions that know their limits, and files of two columns."""

import itertools
from pathlib import Path

import numpy as np
import pytest

JOB = "noise simulate --nodes 2000 --cpus 48 --grain 1ms --seconds 5 --noise"


def write_sample(name, seed, seconds):
    """Of one machine, whose detours have a long tail."""
    draw = np.random.default_rng(seed)
    count = draw.poisson(200 * seconds)
    rows = zip(
        np.sort(draw.uniform(0, seconds * 1e9, count)),
        np.minimum(5e3 * (1 + draw.pareto(1.3, count)), 4e6),
    )
    Path(name).write_text("".join(f"{start:.2f}\t{length:.2f}\n" for start, length in rows))


def test_short_traces_of_one_machine_give_intervals_that_overlap(installed):
    found = []
    for seed in range(4):
        write_sample("trace", seed, 4)
        job = f"{JOB} trace --nodes 200 --cpus 1 --class class90 --deferrable long"
        found.append(installed.json(*job.split()))

    for key in ("speedup_interval", "interval"):
        assert all(a[key][0] <= b[key][1] for a, b in itertools.permutations(found, 2))
    assert max(each["speedup"] for each in found) > 1.03 * min(each["speedup"] for each in found)
    coarse = installed(*f"{JOB} trace --nodes 100 --cpus 1 --grain 20ms".split())
    assert "Measure these 1 CPUs for 20 s" in coarse.stdout


def test_a_trace_that_is_too_thin_gives_only_how_much_more_to_measure(installed):
    write_sample("trace", 1, 4)

    done = installed(*f"{JOB} trace --plot gain.png".split())
    got = installed.json(*f"{JOB} trace --class class90".split())

    assert done.stdout.startswith("The traces are too thin") and done.stdout.count("\n") == 1
    assert done.returncode == 0 and not Path("gain.png").exists()
    assert got["slowdown"] is got["speedup"] is None
    assert got["needed"]["time_ns"] >= 960e9


def test_a_long_trace_gives_a_narrow_interval_and_both_guesses(installed):
    write_sample("trace", 1, 200)

    got = installed.json(*f"{JOB} trace --class class90 --nodes 20 --cpus 1".split())

    assert got["interval"][1] - got["interval"][0] < 0.03
    assert "too short" not in " ".join(got["notes"])
    assert got["speedup"] > 1.01 > got["if_none_deferrable"]["speedup"]


@pytest.mark.parametrize(
    ("machine", "best", "words"),
    [
        ("--cpus 128 --noise 1Hz:2500us:poisson", "a core given up", "That beats cosched"),
        ("--cpus 8 --noise 0.2Hz:1ms:poisson", "a new class", "KernelGuard=shrink"),
        ("--cpus 8 --noise 10Hz:2500us:hard", "doing nothing", "will not help"),
    ],
)
def test_the_recommendation_ranks_every_remedy(installed, machine, best, words):
    line = f"noise simulate --nodes 2000 --grain 1ms --seconds 5 --sweep {machine}".split()

    advice = installed.json(*line)["recommendation"]

    assert (advice["best"], advice["site_class"]) == (best, "class90")
    assert words in advice["text"] + (advice["policy_line"] or "")
    assert {"doing nothing", "a core given up", "class class90"} < {
        each["name"] for each in advice["ranking"]
    }
    if advice["policy_line"]:
        Path("policy").write_text(advice["policy_line"] + "\n")
        assert installed.json("check", "policy")["classes"][0]["window"] == "elastic"


def test_a_trace_of_the_last_release_is_recognised_by_its_windows(installed):
    detours = [
        (s * 10**9 + 900_050_000 + i * 2_600_000, 2_500_000) for s in range(3) for i in range(4)
    ]
    head = f"# cosched-noise 1\n# causes no\n# cpu 0 start_ns={10**18} span_ns={3 * 10**9} "
    head += "lost_ns=30000000 longest_ns=2500000 resolution_ns=9 count=12 rows=12\n"
    Path("old").write_text(head + "".join(f"{start} {length} 0\n" for start, length in detours))

    under = installed.json("noise", "report", "old")["under_class"]

    assert (under["favored_fraction"], round(under["window_fraction"], 3)) == (0, 0.1)
    assert "recorded under a class" in installed(*f"{JOB} old".split()).stderr


@pytest.mark.parametrize(("counts", "lost"), [((2000, 2000), 0), ((2000, 1000), 0.25)])
@pytest.mark.parametrize(
    ("header", "options"), [("# Frequency 10000.000000\n", []), ("", ["--columns=ftq"])]
)
def test_ftq_counts_work(installed, counts, lost, header, options):
    Path("trace").write_text(
        header + "".join(f"{i * 100_000} {counts[i % 2]}\n" for i in range(40))
    )

    assert installed.json("noise", "report", "trace", *options)["noise_fraction"] == pytest.approx(
        lost
    )


def test_a_quantum_of_ftq_that_starts_late_has_lost_that_time(installed):
    Path("trace").write_text(
        "# ftq\n" + "".join(f"{(i + 10 * (i > 5)) * 1000} 50\n" for i in range(30))
    )

    assert installed.json("noise", "report", "trace")["noise_fraction"] == pytest.approx(0.25)


def test_two_columns_that_may_be_either_are_refused(installed):
    Path("trace").write_text("".join(f"{i * 100_000} 2000\n" for i in range(40)))

    done = installed("noise", "report", "trace")

    assert done.returncode == 1 and "trace:1: the starts are evenly spaced" in done.stderr
    assert installed.json("noise", "report", "trace", "--columns=detours")["detours"] == 40
