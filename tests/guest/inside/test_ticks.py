"""cosched ticks --align on two guests, each with a real chronyd that steers its clock."""

import json
import socket
import time
from contextlib import suppress

from guest.inside import ticking
from guest.inside.ticking import align, ask, kernels_phase
from jobs import MS, phase
from lab import wait_until

TICK = 4 * MS


def connect():
    with suppress(OSError):
        return socket.create_connection(("10.78.0.2", ticking.PORT), timeout=200).makefile("rw", 1)


def refusal(wrapper=""):
    said, status = ask(f"{wrapper} cosched ticks --align")
    assert status == 1, said
    return said


def offset_s():
    status = json.loads(ask("cosched ticks >/dev/null; cosched status --json")[0])
    return status["clock"]["offset_ns"] / 1e9


def test_the_ticks_of_two_nodes_agree_afterwards_and_stay_so():
    def tell(word):
        print(word, file=peer, flush=True)
        return peer.readline()

    def phases():
        both = [phase([each], TICK) / MS for each in (kernels_phase(), int(tell("phase")))]
        print(f"phases: {both} ms")
        return both

    ticking.set_up(1)
    peer = wait_until(connect, "the other guest", timeout=300)
    phases()
    shown = json.loads(ask("setpriv --reuid=nobody cosched ticks --json")[0])
    assert abs(phase([shown["phase_ns"]], TICK, around=kernels_phase())) < 0.4 * MS

    watcher = ticking.follow("-x")
    assert "no daemon steers" in refusal()
    watcher.terminate()
    watcher.wait()
    assert "only root" in refusal("setpriv --reuid=nobody")
    skewed = "echo skew_tick=1 >/tmp/line; mount --bind /tmp/line /proc/cmdline"
    assert "skew_tick=1" in refusal(f"unshare --mount sh -c '{skewed}; exec \"$@\"' sh")
    job = ticking.sh(
        "cp /bin/sleep /tmp/slurmstepd; "
        "exec bash -c 'exec -a \"slurmstepd: [7.0]\" /tmp/slurmstepd 60'"
    )
    wait_until(lambda: "jobs run" in refusal(), "the refusal")
    job.kill()

    ticking.follow()
    print("n2:", tell("align"))
    time.sleep(10)
    print("n1:", align())

    for _ in range(3):
        time.sleep(15)
        assert max(map(abs, phases())) < 0.3
    assert abs(offset_s()) < 0.0005
