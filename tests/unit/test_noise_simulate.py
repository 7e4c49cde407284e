"""The simulator, against closed forms, the papers and itself. It is seeded, so nothing varies."""

import json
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
    got = installed.json(*line, "--seconds=200")

    assert got["starvation"]["overflow_fraction"] > 0.9 and got["starvation"]["sustained"]
    assert got["slowdown"] > 1.16  # the work is done all the same, in pauses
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
    assert list(curves) == [
        "plain",
        "class class90",
        "a core given up",
        "class class90 and that core",
        "idle siblings",
    ]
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


def test_an_elastic_window_costs_its_floor_or_the_worst_cpus_work(slowdown):
    job = "--nodes 2000 --cpus 128 --grain 1ms --noise 1Hz:2500us:poisson --class 1s:90"
    fixed, elastic, shrunk, unspread = (
        slowdown(job + how)
        for how in ("", ":elastic", ":elastic:shrink", ":elastic:shrink --spreading no")
    )

    assert fixed - 1 == pytest.approx(0.1, rel=0.1)
    assert elastic - 1 == pytest.approx(0.053, rel=0.1)
    assert shrunk - 1 == pytest.approx(0.009, rel=0.25)
    # Of 256,000 CPUs, the worst has had eight or nine bursts in a second.
    assert unspread - 1 == pytest.approx(8.5 * 0.0025, rel=0.25)


@pytest.mark.parametrize("cpus", [1, 64])
def test_one_long_piece_of_work_does_not_spread(slowdown, cpus):
    job = f"--nodes 2000 --cpus {cpus} --grain 1ms --class 1s:90:elastic:shrink"

    assert slowdown(f"{job} --noise {200 * cpus}s:30ms:poisson") == pytest.approx(1.033, abs=0.003)


def test_long_work_is_held_back_but_done_within_ten_seconds(slowdown):
    job = "--nodes 2000 --cpus 64 --grain 1ms --seconds 100 --class 1s:90:elastic --noise 14400s"

    assert slowdown(f"{job}:400ms:poisson") == pytest.approx(1 / 0.94, abs=0.003)
    # Nine windows have taken 545 of its 918 ms, and the tenth must take the rest.
    assert slowdown(f"{job}:900ms:poisson") == pytest.approx(1 / (1 - 0.373), rel=0.05)


@pytest.mark.parametrize(
    "noise", ["8Hz:2500us:poisson", "300s:200ms:poisson", "300s:900ms:poisson"]
)
def test_the_two_engines_agree_on_spreading_and_on_long_work(slowdown, noise):
    job = (
        f"--cpus 4 --grain 2ms --seconds 1000 --noise {noise} --class 1s:90:elastic:shrink --nodes"
    )
    assert slowdown(f"{job} 17") - 1 == pytest.approx(slowdown(f"{job} 16") - 1, rel=0.25)


@pytest.mark.parametrize("how", ["1s:90:elastic", "3s:50:elastic:shrink", "200ms:70:elastic"])
def test_the_two_engines_agree_on_elastic_windows(slowdown, how):
    job = f"--grain 500us --seconds 45 --noise 4Hz:2500us:poisson --class {how} --nodes"
    assert slowdown(f"{job} 65") - 1 == pytest.approx(slowdown(f"{job} 64") - 1, rel=0.2)


def test_a_class_has_a_price_of_its_own(slowdown):
    job = "--nodes 100 --grain 1ms --noise 1Hz:1us --class 1s:90 --cpus"
    assert 1.0005 < slowdown(f"{job} 1") < 1.0015 < slowdown(f"{job} 384") < 1.003


def write_ticks(seconds, drift=1.0):
    rows = (f"{(123_000 + i * 4e6) * drift:.0f}\t10000\n" for i in range(250 * seconds + 2))
    Path("ticks").write_text("# Benchmark Method: selfish\n" + "".join(rows))


@pytest.mark.parametrize("how", ["--nodes 500", "--nodes 60", "--nodes 200 --replay"])
def test_aligned_ticks_cost_all_ranks_what_they_cost_one(slowdown, how):
    write_ticks(200, drift=1.00002)
    job = f"{how} --grain 200us --noise ticks"

    assert slowdown(job) > 1.04
    assert slowdown(f"{job} --ticks aligned") == pytest.approx(1.0025, abs=0.0005)


def write_recording(detours, seconds, start_ns=10**18, causes=""):
    """DETOURS has a start, a length and a cause for each, from the start of the recording."""
    lost = sum(length for _, length, _ in detours)
    Path("recorded").write_text(
        f"# cosched-noise 1\n# causes yes\n{causes}# cpu 0 start_ns={start_ns} "
        f"span_ns={seconds * 10**9} lost_ns={lost} longest_ns=1 resolution_ns=9 "
        f"count={len(detours)} rows={len(detours)}\n"
        + "".join(f"{start} {length} {cause}\n" for start, length, cause in detours)
    )


