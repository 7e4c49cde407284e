"""Waits for the kernel's own threads, where the daemon can see those."""

import json
import os
import shutil
from pathlib import Path

import pytest

from bench import cells
from guest.inside.node import POLICY, USER, WORK, find, run, start
from lab import paths

STALL_S = 0.5  # a wait for a window takes up to 0.9 s
KERNELS_WAITS = [wait for wait in cells.WAITS if wait.whom == "kernel" and not cells.obstacle(wait)]

RECEIVE = """
import socket, time
listener = socket.socket(type=socket.SOCK_DGRAM)
listener.bind(("127.0.0.1", 7000)); listener.setblocking(False)
delays = []
while len(delays) < 24:
    try: delays.append(time.time() - float(listener.recv(32)))
    except BlockingIOError: pass
print(max(delays[4:]))
"""
SEND = """
import socket, time
for _ in range(200):
    data = (b"%32f" % time.time()).ljust(60000)
    socket.socket(type=socket.SOCK_DGRAM).sendto(data, ("127.0.0.1", 7000)); time.sleep(0.23)
"""
WRITE = """
import mmap, os, time
os.sched_setaffinity(0, {0})
spinner = os.posix_spawnp("witness", ["witness", "spin", "30"], os.environ)
os.sched_setaffinity(0, {1})
disk, block, longest = os.open("/dev/vda", os.O_RDWR | os.O_DIRECT), mmap.mmap(-1, 4096), 0
time.sleep(1)
for _ in range(60):
    start = time.time(); os.pwritev(disk, [block], 0); os.fsync(disk)
    longest = max(longest, time.time() - start); time.sleep(0.05)
os.kill(spinner, 9); print(longest)
"""


@pytest.fixture(autouse=True)
def policy(node):
    paths.POLICY.write_text(POLICY + "ClassName=unrescued Rescue=no Window=fixed\n")


def longest_and_rescues(name, command, user=USER):
    shutil.rmtree(WORK / "r", ignore_errors=True)
    job = start(f"{user} srun --mpi=none --cosched={name},report=r {command}")
    stdout, stderr = job.communicate(timeout=200)
    assert job.returncode == 0, stderr
    (record,) = WORK.glob("r/*.json")
    rescues = json.loads(record.read_text())["rescues"]
    print(name, stdout.split()[-1], rescues, stderr)
    return float(stdout.split()[-1]), rescues["count"]


def test_a_call_that_needs_each_cpus_worker():
    longest_s, rescues = longest_and_rescues("class90", "-c2 beside drain 150")

    assert longest_s < STALL_S and rescues > 0
    # Without rescues, the first wait lasts for the rest of a span, and the step then stands aside.
    longest_and_rescues("unrescued", "-c2 beside drain 150")
    assert "held up" in next(WORK.glob("r/*.json")).read_text()
    assert os.sched_getscheduler(find("ksoftirqd/0").pid) == os.SCHED_OTHER


def test_synced_writes_to_a_disk_beside_a_spinner():
    (WORK / "write.py").write_text(WRITE)

    assert longest_and_rescues("class90", "-c2 python3 write.py", user="")[0] < STALL_S


@pytest.mark.parametrize("grain", cells.GRAINS_US)
@pytest.mark.parametrize("wait", KERNELS_WAITS, ids="-".join)
def test_no_wait_for_a_worker_lasts_until_the_window(wait, grain):
    # The guest's only disk keeps no data, so it has no file system, and root writes to it as it is.
    device = "/dev/vda" if wait.waker == "device" else ""
    arguments = f"{cells.GRAINS_US[grain]} {cells.recipe(wait, 1, 0).arguments} {device}"
    job = f"-n2 --cpu-bind=none waits 3,3,1 {arguments}"

    longest_s, _ = longest_and_rescues("class90", job, user="" if device else USER)

    assert longest_s < STALL_S


def test_without_rescues_a_rank_that_spins_for_a_worker_waits_until_the_window():
    arguments = cells.recipe(cells.Wait("spin", "kernel", "device"), 1, 0).arguments
    job = f"-n2 --cpu-bind=none waits 0,3,1 10000 {arguments} /dev/vda"

    assert longest_and_rescues("unrescued", job, user="")[0] > STALL_S


def test_a_burst_of_packets_for_a_rank_that_polls():
    (WORK / "receive.py").write_text(RECEIVE)
    (WORK / "send.py").write_text(SEND)
    # Each datagram comes in 47 pieces, which is more than the interrupt takes on itself.
    run("ip link set lo mtu 1300; echo 1 >/sys/class/net/lo/queues/rx-0/rps_cpus")
    for name in ("netdev_budget", "dev_weight"):
        Path(f"/proc/sys/net/core/{name}").write_text("1")
    sender = start("exec taskset -c 1 python3 send.py")
    job = "-c2 taskset -c 0 python3 receive.py"
    try:
        longest_s, rescues = longest_and_rescues("class90", job)
        unrescued_s, _ = longest_and_rescues("unrescued", job)
    finally:
        sender.kill()

    assert longest_s < STALL_S
    if os.uname().release.startswith("6.1."):
        assert rescues > 0 and unrescued_s > STALL_S
