"""What counts as a trial's progress, and that a trial which the policy has chosen breaks no job.

A stand-in plays PyTorch, and so does the real one where the system's Python has it, or those that
$COSCHED_TORCH_PYTHONS names.
"""

import importlib.util
import json
import os
import shutil

import pytest

from apps import CC, SOURCES, shell
from jobs import ON_N1
from lab import paths

PYTHON = "/usr/bin/python3"
REAL = os.environ.get("COSCHED_TORCH_PYTHONS", "").split()
REAL += [PYTHON] if not REAL and importlib.util.find_spec("torch") else []
STAND_IN = f"--export=ALL,PYTHONPATH=stand_in_torch {PYTHON}"
TRAIN = "optimizers.py two"


@pytest.fixture(autouse=True)
def site(lab):
    lab.policy("ClockSource=none\nClassName=shared Duty=50 TrialShare=100\n")
    shutil.copytree(SOURCES / "stand_in_torch", lab.shared / "stand_in_torch")
    shutil.copy(SOURCES / "optimizers.py", lab.shared)


def counted(lab, words, command, srun=ON_N1):
    """What the trial has counted, and the job's output."""
    job = lab.run(f"rm -rf r; {srun} --cosched=shared,strict,report=r{words} {command}", check=True)
    assert "ld.so" not in job.stderr
    (step,) = json.loads(lab.run("cosched report --json r").stdout)["steps"]
    return step["trial"]["counts"], job.stdout


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("words", "python"),
    [("", STAND_IN), (",trial", STAND_IN), *(("", python) for python in REAL)],
    ids=["chosen", "asked", *REAL],
)
def test_the_workers_of_torchrun_count_their_steps(lab, words, python):
    torchrun = f"{python} -m torch.distributed.run --standalone"
    srun = f"PET_REDIRECTS=1 PET_TEE=1 {ON_N1}"  # without these, 1.13 fails under Python 3.11

    assert counted(lab, words, f"{torchrun} {TRAIN}", srun)[0] == "steps"


@pytest.mark.parametrize("words", ["", ",trial", ",gc", ",gc,trial"])
def test_a_trial_and_gc_each_load_only_their_own(lab, words):
    with (lab.shared / "optimizers.py").open("a") as program:
        program.write("print('libcosched-gc' in open('/proc/self/maps').read())\n")

    counts, output = counted(lab, words, f"{STAND_IN} {TRAIN}")

    assert (counts, output.split()[-1]) == ("steps", str("gc" in words))


def test_gc_and_a_declined_preload_leave_the_optimizer_alone(lab):
    look = f"""{PYTHON} -c 'import sys; print("cosched_torch" in sys.modules)'"""

    for words in ("gc,trial=no", "preload=no", "trial,preload=no"):
        assert lab.run(f"{ON_N1} --cosched=shared,{words} {look}", check=True).stdout == "False\n"


def test_a_chosen_trial_counts_an_mpi_program_but_none_that_a_script_starts(lab):
    assert counted(lab, "", "mpi-pace 0.1 500", "srun -N1")[0] == "collectives"
    counts, environment = counted(lab, "", "sh -c 'mpi-pace 0.1 500; env'", "srun -N1")

    assert counts is None
    assert "LD_PRELOAD" not in environment and "PYTHONPATH" not in environment


def test_a_chosen_trial_judges_the_program_that_a_task_prolog_has_picked(lab):
    (lab.shared / "prolog").write_text("#!/bin/sh\nln -sf /bin/cat app\n")
    (lab.shared / "prolog").chmod(0o755)
    lab.run("ln -s $(command -v mpi-pace) app", check=True)

    _, started_with = counted(lab, "", "--task-prolog=$PWD/prolog ./app /proc/self/environ")

    assert "PATH=" in started_with and "libcosched" not in started_with


def test_a_chosen_trial_loads_nothing_in_a_container_that_lacks_our_files_or_has_others(lab):
    build = f"{CC} -shared -fPIC $apps/container_plugin.c -o container.so; mkdir empty other"
    others = "for name in libcosched.so.1 libcosched-pmix-before-libasan.so.1"
    shell(f"{build}; {others}; do echo damaged >other/$name; done", lab.prefix, lab.shared)
    with paths.PLUGSTACK.open("a") as plugins:
        plugins.write(f"required {lab.shared}/container.so\n")
    look = f'{PYTHON} -c \'print(open("/proc/self/environ").read().count("COSCHED_OWN_"))\''

    def notes(hide, over):
        return counted(lab, "", look, f"HIDE={hide} OVER={lab.shared}/{over} {ON_N1}")[1]

    assert notes(lab.shared / "other", "empty") == "2\n"
    assert notes(lab.prefix / "lib", "empty") == notes(lab.prefix / "lib", "other") == "0\n"