def test_a_replay_keeps_the_phase_on_the_grid(simulate):
    job = "--nodes 10 --grain 1ms --noise recorded --replay"

    write_recording(
        [(s * 10**9 + 650 * 10**6, 50 * 10**6, 0) for s in range(11)], 11, 10**18 + 250 * 10**6
    )
    together = simulate(job)
    write_recording([(s * 10**9 + s * 10**8, 50 * 10**6, 0) for s in range(10)], 10)
    apart = simulate(job)

    assert together["slowdown"] == pytest.approx(1 / 0.95, abs=0.002)
    assert (together["stretches"], together["replayed"]) == (10, True)
    assert apart["slowdown"] == pytest.approx(2, abs=0.01)
    assert apart["interval"][0] < apart["slowdown"]


@pytest.mark.parametrize("calls", [("Allreduce", "Bcast"), ("Bcast", "Allreduce")])
def test_a_replay_counts_every_superstep_of_a_profile_in_any_order(simulate, calls):
    grains = [{"mean_ns": 100 * 10**6, "count": 1}]
    profile = {
        "format": 1,
        "ranks": [{"computing_ns": 200 * 10**6, "waiting_ns": 0}],
        "calls": [{"name": name, "count": 1, "grains": grains} for name in calls],
    }
    Path("profile").write_text(json.dumps(profile))
    write_recording([(s * 10**9 + s * 10**8, 50 * 10**6, 0) for s in range(10)], 10)
    job = "--nodes 10 --noise recorded --replay"

    merged = simulate(f"{job} --grain 200ms")["slowdown"]

    assert simulate(f"{job} --profile profile")["slowdown"] == pytest.approx(merged)
    assert simulate(f"{job} --grain 100ms")["slowdown"] > merged + 0.1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--nodes 6 --cpus 2", "hold 10 whole stretches of 1 s, and each of the 12 ranks"),
        ("--nodes 6 --seconds 2", "hold 5 whole stretches"),
        ("--nodes 2 --seconds 0.5", "whole --seconds"),
        ("--nodes 2 --class class90", "recorded with"),
        (f"--nodes 2 --noise {RARE}", "only traces"),
        ("--nodes 2 --pattern neighbours", "all ranks meet"),
        ("--nodes 2 --grain 1us", "supersteps"),
    ],
)
def test_a_replay_refuses_what_the_recording_cannot_show(installed, options, cause):
    write_recording([(5000, 1000, 0)], 10)

    done = installed(*f"noise simulate --grain 1ms --noise recorded --replay {options}".split())

    assert done.returncode != 0 and cause in done.stderr


def test_a_spare_core_cannot_take_a_thread_that_is_bound_to_its_cpu(slowdown):
    detours = [(i * 97_000_000, 2_000_000, 1) for i in range(100)]
    job = "--nodes 100 --cpus 16 --grain 1ms --noise recorded --spare core"

    write_recording(detours, 10, causes="# cause 1 kernel-thread deferrable 9 kworker/u8:1\n")
    assert slowdown(job) < 1.07
    write_recording(detours, 10, causes="# cause 1 kernel-thread deferrable 9 kworker/0:1\n")
    assert slowdown(job) > 2 > 1.2 > slowdown(f"{job} --class class90")


@pytest.mark.parametrize(("kind", "moves"), [("process", True), ("interrupt", False)])
def test_a_spare_core_takes_a_real_time_process_but_no_interrupt(slowdown, kind, moves):
    detours = [(i * 10**8, 10**6, 1) for i in range(1000)]
    write_recording(detours, 100, causes=f"# cause 1 {kind} hard 7 ptp4l\n")

    got = slowdown("--nodes 100 --cpus 16 --grain 1ms --noise recorded --spare core")

    assert (got == pytest.approx(16 / 15, abs=0.001)) == moves


def test_a_trace_without_one_of_its_causes(slowdown, installed):
    detours = [(i * 97_000_000, (10_000, 2_000_000)[i % 2], 1 + i % 2) for i in range(100)]
    causes = "# cause 1 process deferrable 9 light\n# cause 2 process deferrable 9 heavy\n"
    write_recording(detours, 10, causes=causes)
    job = "--nodes 100 --grain 1ms --noise recorded --without"

    assert slowdown(f"{job} heavy") < 1.01 < 1.5 < slowdown(f"{job} light")
    assert "did you mean heavy?" in installed(*f"noise simulate {job} haevy".split()).stderr
