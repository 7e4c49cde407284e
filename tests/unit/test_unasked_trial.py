"""What a trial that the policy has chosen loads into a task, and that no child inherits it."""

import subprocess

import pytest

from apps import CC, SOURCES, shell
from lab import paths

pytestmark = pytest.mark.skipif(
    "sanitized" in paths.BUILDDIR, reason="these programs bring runtimes of their own"
)

PLUGIN = "spank/unasked.c spank/program.c spank/binary.c cosched/linux/symbols.c"
FILES = {
    "launch.c": """
        #include <unistd.h>
        void unasked_load_at_exec(void);
        int main(int count, char **words) {
            unasked_load_at_exec();
            return count > 1 && execve(words[1], words + 1, environ);
        }
    """,
    # Prints what it was started with, and then what a child of it gets.
    "main.c": """
        #include <stdlib.h>
        int main(void) { return system("grep -ao 'COSCHED_OWN_[A-Z_]*' /proc/$PPID/environ; env"); }
    """,
    "mpi.c": "int MPI_Init(void) { return 0; }",
    "early.c": """
        #include <stdlib.h>
        __attribute__((constructor)) static void begin(void) { _Exit(system("env")); }
    """,
    "look.py": """import os
os.system(f"grep -ao 'COSCHED_OWN_[A-Z_]*' /proc/{os.getpid()}/environ; env")
""",
}
HOOK, MODULES = "COSCHED_OWN_LD_PRELOAD", "COSCHED_OWN_PYTHONPATH"
WITH_MPI = "main.c -Wl,--no-as-needed $PWD/libmpi.so"
PYTHON = "/usr/bin/python3"
RELAY = """/bin/sh\n'''exec' {} "$0" "$@"\n' '''"""  # as pip and conda begin a script


class Task:
    def __init__(self, prefix, folder):
        self.prefix, self.folder = prefix, folder

    def shell(self, command):
        return shell(command, self.prefix, self.folder)

    def run(self, *words, **env):
        env = {"PATH": "/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE": "1", **env}
        # Some sanitizers do not start under a kernel that randomizes addresses widely.
        command = ["setarch", "-R", "env", "-i", *map("=".join, env.items()), *words]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        return done.stdout.splitlines(), done.stderr, done.returncode

    def loads(self, *words, **env):
        """The notes that the program starts with. All else must be as in a plain run."""
        plain, (lines, *rest) = self.run(*words, **env), self.run("./launch", *words, **env)
        assert ([line for line in lines if line not in (HOOK, MODULES)], *rest) == plain
        assert any(line.startswith("PATH=") for line in lines), plain
        return {HOOK, MODULES} & set(lines)


@pytest.fixture(scope="module")
def task(installation, tmp_path_factory):
    prefix, folder = installation.program.parent.parent, tmp_path_factory.mktemp("task")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    (folder / "paths.h").write_text(f"""
        #define HOOK_PATH "{prefix}/lib/libcosched-pmix-before-libasan.so.1"
        #define PROGRAMS_PATH "{prefix}/lib/cosched"
        #define SITE_PATH PROGRAMS_PATH "/site"
    """)
    task = Task(prefix, folder)
    sources = " ".join(str(paths.CHECKOUT / name) for name in PLUGIN.split())
    task.shell(f"""
        cc -D_GNU_SOURCE -shared -fPIC -I. -I{paths.CHECKOUT} {sources} -o plugin.so
        {CC} launch.c $PWD/plugin.so -o launch
        cc -shared -fPIC mpi.c -o libmpi.so
        cc {WITH_MPI} -o mpi
        mkdir other
        cc -shared -fPIC -Wl,-soname,libcosched.so.1 mpi.c -o other/libcosched.so.1
    """)
    return task


@pytest.mark.parametrize(
    "own",
    [
        {},
        {"LD_PRELOAD": "", "PYTHONPATH": ""},
        {"LD_PRELOAD": "libm.so.6", "PYTHONPATH": "/a=b:", "LAST": "1"},
        {"LD_LIBRARY_PATH": "other"},
    ],
    ids=["unset", "empty", "lists", "another libcosched"],
)
def test_a_program_gets_our_code_and_its_children_the_users_own_environment(task, own):
    assert task.loads("./mpi", **own) == {HOOK}
    assert task.loads(PYTHON, "look.py", **own) == {HOOK, MODULES}
    look = (PYTHON, "-c", "import sys; print(sys.path)")
    assert task.run("./launch", *look, **own) == task.run(*look, **own)


