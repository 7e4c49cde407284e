"""Many ranks with a cgroup each, beside 5,000 other processes: what our processes do, and when."""

import json
import os
import re
import time
from collections import Counter
from pathlib import Path

from guest.inside.node import USER, restart_slurm, run, start
from jobs import OURS
from lab import cgroups, paths, wait_until

RANKS = 48  # under emulation, flipping 128 takes the 5% at which a step is paused
SECONDS = 10
TRACING = Path("/sys/kernel/tracing")
CALL = r"(?m)^.* ([\d.]+): sys_(\w+)\((?:pid: (?:0x)?(\w+))?"


def step():
    return next(iter(json.loads(run("cosched status --json"))["steps"]), {})


def pids(*names):
    """Python would take minutes to read 5,000 emulated processes, and crowd the step out."""
    return run(f"pgrep -x '{'|'.join(names)}'").split()


def is_walking(pid):
    time.sleep(5)
    return any(os.path.realpath(fd) == "/proc" for fd in Path(f"/proc/{pid}/fd").iterdir())


def trace_calls(ours):
    """The position in the second, the name and any thread id of each call that we make."""
    if not (TRACING / "trace").exists():
        run(f"mount -t tracefs tracefs {TRACING}")
    (TRACING / "trace_clock").write_text("mono")
    (TRACING / "set_event_pid").write_text(" ".join(ours))
    (TRACING / "set_event").write_text(
        "\n".join(
            f"syscalls:sys_enter_{name}"
            for name in ("openat", "getdents64", "pread64", "sched_setscheduler", "sched_setattr")
        )
    )
    time.sleep(SECONDS)
    (TRACING / "set_event").write_text("")
    offset_s = time.time() - time.monotonic()
    found = re.findall(CALL, (TRACING / "trace").read_text())
    print(f"in {SECONDS} s:", Counter(name for _, name, _ in found), step()["reason"], flush=True)
    return [((float(at) + offset_s) % 1, name, int(tid or "0", 16)) for at, name, tid in found]


def test_a_steady_step_lists_little_and_flips_its_busy_thread_first(node):
    run("echo JobAcctGatherType=jobacct_gather/cgroup >>/etc/slurm/slurm.conf")
    run("echo MaxTasksPerNode=512 >>/etc/slurm/slurm.conf")
    restart_slurm("")
    paths.POLICY.write_text(
        "ClockSource=none\nProtect=ptp4l,phc2sys,chronyd\nClassName=class90 Window=fixed\n"
    )
    own_cgroup = Path("/proc/self/cgroup").read_text().strip().removeprefix("0::/")
    (cgroups.MOUNT / own_cgroup / "pids.max").write_text("max")
    crowd = start("exec large-node crowd 600 5000")
    crowd.stdout.readline()
    srun = f"salloc -Q --exclusive srun --mpi=none -O -n{RANKS} --cosched=class90"
    start(f"{USER} {srun} large-node rank 800")
    wait_until(
        lambda: (s := step()).get("threads") == 2 * RANKS
        and s["busy_threads"] == 1
        and not s["reason"],
        "the step to settle",
        timeout=200,
    )
    assert len(list(cgroups.MOUNT.rglob("user/task_[0-9]*"))) == RANKS
    ours = pids(*OURS)
    assert len(ours) == len(OURS)
    (spinner,) = pids("spinner")
    (clerk,) = pids("cosched-clerk")
    wait_until(lambda: not is_walking(clerk), "Protect's first walk to end", timeout=400)

    calls = trace_calls(ours)

    assert not step()["reason"]
    crowd.kill()
    in_span = Counter(name for at, name, _ in calls if 0.1 < at < 0.89)
    print("in the favored span:", in_span)
    # A listing takes two calls. Slurm's scope and job are listed each second, the ranks every 30 s.
    assert sum(name == "getdents64" for _, name, _ in calls) < 4 * SECONDS + 3 * RANKS
    assert not in_span["getdents64"]
    assert in_span["openat"] < SECONDS * 5 and in_span["pread64"] < SECONDS * 20
    changes = [(at, tid) for at, name, tid in calls if name.startswith("sched_set")]
    firsts = [
        tid for (before, _), (at, tid) in zip(changes, changes[1:]) if at >= 0.9 and before < 0.89
    ]
    assert len(firsts) >= SECONDS - 2
    assert set(firsts) == {int(spinner)}
