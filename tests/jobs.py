"""Starting jobs on the lab, and judging them by what the kernel says."""

import json
import os
import signal
import statistics
import time
from pathlib import Path

from lab import wait_until
from lab.ladder import OURS, above_jobs

MS = 10**6
SECOND = 10**9

# Short periods, so that a test sees several boundaries within a second.
QUICK_CLASS = "ClassName=quick Favored=fifo:10 Unfavored=idle Period=200ms Duty=70 Window=fixed\n"
QUICK = "ClockSource=none\n" + QUICK_CLASS

ON_N1 = "srun -N1 -w n1 --mpi=none"
ON_BOTH = "srun -N2 --mpi=none"

# MICROSECONDS COMMAND...: sets RLIMIT_RTTIME by the one call that a task's filter lets through.
SWAP_LIMIT = (
    'python3 -Sc "import os, resource, sys; '
    "resource.prlimit(0, resource.RLIMIT_RTTIME, (int(sys.argv[1]),) * 2); "
    'os.execvp(sys.argv[2], sys.argv[2:])"'
)

PLAIN = (os.SCHED_OTHER, 0, 0)
IDLE = (os.SCHED_IDLE, 0, 0)


def level(thread):
    return thread.policy, thread.rt_priority, thread.nice


def named(lab, comm, host="n1"):
    return [thread for thread in lab.threads(host) if thread.comm == comm and thread.state != "Z"]


def wait_for(lab, comm, host="n1", count=1):
    """Under emulation, a launch beside a busy process can take over ten seconds."""
    wait_until(lambda: len(named(lab, comm, host)) >= count, f"{count} of {comm} on {host}", 40)
    return named(lab, comm, host)[0]


def is_realtime(thread):
    return os.sched_getscheduler(thread.tid) & 0xFF in (os.SCHED_FIFO, os.SCHED_RR)


def is_idle(thread):
    return os.sched_getscheduler(thread.tid) == os.SCHED_IDLE


def wait_flipping(thread, timeout=10):
    """Returns just after the start of a favored span."""
    wait_until(lambda: is_realtime(thread), f"{thread.comm} to be favored", timeout)
    poll(lambda: not is_realtime(thread), f"{thread.comm} to leave the favored span")
    poll(lambda: is_realtime(thread), f"{thread.comm} to be favored again")


def poll(condition, what, timeout=10):
    """Like wait_until, but often enough to catch a short window."""
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.002)


def levels_over(thread, seconds):
    """Every level that the thread is seen at."""
    seen, end = set(), time.monotonic() + seconds
    while time.monotonic() < end:
        policy = os.sched_getscheduler(thread.tid) & 0xFF
        priority = os.sched_getparam(thread.tid).sched_priority
        nice = os.getpriority(os.PRIO_PROCESS, thread.tid)
        if policy == os.sched_getscheduler(thread.tid) & 0xFF:
            seen.add((policy, priority, nice))
        time.sleep(0.003)
    return seen


def status(lab, host="n1", user="root"):
    return json.loads(lab.run("cosched status --json", host, user, check=True).stdout)


def records(lab, folder="r"):
    return [json.loads(file.read_text()) for file in sorted((lab.shared / folder).glob("*.json"))]


def notices(stderr):
    return [line for line in stderr.splitlines() if line.startswith("cosched:")]


def finish(lab, job):
    """Cancel a job from lab.start(), and return what cosched has told its user."""
    lab.run("scancel --signal=KILL --partition=lab", user="root")
    return notices(job.communicate(timeout=30)[1])


def group_nice(thread):
    """The nice value of the thread's autogroup, where the kernel has them."""
    file = Path(f"/proc/{thread.pid}/autogroup")
    return int(file.read_text().split()[-1]) if file.exists() else 0


def is_restored(lab, host="n1"):
    users = [thread for thread in lab.threads(host) if thread.uid != 0]
    try:
        return all(level(thread) == PLAIN and group_nice(thread) == 0 for thread in users)
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_next_step_works(lab):
    lab.policy(QUICK)
    step = lab.run(f"{ON_N1} --oversubscribe --cosched=quick,strict witness doze 0.7", check=True)
    assert spans(step.stdout)["n1"]
    assert notices(step.stderr) == []


def spans(output):
    """What `witness` has printed: for each host, a list of (first, last)."""
    found = {}
    for host, first, last in map(str.split, output.splitlines()):
        found.setdefault(host, []).append((int(first), int(last)))
    return found


def phase(times, period, around=0):
    """The median position of those times in the period, as a distance from AROUND."""
    return statistics.median((t - around + period // 2) % period - period // 2 for t in times)


def ran(thread):
    return int(Path(f"/proc/{thread.tid}/schedstat").read_text().split()[0])


def window_share(system, task):
    """Of the time that the two get in a window of 0.5 s, SYSTEM's share. Others may run too."""
    shares = []
    with above_jobs():
        wait_flipping(task)
        for _ in range(5):
            poll(lambda: not is_realtime(task), "the window")
            before = ran(system), ran(task)
            time.sleep(0.45)
            got = ran(system) - before[0], ran(task) - before[1]
            shares.append(got[0] / sum(got))
            poll(lambda: is_realtime(task), "the favored span")
    return statistics.median(shares)


def kill_all_three(lab):
    pids = [wait_for(lab, comm).pid for comm in OURS]
    cpus = os.sched_getaffinity(0)
    # From above the ladder, so that none of them sees another go.
    with above_jobs(50):
        os.sched_setaffinity(0, lab.cpus("n1"))
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        os.sched_setaffinity(0, cpus)


def as_root(lab, command):
    return lab.run(command, "n1", "root", check=True)
