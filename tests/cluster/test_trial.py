"""Trials under real Slurm and MPI, and what a step keeps whatever becomes of the policy."""

import json
import os
import signal
from pathlib import Path

import pytest

import apps
from jobs import ON_BOTH, ON_N1, QUICK, notices, records, status, wait_for
from lab import wait_until

POLICY = """ClockSource=none
ClassName=roomy Duty=50 Pin=yes
ClassName=class90 Window=fixed
"""


def report(lab):
    return json.loads(lab.run("cosched report --json r").stdout)["steps"]


def test_an_unchanged_mpi_program_learns_its_gain_in_one_line(lab):
    lab.policy(POLICY)
    srun = "srun -N2 --cosched=roomy,strict,trial,report=r --cosched-noise=250Hz:1ms:poisson"

    job = lab.run(f"{srun} mpi-pace 30 500", check=True)

    (line,) = (line for line in notices(job.stderr) if "trial" in line)
    (step,) = report(lab)
    trial = step["trial"]
    # The machine's own processes can make a node step aside for a moment.
    assert step["verdict"] in ("co-scheduled", "partly co-scheduled")
    assert (step["program"], trial["counts"]) == ("mpi-pace", "collectives")
    assert 1 < trial["low"] < trial["value"] < trial["high"] < 2
    assert f"{trial['value']:.3f} times as fast" in line and ", a gain;" in line
    assert line.endswith("; Pin=yes stayed on throughout")
    first, second = (record["trial"]["blocks"] for record in records(lab))
    assert [block["start_ns"] for block in first[-4:]] == [
        block["start_ns"] for block in second[-4:]
    ]
    assert first[-1]["length_ns"] > first[0]["length_ns"]


def test_overflows_on_another_node_leave_nothing_to_claim(lab):
    lab.policy(POLICY)
    lab.start("exec cosched noise inject --seconds=30 50Hz:10ms", "n2", "root")

    job = lab.run("srun -N2 --cosched=class90,strict,trial,report=r mpi-pace 8 500", check=True)

    assert "cosched: trial: no result, as windows overflowed" in job.stderr
    assert (report(lab)[0]["trial"]["value"], report(lab)[0]["trial"]["no_result"]) == (
        None,
        "windows overflowed",
    )


def test_another_node_that_never_had_the_class_leaves_nothing_to_claim(lab):
    lab.policy(POLICY)
    lab.run("cosched off", "n2", "root", check=True)

    job = lab.run("srun -N2 --cosched=class90,trial,report=r mpi-pace 4 500", check=True)

    assert "cosched: trial: no result, as n2 could not take part in " in job.stderr
    assert report(lab)[0]["trial"]["no_result"].startswith("n2 could not take part in ")


def test_mpirun_in_a_batch_script_has_the_same_blocks_on_all_nodes_and_no_observer_in_plain_ones(
    lab,
):
    lab.policy(POLICY)
    line = "sleep 2; mpirun mpi-pace 5 200000 steady 100"
    lab.start(f"sbatch -N2 --cosched=class90,trial,report=r --wrap '{line}'")
    wait_for(lab, "mpi-pace")
    links = Path(f"/proc/{wait_for(lab, 'cosched-attach').pid}/fd")

    def count_tracepoints():
        return sum("perf_event" in os.path.realpath(link) for link in links.iterdir())

    wait_until(
        lambda: count_tracepoints() == 3, "all but births, moves and questions to be detached"
    )
    wait_until(lambda: count_tracepoints() == 8, "them to be attached again")
    wait_until(lambda: len(list(lab.shared.glob("r/*.json"))) == 2, "both records")
    script, launcher = (record["trial"] for record in records(lab))
    assert script["origin_ns"] == launcher["origin_ns"]
    assert script["counts"] == launcher["counts"] == "collectives"
    assert script["repetition_ns"] > 40e6


@pytest.mark.smoke
def test_a_program_can_count_for_itself_and_a_short_run_is_told_so(lab):
    lab.policy(POLICY)
    (lab.shared / "app.py").write_text("import cosched\nfor _ in range(1000): cosched.progress()\n")
    (lab.shared / "app.f90").write_text("use cosched\nif (cosched_progress() /= 0) stop 1\nend\n")
    apps.shell(
        f"gfortran -I{lab.prefix}/include -o app app.f90 {apps.COSCHED}", lab.prefix, lab.shared
    )
    python = f"env PYTHONPATH=$(dirname $(find {lab.prefix} -path '*/cosched/py.typed'))/.. python3"

    for program in (f"{python} app.py", "./app"):
        (line,) = notices(lab.run(f"{ON_N1} --cosched=class90,trial {program}", check=True).stderr)
        assert "too short" in line and "38s of steady progress" in line
        assert lab.run(f"{ON_N1} --cosched=class90 {program}; {program}", check=True).stderr == ""
    (line,) = notices(lab.run(f"{ON_N1} --cosched=class90,trial true", check=True).stderr)
    assert "did not call cosched_progress()" in line


