"""A plain, exact simulation of a bulk-synchronous job, against which the estimates are held."""

import bisect
from typing import NamedTuple

import numpy as np

import generated


class Cpu:
    """One rank's CPU, with its stalls."""

    def __init__(self, at, length):
        self.starts, self.ends = [], []
        for start, end in sorted(zip(at.tolist(), (at + length).tolist())):
            if self.ends and start <= self.ends[-1]:
                self.ends[-1] = max(self.ends[-1], end)
            else:
                self.starts.append(start)
                self.ends.append(end)

    def after(self, now, work):
        """When the rank has had its CPU for that long."""
        index = bisect.bisect_right(self.ends, now)
        while index < len(self.starts) and self.starts[index] < now + work:
            work -= max(self.starts[index] - now, 0)
            now = self.ends[index]
            index += 1
        return now + work


class Job(NamedTuple):
    """Each rank computes, waits for the last, and then needs EXCHANGE to leave the collective."""

    nodes: list  # the sources of each
    work: list  # by node, the share of the grain for which each of its ranks computes
    grains: list  # which the supersteps take in turn
    length: int
    exchange: int = 5 * generated.US

    def run(self, without=None):
        """The share of the time that noise cost, and each node's profile."""
        cpus = []
        for sources, shares in zip(self.nodes, self.work):
            at, length, _, rank = generated.stalls_of([s for s in sources if s.name != without])
            cpus += [Cpu(at[rank == r], length[rank == r]) for r in range(len(shares))]
        shares = [share for node in self.work for share in node]
        ready, stretches, quiet, last = [0] * len(cpus), [], 0, 0
        while last < self.length:
            grain = self.grains[len(stretches) % len(self.grains)]
            arrivals = [cpu.after(t, grain * share) for cpu, t, share in zip(cpus, ready, shares)]
            stretches.append([arrival - t for arrival, t in zip(arrivals, ready)])
            last = max(arrivals)
            ready = [cpu.after(last, self.exchange) for cpu in cpus]
            quiet += grain * max(shares) + self.exchange
        by_node = np.split(np.array(stretches), np.cumsum([len(n) for n in self.work])[:-1], 1)
        profiles = [
            generated.Profile(each.sum(0) / last, each[:, each.sum(0).argmax()]) for each in by_node
        ]
        return 1 - quiet / (last + self.exchange), profiles

    def saved_without(self, name):
        return 1 - (1 - self.run()[0]) / (1 - self.run(name)[0])

    def noises(self, profiles=None):
        """Each node's field "noise"."""
        firsts = np.cumsum([0, *map(len, self.work)]).tolist()
        return [
            generated.noise(sources, self.length, len(shares), profiles and profiles[i], firsts[i])
            for i, (sources, shares) in enumerate(zip(self.nodes, self.work))
        ]
