"""A step's program is the one that does its work, whatever has launched it."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

from lab import paths

PROBE = paths.BUILD / "tests/unit/workload_probe"

# Each program obeys lines of input, so that a look finds a known use of CPU time.
PUPPET = """
import subprocess, sys, time

def obey():
    print(flush=True)
    for line in iter(sys.stdin.readline, ""):
        if line == "exit\\n":
            return
        if line == "work\\n":
            end = time.process_time() + 0.1
            while time.process_time() < end:
                pass
        else:
            subprocess.run(f"exec {sys.executable} {line}", shell=True)
        print(flush=True)
"""


class Step:
    def __init__(self, script, stack):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        command = ["sh", "-c", f"{script}; exit"]
        self.root = stack.enter_context(subprocess.Popen(command, start_new_session=True, **pipes))
        stack.callback(os.killpg, self.root.pid, signal.SIGKILL)
        self.probe = stack.enter_context(subprocess.Popen([PROBE, str(self.root.pid)], **pipes))
        assert self.root.stdout.readline() == "\n"

    def tell(self, line):
        print(line, file=self.root.stdin)
        assert self.root.stdout.readline() == "\n"

    def look(self, seconds=1):
        print(seconds * 1000, file=self.probe.stdin)
        return self.probe.stdout.readline().rstrip("\n")

    def work(self, seconds=1):
        self.tell("work")
        return self.look(seconds)


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "puppet.py").write_text(PUPPET)
    for name in ("train.py", "launch.py", "plot.py", "pkg.py"):
        (tmp_path / name).write_text("import puppet; puppet.obey()")
    (tmp_path / "wrapper.sh").write_text('"$@"; exit')
    with contextlib.ExitStack() as stack:
        yield lambda script: Step(script.replace("python", sys.executable), stack)


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("python -m pkg", "pkg"),
        ("env A=1 timeout --foreground 60 sh wrapper.sh python -u train.py", "train.py"),
        ("mv train.py 'a <b>.py'; python 'a <b>.py'", "a <b>.py"),
        ("sh wrapper.sh python -c 'import pkg'", os.path.basename(sys.executable)),
    ],
)
def test_wrappers_give_way(start, script, name):
    assert start(script).work() == name


def test_a_launcher_gives_way_however_long_it_has_worked(start):
    step = start("python launch.py")
    assert step.work(5) == "launch.py"
    step.tell("train.py")
    assert step.work(1) == "train.py"


def test_a_program_that_works_again_was_no_launcher(start):
    step = start("python train.py")
    step.work(3)
    step.tell("plot.py")
    step.work(2)
    step.tell("exit")
    assert step.work(1) == "train.py"


def test_of_a_scripts_programs_the_longest_counts(start):
    step = start("python pkg.py; python train.py; python plot.py")
    assert step.work(1) == "pkg.py"
    step.tell("exit")
    step.work(2)
    step.work(2)
    step.tell("exit")
    assert step.work(3) == "train.py"


def test_a_worker_without_a_script_has_that_of_its_parent(start):
    step = start("python train.py")
    step.tell("-c 'import pkg'")
    assert step.work() == "train.py"


def test_a_step_that_comes_to_sleep_has_no_name(start):
    step = start("python pkg.py")
    assert step.work(1) == "pkg.py"
    assert step.look(60) == ""


def test_srun_is_never_the_program(start):
    assert start("ln -s python srun; ./srun train.py").work() == ""


def test_a_look_at_a_full_node_reads_few_files(start):
    def reads():
        with open(f"/proc/{step.probe.pid}/io") as file:
            return int(dict(line.split(": ") for line in file)["syscr"])

    step = start("for i in $(seq 383); do sleep 60 & done; python train.py")
    assert step.work() == "train.py"
    before = reads()
    step.work()
    assert 0 < reads() - before < 50
