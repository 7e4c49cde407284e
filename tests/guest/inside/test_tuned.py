"""The profile under the real tuned, and the doctor beside the real services."""

import json
import time
from collections import Counter
from pathlib import Path

from guest.inside.node import find, run, start
from lab import paths

TRACING = Path("/sys/kernel/tracing")
EVENTS = ("timer/hrtimer_expire_entry", "workqueue/workqueue_execute_start", "sched/sched_wakeup")
PERIODIC = ("vmstat_", "watchdog_timer_fn", "comm=kcompactd", "comm=khugepaged")

# Memory that keeps the statistics moving, and that khugepaged has to look at.
CHURN = """python3 -c '
import mmap, time
kept = mmap.mmap(-1, 1 << 24, mmap.MAP_PRIVATE); kept.madvise(mmap.MADV_HUGEPAGE); kept[0] = 1
for _ in range(600):
    with mmap.mmap(-1, 1 << 16) as block: block[0] = 1
    time.sleep(0.2)
'"""


def findings():
    doctor = start("cosched doctor --json")
    return {each["text"]: each for each in json.loads(doctor.communicate()[0])["findings"]}


def count_periodic_work(seconds=24):
    run(f"mountpoint -q {TRACING} || mount -t tracefs none {TRACING}")
    (TRACING / "buffer_size_kb").write_text("8192")
    (TRACING / "trace").write_text("")
    (TRACING / "events/sched/sched_wakeup/filter").write_text('comm ~ "k*"')
    (TRACING / "set_event").write_text("\n".join(event.replace("/", ":") for event in EVENTS))
    time.sleep(seconds)
    (TRACING / "set_event").write_text("")
    text = (TRACING / "trace").read_text()
    return Counter({name: text.count(name) for name in PERIODIC})


def test_each_setting_of_the_profile_lowers_a_count(node):
    churn = start(f"exec {CHURN}")
    (advice,) = (text for text, each in findings().items() if each["check"] == "tuning")
    before = count_periodic_work()

    run(
        "mkdir -p /etc/tuned/profiles; "
        f"ln -s {paths.PREFIX}/share/cosched/tuned /etc/tuned/profiles/cosched"
    )
    run("systemctl start tuned && tuned-adm profile cosched")
    time.sleep(11)  # for the timers that are already set
    after = count_periodic_work()
    churn.kill()

    print(f"{before=}\n{after=}")
    assert "vm.stat_interval" in advice and "kernel.watchdog" in advice
    assert [name for name in PERIODIC if after[name] >= before[name]] == []
    assert "tuning" not in {each["check"] for each in findings().values()}


def test_the_doctor_knows_the_real_services(node):
    run("systemctl start tuned irqbalance")
    find("irqbalance")

    found = [text.split()[0] for text, each in findings().items() if each["check"] == "services"]

    run("systemctl stop tuned irqbalance")
    assert sorted(found) == ["irqbalance", "tuned"]
    assert "services" not in {each["check"] for each in findings().values()}
