"""The hook on PyTorch's optimizers, against a libcosched that prints a dot for each unit.

A stand-in plays PyTorch, unless $COSCHED_TORCH_PYTHONS names interpreters that have the real one.
"""

import os
import shutil
import subprocess
import sys

import pytest

from apps import SOURCES, shell

REAL = os.environ.get("COSCHED_TORCH_PYTHONS", "").split()
STAND_IN = [] if REAL else [SOURCES / "stand_in_torch"]
LIBRARY = '#include <unistd.h>\nint cosched_count_step(void) { return write(1, ".", 1); }'
TRAIN = SOURCES / "optimizers.py"
EVEN = 12 * ".|"


@pytest.fixture
def site(installation, tmp_path):
    folder = tmp_path / "lib/cosched/site/trial"
    shutil.copytree(installation.program.parent.parent / "lib/cosched/site/trial", folder)
    shell(f"echo '{LIBRARY}' | cc -shared -fPIC -xc - -o lib/libcosched.so.1", tmp_path, tmp_path)
    return folder


@pytest.fixture(params=REAL or [sys.executable])
def python(request, tmp_path):
    def run(path, *words, **env):
        env |= {"PYTHONPATH": ":".join(map(str, [*path, *STAND_IN])), "HOME": str(tmp_path)}
        command = [request.param, "-B", *words]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0 and "cosched" not in done.stderr, done.stderr
        assert REAL or done.stderr == ""
        return done.stdout.splitlines()

    return run


def test_each_iteration_is_one_unit_however_many_steps_it_has(python, site):
    ways = ["one", "two", "second_now_and_then", "second_several_times"]
    ways += ["wrapped", "derived", "fresh", "pickled"]

    seen = python([site], TRAIN, *ways, "replaced")

    assert dict(zip(ways, seen)) == dict.fromkeys(ways, EVEN)
    assert seen[-1] == ".|" + 9 * "|" + ".|.|"


if REAL:

    def test_the_compiler_makes_what_it_would_without_the_hook(python, site):
        (version,) = python([], "-c", "import torch; print(torch.__version__)")
        if version.startswith("1."):
            pytest.skip("needs PyTorch 2")
        ours, plain = (
            python(path, TRAIN, "compiled_model", "compiled_step") for path in ([site], [])
        )

        assert ours[0] == EVEN or version.startswith(("2.0.", "2.1."))  # these drop all hooks
        assert "unique_graphs" in ours[1]
        assert [line.replace(".", "") for line in ours] == [line.replace(".", "") for line in plain]


def test_without_the_library_training_goes_on_in_silence(python, site, tmp_path):
    (tmp_path / "lib/libcosched.so.1").unlink()

    assert python([site], TRAIN, "one") == [12 * "|"]


@pytest.mark.parametrize("optimizer", ["class Optimizer: pass", "Optimizer = None", ""])
def test_an_unknown_torch_is_left_alone(python, site, tmp_path, optimizer):
    (tmp_path / "torch/optim").mkdir(parents=True)
    (tmp_path / "torch/__init__.py").write_text("from torch.optim import optimizer; import json")
    (tmp_path / "torch/optim/optimizer.py").write_text(optimizer)

    assert python([site], "-c", "import torch; print(torch.json.dumps(1))") == ["1"]


def test_a_python_imports_no_torch_and_keeps_its_path_and_start_up_modules(python, site, tmp_path):
    for name in ("sitecustomize", "usercustomize"):
        (tmp_path / f"{name}.py").write_text("print(__file__)")
    look = "import sys; print(sys.path, sys.modules['sitecustomize']); print(*sys.modules)"

    (*plain, before), (*ours, after) = (python([*p, tmp_path], "-c", look) for p in ([], [site]))

    assert ours == plain and str(tmp_path / "sitecustomize.py") in ours
    assert set(after.split()) - set(before.split()) <= {
        "cosched_steps", "cosched_torch", "__future__", "_weakref",
    }  # fmt: skip


def test_a_sitecustomize_in_front_of_ours_does_not_stop_the_count(python, site, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine', flush=True)")

    assert python([tmp_path, site], TRAIN, "one") == ["mine", EVEN]
