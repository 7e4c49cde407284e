"""Two guests whose clocks really differ, joined by PTP."""

import socket
import statistics
import time
from contextlib import suppress

import pytest

from guest.inside.pair import POLICY, PORT, linked_lab, watch_promotions
from jobs import MS, SECOND, above_jobs
from lab import wait_until


def connect():
    with suppress(OSError):
        return socket.create_connection(("10.78.0.2", PORT), timeout=200).makefile("rw", 1)


def ask(peer, question):
    print(question, file=peer, flush=True)
    return peer.readline()


def lead(peer):
    """How far the other's clock is ahead, by the quickest of many round trips, not by PTP."""
    trips = []
    with above_jobs():
        for _ in range(100):
            sent, theirs, back = time.time_ns(), int(ask(peer, "time")), time.time_ns()
            trips.append((back - sent, theirs - (sent + back) // 2))
    return min(trips)[1]


def test_clocks_700_ms_apart_flip_within_5_ms():
    with linked_lab(1, POLICY + "PtpMaster=n1\n") as lab:
        peer = wait_until(connect, "the other guest", timeout=300)
        ask(peer, f"add {700 * MS - lead(peer)}")
        assert ask(peer, "go") == "ready\n"
        ours = watch_promotions(lab)
        theirs = [int(word) for word in peer.readline().split()]
        ahead = lead(peer)

    distances = [min(abs(their - ahead - our) for their in theirs) for our in ours]
    skews = [distance for distance in distances if distance < SECOND // 2]
    print(f"{ahead / MS:.1f} ms apart; median skew {statistics.median(skews) / MS:.2f} ms")
    assert ahead == pytest.approx(700 * MS, abs=20 * MS)
    assert len(skews) >= 8
    assert statistics.median(skews) < 5 * MS