def test_not_even_the_child_of_a_librarys_constructor_inherits_the_hook(task):
    task.shell(f"cc -shared -fPIC early.c -o early.so; cc {WITH_MPI} ./early.so")

    assert task.loads("./a.out") == set()


UNFIT = {
    "without MPI": "cc main.c",
    "static": "cc -static main.c",
    "musl": f"musl-gcc {WITH_MPI.replace('libmpi', 'libmpi-musl')}",
    "another loader": f"cc {WITH_MPI} -Wl,--dynamic-linker=$PWD/ld.so",
    "AddressSanitizer": f"cc -fsanitize=address {WITH_MPI}",
    "LeakSanitizer": f"cc -fsanitize=leak {WITH_MPI}",
    "setuid": "cp mpi a.out; chmod u+s a.out",
    "its own libcosched": f"cc {WITH_MPI} other/libcosched.so.1 -Wl,-rpath,$PWD/other",
    "a script": "printf '#!/bin/sh\\n./mpi' >a.out; chmod +x a.out",
    "embedded Python": f"ln -s {PYTHON} py; sed '1i#!./py' look.py >a.out; chmod +x a.out",
}


@pytest.mark.parametrize("kind", UNFIT)
def test_any_other_program_gets_nothing(task, kind):
    task.shell("""
        rm -f a.out
        test -e ld.so || { cp $(ldd mpi | grep -o '/[^ ]*/ld[-6][^ ]*' | tail -1) ld.so
                           musl-gcc -shared -fPIC mpi.c -o libmpi-musl.so; }
    """)
    task.shell(UNFIT[kind])

    assert task.loads("./a.out") == set()


def test_a_preloaded_sanitizer_keeps_the_hook_out(task):
    runtime = task.shell("cc -print-file-name=libubsan.so").strip()

    assert task.loads("./mpi", LD_PRELOAD=runtime) == set()


@pytest.mark.parametrize(
    ("line", "loaded"),
    [
        (PYTHON, {HOOK, MODULES}),
        (f" {PYTHON}  -sBu ", {HOOK, MODULES}),
        (f"{PYTHON} -sI", set()),
        ("/usr/bin/env python3", {MODULES}),
        ("/usr/bin/env -S python3 -E", set()),
        (RELAY.format(PYTHON), {MODULES}),
        (RELAY.format(f'"{PYTHON}"'), {MODULES}),
        (RELAY.format(f"{PYTHON} -E"), set()),
    ],
)
def test_a_script_is_judged_by_its_interpreter(task, line, loaded):
    (task.folder / "script").write_text(f"#!{line}\n{FILES['look.py']}")
    (task.folder / "script").chmod(0o755)

    assert task.loads("./script") == loaded


@pytest.mark.parametrize(
    ("options", "is_loaded"),
    [
        ("-u -W ignore -Xutf8 -m look -E", True),
        ("-E look.py", False),
        ("-W ignore -uS look.py", False),
    ],
)
def test_a_python_that_would_not_take_our_folder_out_does_not_get_it(task, options, is_loaded):
    assert (MODULES in task.loads(PYTHON, *options.split())) == is_loaded


def test_torchrun_hands_the_folder_on_to_python_workers_alone(task):
    torchrun = (PYTHON, "-m", "torch.distributed.run", "--standalone")
    own = {"PYTHONPATH": str(SOURCES / "stand_in_torch")}

    assert task.loads(*torchrun, "look.py", **own) == {MODULES}
    assert task.loads(*torchrun, "--no_python", "./mpi", **own) == set()


def test_no_damage_to_an_executable_harms_its_reader(task):
    reader = f"$apps/damaged_binaries.c {paths.CHECKOUT}/spank/binary.c -I{paths.CHECKOUT}"
    task.shell(f"cc -D_GNU_SOURCE -fsanitize=address,undefined {reader} -o damage")

    assert task.run("./damage", "mpi") == (["some read, some refused"], "", 0)
