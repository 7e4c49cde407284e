"""The truth against which the benchmarks hold a cause's cost."""

import math

import pytest

from bench import blocks
from bench.estimate import Estimate
from bench.watch_cost import Case

# Ten pairs of seconds, with the cause on in the first or the second of each.
PAIRS = [blocks.Pair(s, s + 2, s + s // 2 % 2, s + s // 2 % 2 + 1) for s in range(0, 20, 2)]


def progress(grain_s, speed_while_on):
    ends, done = [0], 0
    for tick in range(210000):
        at = tick / 10000
        is_off = at >= 20 or any(pair.off_start <= at < pair.off_end for pair in PAIRS)
        done += (1 if is_off else speed_while_on) / 10000
        if done >= len(ends) * grain_s:
            ends.append(at)
    return ends


@pytest.mark.parametrize(("grain_s", "speed"), [(0.001, 0.8), (0.21, 0.8), (0.01, 1)])
def test_the_true_cost_is_the_share_of_the_whole_run_that_was_lost(grain_s, speed):
    cost = blocks.true_cost(PAIRS, progress(grain_s, speed), run_s=25)
    assert cost.value == pytest.approx(10 * (1 - speed) / 25, abs=0.002)


def test_a_cause_that_the_report_lacks_meets_no_target():
    case = Case(None, Estimate(0, -0.01, 0.01), math.nan, math.nan, Estimate(*[math.nan] * 3))
    assert (case.overlaps(), case.excess().low, case.error().low) == (False, math.inf, math.inf)
