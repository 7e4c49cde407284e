"""The main job on cgroup v2, beside the reserve that the kernel keeps from real-time tasks."""

import statistics
import time

from jobs import (
    MS,
    ON_BOTH,
    ON_N1,
    SECOND,
    above_jobs,
    is_realtime,
    phase,
    ran,
    spans,
    wait_flipping,
    wait_for,
    window_share,
)
from lab import cgroups, wait_until

BUSY = "exec timeout 120 sha256sum /dev/zero"


def test_both_nodes_flip_on_the_second(lab):
    assert cgroups.version() == 2

    job = lab.run(f"{ON_BOTH} --cosched=class90,strict witness doze 8", check=True)

    assert job.stderr == ""
    for node in lab.nodes:
        firsts, lasts = zip(*spans(job.stdout)[node])
        assert abs(phase(firsts, SECOND)) < 30 * MS, job.stdout
        assert abs(phase(lasts, SECOND, around=900 * MS)) < 30 * MS


def test_a_busy_system_process_gets_the_window(lab):
    lab.policy("ClockSource=none\nClassName=half Period=1s Duty=50 Window=fixed\n")
    lab.start(BUSY, "n1", "root")
    lab.start(f"{ON_N1} --cosched=half witness spin 60")

    assert window_share(wait_for(lab, "sha256sum"), wait_for(lab, "witness")) >= 0.9


def holes(system, start, length):
    """The CPU time that SYSTEM gets in that part of the next six seconds, in the mean."""
    got = []
    with above_jobs():
        for _ in range(6):
            time.sleep((start - time.time()) % 1)
            before = ran(system)
            time.sleep(length)
            got.append(ran(system) - before)
    print("ms:", [time_ns // MS for time_ns in got])
    return statistics.fmean(got)


def test_the_kernel_makes_no_hole_in_the_favored_span_as_it_does_under_chrt(lab):
    lab.policy("ClockSource=none\nClassName=most Duty=94 Window=fixed\n")
    lab.start(BUSY, "n1", "root")
    system = wait_for(lab, "sha256sum")

    with lab.start("exec chrt -f 10 witness spin 12", "n1", "root") as control:
        spinner = wait_for(lab, "witness")
        wait_until(lambda: is_realtime(spinner), "chrt")
        whole_seconds = holes(system, 0, 0.98)
        control.kill()
    lab.start(f"{ON_N1} --cosched=most witness spin 60")
    with above_jobs():
        wait_flipping(wait_for(lab, "witness"))

    assert whole_seconds > 25 * MS
    assert holes(system, 0.03, 0.86) < 3 * MS
