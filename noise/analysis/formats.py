"""Reads the traces of cosched noise measure, Netgauge, FTQ, fwq and fwq-mpi."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from analysis.command import Failure
from analysis.series import UNKNOWN, Cause, Schedule, Series
from analysis.text import Malformed, Numbers, Piece, outputs

OUR_CPU = re.compile(
    r"# cpu (\d+) start_ns=(\d+) span_ns=([1-9]\d*) lost_ns=(\d+) longest_ns=(\d+) "
    r"resolution_ns=[\d.]+ count=(\d+) rows=(\d+)"
)
OUR_CAUSE = re.compile(r"# cause (\d+) (\S+) (deferrable|hard) \d+ ?(.*)")
OUR_CLASS = re.compile(
    r"# class (\S+) period_ns=([1-9]\d*) favored_ns=([1-9]\d*) longest_ns=([1-9]\d*)"
)
NETGAUGE_HEADER = re.compile(r"Benchmark Method|selfish|Nodename", re.I)
FTQ_HEADER = re.compile(r"\bftq\b|fixed.time.quant|^# *Frequency \d", re.I)
LONGEST_QUANTUM_NS = 10_100_000
NETGAUGE_LENGTH = re.compile(r"\t\d+\.?\d*$")  # tells a bad first row from a job's chatter
FWQ_SPEED = re.compile(r"Speed: \w+ (\d+),.* GHz (\d+\.?\d*)")
FWQ_WORKER = re.compile(r"(?:Process|Thread) (\d+) running on CPUs? *(.*)")
FWQ_CHATTER = re.compile(r"#|Process \d+$|Starting|numthreads|thread number|(srun|slurmstepd): ")


def _rows(line: int, block: Numbers, columns: int, what: str) -> Numbers:
    if block.shape[1] != columns:
        raise Malformed(line, f"a row has {what}, not {block.shape[1]} numbers")
    return block


def _join(blocks: list[Numbers], column: int) -> Numbers:
    return np.concatenate([np.empty(0), *(block[:, column] for block in blocks)])


def _ours(pieces: Iterable[Piece], node: str) -> Iterator[Series]:
    causes, names_causes = [UNKNOWN], False
    header, header_line, schedule = None, 0, None
    blocks: list[Numbers] = []

    for line, piece in itertools.chain(pieces, [(0, "# cpu")]):
        if not isinstance(piece, str):
            blocks.append(_rows(line, piece, 3, "a start, a length and a cause"))
            if not header or piece[:, 2].max() >= len(causes):
                raise Malformed(line, "these rows need a '# cpu' and a '# cause' line before them")
            continue
        if header and piece.startswith(("# cpu", "# cosched-noise")):
            start, span, lost, longest, count, rows = map(int, header.groups()[1:])
            if (found := sum(map(len, blocks))) != rows or lost > span:
                cause = f"{rows} rows should follow, and {found} do; was the file cut short?"
                raise Malformed(header_line, cause if lost <= span else "more is lost than spanned")
            columns = _join(blocks, 0), _join(blocks, 1), _join(blocks, 2).astype(np.int16)
            cpu = header[1]
            header, blocks = None, []
            yield Series(
                node,
                cpu,
                span,
                lost,
                longest,
                count,
                *columns,
                causes,
                names_causes,
                start,
                schedule=schedule,
            )

        key, _, value = piece.removeprefix("# ").partition(" ")
        if key == "cosched-noise":
            if value != "1":
                raise Malformed(line, f"version {value[:20]} needs a later release of cosched")
            causes, schedule = [UNKNOWN], None
        elif named := OUR_CLASS.match(piece):
            schedule = Schedule(named[1], *map(int, named.groups()[1:]))
        elif key == "node":
            node = value
        elif key == "causes":
            names_causes = value == "yes"
        elif (named := OUR_CAUSE.fullmatch(piece)) and int(named[1]) == len(causes):
            causes.append(Cause(named[2], named[4], named[3] == "deferrable"))
        elif match := OUR_CPU.match(piece):
            header, header_line = match, line
        elif line and (key in ("cpu", "cause") or not piece.startswith("#")):
            raise Malformed(line, f"cannot read {piece[:40]!r}")


def _netgauge(pieces: Iterable[Piece], node: str) -> Iterator[Series]:
    blocks: list[Numbers] = []
    period = 0.0

    for line, piece in itertools.chain(pieces, [(0, "# Benchmark Method: selfish")]):
        if not isinstance(piece, str):
            blocks.append(_rows(line, piece, 2, "a start and a length"))
            continue
        key, _, value = (part.strip() for part in piece.lstrip("# ").partition(":"))
        if key == "Benchmark Method" and value != "selfish":
            raise Malformed(line, "of Netgauge's methods only selfish can be read")
        if key in ("Benchmark Method", "Nodename") and blocks:
            starts, lengths = _join(blocks, 0), _join(blocks, 1)
            starts -= starts.min()
            # The footer's period is rounded, and missing if the run or the file was cut short.
            span = max(float((starts + lengths).max()), period - 5e6)
            yield Series.of(node, "", span, starts, lengths)
            blocks, period = [], 0
        if key == "Nodename":
            node = value
        elif key == "Measurement period" and (seconds := re.match(r"\d+\.?\d*", value)):
            period = float(seconds[0]) * 1e9
        elif (blocks or NETGAUGE_LENGTH.search(piece)) and not piece.startswith("#"):
            raise Malformed(line, f"{piece[:40]!r} is not a start and a length")


def _ftq(pieces: Iterable[Piece], node: str) -> Iterator[Series]:
    """Each row has a start, and the work done from there. The most that any has is undisturbed."""
    found = [(line, piece) for line, piece in pieces if not isinstance(piece, str)]
    blocks = [_rows(line, piece, 2, "a start and a count") for line, piece in found]
    starts, counts = _join(blocks, 0), _join(blocks, 1)
    for run in np.split(np.arange(len(starts)), np.flatnonzero(np.diff(starts) < 0) + 1):
        gaps = np.diff(starts[run])
        if len(run) < 2 or not (quantum := float(np.median(gaps))) or not counts[run].any():
            raise Malformed(found[0][0], "FTQ's rows need starts that advance, and counts of work")
        # A detour that outlasts a quantum also delays the start of the next.
        lengths = np.append(gaps, quantum) - quantum * counts[run] / counts[run].max()
        hit, span = lengths > 0, float(gaps.sum()) + quantum
        yield Series.of(node, "", span, (starts[run] - starts[run[0]])[hit], lengths[hit])


def _could_be_ftq(rows: Numbers) -> bool:
    gaps = np.diff(rows[:, 0])
    if len(gaps) < 4 or (rows % 1).any() or not 0 < (usual := np.median(gaps)) < LONGEST_QUANTUM_NS:
        return False
    return bool(np.mean(np.abs(gaps - usual) < usual / 10) > 0.7)


def _two_columns(
    head: list[Piece], rest: Iterator[Piece], name: str, columns: str | None
) -> Iterator[Series]:
    words = [piece for _, piece in head if isinstance(piece, str)]
    line, rows = head[-1]
    if any(map(NETGAUGE_HEADER.search, words)):
        columns = "detours"
    elif any(map(FTQ_HEADER.search, words)):
        columns = "ftq"
    elif not columns and not isinstance(rows, str) and _could_be_ftq(rows):
        cause = "the starts are evenly spaced, so these may be FTQ's counts of work or detours"
        raise Malformed(line, f"{cause}; say --columns ftq or --columns detours")
    return (_ftq if columns == "ftq" else _netgauge)(itertools.chain(head, rest), name)


def _fwq(pieces: Iterable[Piece], node: str, ghz: float | None) -> Iterator[Series]:
    speeds: dict[str, float] = {}
    worker = cpus = ""
    blocks: list[Numbers] = []

    for line, piece in itertools.chain(pieces, [(0, "Process 0 running on CPUs")]):
        if not isinstance(piece, str):
            blocks.append(_rows(line, piece, 1, "one count of ticks"))
            if piece.min() == 0:
                raise Malformed(line + int(piece.argmin()), "a quantum cannot take no time")
        elif speed := FWQ_SPEED.match(piece):
            speeds[speed[1]] = float(speed[2])
        elif header := FWQ_WORKER.match(piece):
            if blocks:
                rate = ghz or speeds.get(worker)
                quanta = _join(blocks, 0) / (rate or 1)
                name = f"{node} process {worker}" if worker else node
                starts, excess = quanta.cumsum() - quanta, quanta - quanta.min()
                series = Series.of(name, cpus, float(quanta.sum()), starts, excess)
                series.timed = bool(rate)
                yield series
            (worker, cpus), blocks = header.groups(), []
        elif blocks and not FWQ_CHATTER.match(piece):
            raise Malformed(line, f"{piece[:40]!r} is not a count of ticks")


def _read_output(
    pieces: Iterator[Piece], name: str, ghz: float | None, columns: str | None
) -> Iterator[Series]:
    head: list[Piece] = []
    for line, piece in pieces:
        head.append((line, piece))
        if isinstance(piece, str):
            if piece.startswith("# cosched-noise "):
                return _ours(itertools.chain(head[-1:], pieces), name)
        elif piece.shape[1] > 2:
            raise Malformed(line, "this is not a trace of cosched, Netgauge or fwq")
        elif piece.shape[1] == 2:
            return _two_columns(head, pieces, name, columns)
        else:
            return _fwq(itertools.chain(head, pieces), name, ghz)
    return iter(())


def read(path: Path, ghz: float | None = None, columns: str | None = None) -> list[Series]:
    try:
        found = [
            one for each in outputs(path) for one in _read_output(each, path.name, ghz, columns)
        ]
    except Malformed as error:
        raise Failure(f"{path}:{error.line}: {error}") from None
    if not found or not all(series.span > series.lost for series in found):
        raise Failure(f"{path}:1: this holds no measurement of cosched, Netgauge or fwq")
    return found


def files(path: Path) -> list[Path]:
    """A folder stands for the files in it."""
    if not path.is_dir():
        return [path]
    inside = sorted(each for each in path.iterdir() if each.is_file() and each.name[0] != ".")
    if not inside:
        raise Failure(f"{path}: the folder holds no trace")
    return [each for each in inside if ".noise" in each.suffixes] or inside
