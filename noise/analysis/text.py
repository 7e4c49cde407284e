"""Splits a trace into lines of words and blocks of numbers, however it was saved."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, Union

import numpy as np
import numpy.typing as npt

from analysis.command import Failure

Numbers = npt.NDArray[np.float64]
Piece = tuple[int, Union[str, Numbers]]  # with the number of its first line

CHUNK = 1 << 23
LONGEST_LINE = 1 << 16
OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
WORDS = re.compile(r"\n(?![ \t]*\d)([^\n]*)")
LABEL = re.compile(r" *(\d+): ?")  # of srun --label


class Malformed(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def _open(path: Path) -> IO[str]:
    raw = open(path, "rb")  # noqa: SIM115, as the wrapper closes it
    start = raw.peek(8)
    stream = next(
        (opener(raw) for magic, opener in OPENERS.items() if start.startswith(magic)), raw
    )
    encoding = "utf-16" if stream.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return io.TextIOWrapper(stream, encoding, errors="replace")


def _numbers(block: str, line: int) -> Numbers:
    def parse(text: str) -> Numbers | None:
        try:
            rows: Numbers = np.loadtxt(io.StringIO(text.replace(",", " ")), ndmin=2)
        except ValueError:
            return None
        return rows if ((rows >= 0) & (rows < 1e19)).all() else None

    if (rows := parse(block)) is not None:
        return rows
    # The first line that, with its forerunner, cannot be read.
    lines = block.split("\n")
    low, high = 0, len(lines) - 1
    while low < high:
        middle = (low + high) // 2
        if parse("\n".join(lines[max(low - 1, 0) : middle + 1])) is None:
            high = middle
        else:
            low = middle + 1
    like = " like those of the line before" if low else ""
    raise Malformed(line + low, f"{lines[low][:40]!r} is not a row of numbers{like}")


def _split(text: str, line: int) -> Iterator[Piece]:
    for index, part in enumerate(WORDS.split("\n" + text)):
        if index % 2:
            if part.strip():
                yield line, part.strip()
            line += 1
        elif part:
            yield line, _numbers(part[1:], line)
            line += part.count("\n")


def _chunks(file: IO[str]) -> Iterator[tuple[int, str]]:
    line = 1
    while text := file.read(CHUNK):
        rest = file.readline(LONGEST_LINE)
        if len(rest) == LONGEST_LINE or "\0" in text:
            raise Malformed(line, "this is not a text file of short lines")
        text = (text + rest).removesuffix("\n")
        yield line, text
        line += text.count("\n") + 1


def _by_label(chunks: Iterable[tuple[int, str]]) -> Iterator[Iterator[Piece]]:
    tasks: dict[str, list[tuple[int, str]]] = {}
    for first, text in chunks:
        for number, line in enumerate(text.split("\n"), first):
            if label := LABEL.match(line):
                tasks.setdefault(label[1], []).append((number, line[label.end() :]))

    def pieces(lines: list[tuple[int, str]]) -> Iterator[Piece]:
        try:
            for index, piece in _split("\n".join(text for _, text in lines), 0):
                yield lines[index][0], piece
        except Malformed as error:
            raise Malformed(lines[error.line][0], str(error)) from None

    return map(pieces, tasks.values())


def outputs(path: Path) -> Iterator[Iterator[Piece]]:
    """The pieces of each program's output in the file: one, unless srun has labelled several."""

    def chunks() -> Iterator[tuple[int, str]]:
        try:
            with _open(path) as file:
                yield from _chunks(file)
        except (EOFError, OSError, UnicodeError, lzma.LZMAError, zlib.error) as error:
            raise Failure(f"{path}: {getattr(error, 'strerror', None) or error}") from None

    rest = chunks()
    first = next(rest, (1, ""))
    every = (chunk for part in ([first], rest) for chunk in part)
    if any(LABEL.match(line) for line in first[1].split("\n", 10)[:10]):
        return _by_label(every)
    return iter([(piece for line, text in every for piece in _split(text, line))])
