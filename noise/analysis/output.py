"""Files that an option names. Each replaces only one of its own kind, and only once it is whole."""

from __future__ import annotations

import io
import os
import re
import secrets
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from analysis.command import Failure, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Kind(NamedTuple):
    name: str
    start: bytes  # a pattern for the first kilobyte


LONGEST_LABEL = 80
PAGE = Kind("a page of cosched", rb"<!DOCTYPE html>.*<title>cosched ")
PLOT = Kind(
    "a plot",
    rb"(\x89PNG.*Software\0|<\?xml.*<dc:title>|%!PS.*Creator: )Matplotlib"
    rb"|%PDF-1.4\n%\xac\xdc \xab\xba",
)


def standard_stream(path: Path) -> TextIO | None:
    """A second opening of that file, by /dev/stdout or by its name, would write over the first."""
    for stream in (sys.stdout, sys.stderr):
        if stream and path.exists() and os.path.samestat(path.stat(), os.fstat(stream.fileno())):
            return stream
    return None


def check(path: Path, kind: Kind) -> None:
    """Changes nothing, so a command can refuse before its work."""
    if standard_stream(path):
        return
    if path.is_dir():
        raise Failure(f"{path} is a folder; name a file for the output", 2)
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1024)
        if start and not re.match(kind.start, start, re.S):
            raise Failure(f"{path} is not {kind.name}, and would be lost; choose another name", 2)
    if path.exists() and not os.access(path, os.W_OK):
        raise Failure(f"cannot write {path}: it is read-only")
    folder = Path(os.path.realpath(path)).parent
    if not _is_device(path) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise Failure(f"cannot write {path}: its folder is missing or read-only")


def check_plot(path: Path) -> None:
    from matplotlib.backend_bases import FigureCanvasBase

    check(path, PLOT)
    # To write PGF, matplotlib runs LaTeX.
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}:
        raise Failure("--plot needs a name that ends in a format, such as .png, .svg or .pdf", 2)


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file()


def write(path: Path, kind: Kind, content: bytes, mode: int = 0o666) -> None:
    check(path, kind)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".cosched-{secrets.token_hex(8)}")
    try:
        if stream := standard_stream(path):
            stream.flush()
            stream.buffer.write(content)
            stream.flush()
            return
        if _is_device(path):
            path.write_bytes(content)
            return
        draft.touch(mode, exist_ok=False)
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()


def label(text: str) -> str:
    """matplotlib takes dollars for mathematics, and fails on a very long text."""
    shown = text if len(text) <= LONGEST_LABEL else text[:LONGEST_LABEL] + "..."
    return printable(shown).replace("$", r"\$")


def write_plot(path: Path, figure: Figure) -> None:
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=110)
    write(path, PLOT, image.getvalue())
