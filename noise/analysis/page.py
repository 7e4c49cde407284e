"""The report as one HTML page that needs no other file."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from analysis import classed, markup
from analysis.quantity import show_time
from analysis.series import Series
from analysis.text import Numbers

BINS = 500


def _plot(
    title: str, x: Numbers, y: Numbers, labels: tuple[str, str], scales: str, window: Any = None
) -> markup.Html:
    figure = Figure(figsize=(9, 3), tight_layout=True)
    axes = figure.subplots()
    axes.plot(x, y, "." if scales == "linear log" else "-", markersize=4)
    axes.set(xlabel=labels[0], ylabel=labels[1], xscale=scales.split()[0], yscale=scales.split()[1])
    if window is not None:
        where = axes.get_xaxis_transform()
        axes.fill_between(x, 0, 1, window, color="#f3e3b5", transform=where, label="window")
        axes.legend()
    axes.grid(alpha=0.3)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110, metadata={"Software": None})
    return markup.join(markup.tag("h2", title), markup.picture(image.getvalue(), title))


def _time_series(detailed: Sequence[Series]) -> markup.Html:
    width = max(series.span for series in detailed) / BINS
    longest = np.zeros(BINS + 1)
    for series in detailed:
        np.maximum.at(longest, np.minimum(series.starts / width, BINS).astype(int), series.lengths)
    (hit,) = longest.nonzero()
    labels = ("time since the start (s)", f"longest in {show_time(width)} (µs)")
    return _plot("Detours over time", hit * width / 1e9, longest[hit] / 1e3, labels, "linear log")


def _tail(detailed: Sequence[Series]) -> markup.Html:
    edges = np.geomspace(100, max(200, *(series.longest for series in detailed)) * 1.01, BINS)
    counts = np.sum([np.histogram(series.lengths, edges)[0] for series in detailed], axis=0)
    rates = counts[::-1].cumsum()[::-1] / sum(series.span for series in detailed) * 1e9
    labels = ("length (µs)", "at least as long, a second and CPU")
    return _plot("The tail", edges[:-1] / 1e3, rates, labels, "log log")


def _folded(detailed: Sequence[Series], period: float) -> markup.Html:
    """A detour counts wherever it lasts, and a position as often as the trace has passed it."""
    edges = np.linspace(0, period, BINS + 1)

    def covered(starts: Numbers, lengths: Numbers) -> Numbers:
        def until(times: Numbers) -> Numbers:
            periods, positions = np.divmod(times, period)
            counts, sums = (np.histogram(positions, edges, weights=w)[0] for w in (None, positions))
            beyond = len(times) - counts.cumsum()
            return np.asarray((periods.sum() + beyond) * edges[1] + sums - counts * edges[:-1])

        return until(starts + lengths) - until(starts)

    lost, seen = np.zeros(BINS), np.zeros(BINS)
    for series in detailed:
        origin = (series.grid_start or 0) % round(period)
        lost += covered(series.starts + origin, series.lengths)
        seen += covered(np.array([origin], float), np.array([series.span]))
    on_grid = all(series.grid_start for series in detailed)
    labels = (f"position (ms), {'in grid time' if on_grid else 'from the start'}", "time lost (%)")
    share = 100 * lost / np.maximum(seen, 1)
    schedule = next(filter(None, map(classed.schedule_of, detailed)), None)
    window = (
        classed.in_window(schedule, edges[:-1])
        if schedule and period % schedule.period == 0
        else None
    )
    title = f"Folded on {show_time(period)}" + (
        "" if window is None else ", with the window marked"
    )
    return _plot(title, edges[:-1] / 1e6, share, labels, "linear linear", window)


def render(lines: list[str], everything: Sequence[Series], period: float | None) -> str:
    periods = (schedule.period for series in everything if (schedule := series.schedule))
    period = period or next(periods, 1e9)
    detailed = [series for series in everything if series.has_detours() and series.lost]
    plots = [_time_series(detailed), _tail(detailed), _folded(detailed, period)] if detailed else []
    drawn = plots or [markup.tag("p", "There is no detour to draw.")]
    return markup.document(
        "noise report", markup.tag("h1", "Noise report"), markup.verbatim(lines), *drawn
    )