def test_a_policys_trial_is_announced_and_can_be_declined(lab):
    lab.policy("ClockSource=none\nClassName=class90 TrialShare=100\n")

    (line,) = notices(lab.run(f"{ON_BOTH} --cosched=class90,report=r true", check=True).stderr)
    declined = lab.run(f"{ON_BOTH} --cosched=class90,trial=no,report=r true", check=True)

    assert "decline with --cosched=class90,trial=no" in line and declined.stderr == ""
    assert [step["trial"] is None for step in report(lab)] == [False, True]


def test_a_job_of_many_steps_hears_of_a_policys_trial_once(lab):
    lab.policy("ClockSource=none\nClassName=class90 TrialShare=100 DefaultFor=ALL\n")
    steps = "srun true; srun -N1 -w n2 true; srun -N1 -w n1 true; srun mpi-pace 0.2 500"

    interactive = lab.run(f"salloc -N2 sh -c '{steps}'", check=True).stderr
    batch = lab.sbatch(f"-N2 --wrap '{steps}'")

    for output in (interactive, batch):
        (line,) = notices(output)
        assert "the site gives this job a trial" in line


def test_a_step_keeps_its_class_and_clock_across_an_edit_and_a_crash(lab):
    lab.policy(QUICK)
    lab.start(f"{ON_N1} --oversubscribe --cosched=quick,report=r sleep 60")
    wait_for(lab, "sleep")
    lab.policy("ClockSource=ptp\nPtpSocket=/run/nowhere\nClassName=quick Period=200ms Duty=70\n")

    later = lab.run(f"{ON_N1} --oversubscribe --cosched=quick true", check=True)
    assert "follows the clock that they have" in later.stderr
    assert status(lab)["clock"]["source"] == "none"

    lab.policy("ClockSource=ptp\nPtpSocket=/run/nowhere\nClassName=other\n")
    old = wait_for(lab, "coschedd").pid
    os.kill(old, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{old}"), "the daemon's end")
    wait_until(
        lambda: [
            s
            for s in json.loads(lab.run("cosched status --json", "n1", "root").stdout or "{}").get(
                "steps", []
            )
            if s["flips"] > 2
        ],
        "the step to rejoin",
    )

    flips = [flip["boundary_ns"] % 200_000_000 for flip in status(lab)["steps"][0]["recent_flips"]]
    assert set(flips) == {0, 140_000_000} and status(lab)["clock"]["source"] == "none"


def test_a_tilde_is_the_users_home_and_each_run_keeps_its_record(lab):
    home = lab.run("getent passwd alice | cut -d: -f6", "n1").stdout.strip()

    for count in (0, 1):
        script = f"SLURM_RESTART_COUNT={count} {ON_N1} --cosched=class90,report=~/r true"
        assert lab.run(script, check=True).stderr == ""

    names = lab.run(f"ls {home}/r; rm -r {home}/r", "n1", check=True).stdout.split()
    assert [name.split(".", 2)[2] for name in names] == ["n1.json", "n1.run2.json"]


def test_a_trace_knows_its_class_and_measure_names_the_worst_node(lab):
    lab.start("exec cosched noise inject --seconds=20 20Hz:2ms", "n2", "root")

    job = lab.run(
        f"{ON_BOTH} --cosched=class90,strict cosched noise measure --seconds=2 -o t", check=True
    )

    assert job.stdout.startswith("n2 lost") and "the most of 2 tasks" in job.stdout
    under = json.loads(lab.run("cosched noise report --json t --html page").stdout)["under_class"]
    assert under["class"] == "class90" and under["window_fraction"] > 2 * under["favored_fraction"]
    assert "with the window marked" in (lab.shared / "page").read_text()
    refusal = lab.run("cosched noise simulate --nodes 100 --grain 1ms --noise t")
    assert refusal.returncode == 1 and "recorded under a class" in refusal.stderr


def test_a_cold_clock_fails_no_job(lab):
    lab.start_ptp_master()

    lab.run(f"{ON_BOTH} --cosched=class90,report=r sleep 10", check=True)

    (step,) = report(lab)
    assert step["verdict"] == "co-scheduled"
    assert [pause["cause"] for pause in step["pauses"]] == ["warm-up"]


def test_a_profile_tells_sleep_from_computing_and_refuses_sbatch(lab):
    script = "from mpi4py import MPI; import time\n"
    script += "for _ in range(20): time.sleep(0.02); MPI.COMM_WORLD.Barrier()"
    (lab.shared / "app.py").write_text(script)

    profile = json.loads(
        lab.run("cosched profile --json -o p -- srun -N1 /usr/bin/python3 app.py").stdout
    )

    assert profile["ranks"][0]["io_ns"] > 0.35e9 and profile["grain_ns"] > 19e6
    predicted = lab.run(
        "cosched noise simulate --nodes 8 --profile p --noise 10Hz:1ms --seconds 1", check=True
    )
    assert "in I/O, or asleep" in predicted.stdout
    refusal = lab.run("cosched profile -- sbatch --wrap true")
    assert refusal.returncode == 2 and "nothing was submitted" in refusal.stderr
