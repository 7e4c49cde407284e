"""Builds a page that needs no other file. All text is escaped, unless it is Html already."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterable, Sequence

from analysis.command import printable

# Even a mistake in escaping could neither run a script nor reach the network.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff;
  margin: 0 auto; max-width: 62em; padding: 1em 1em 3em; overflow-wrap: anywhere }
h1 { font-size: 1.7em; margin: .4em 0 .1em }
h2 { font-size: 1.25em; margin: 1.8em 0 .4em; padding-top: .6em; border-top: 1px solid #d5dae1 }
h3 { font-size: 1em; margin: 1.4em 0 .3em }
p, li { margin: .5em 0 }
a { color: #0b5cad }
img { max-width: 100% }
pre { background: #f3f5f8; padding: .6em .8em; font-size: .85em; white-space: pre-wrap }
.note { color: #566070; font-size: .9em }
.kind { font-weight: 400 }
.answer { font-size: 1.08em; font-weight: 600 }
.bad { color: #b3261e }
.good { color: #17692f }
.brief { display: grid; grid-template-columns: max-content 1fr; gap: .45em 1.2em;
  background: #f3f5f8; border-left: 4px solid #0b5cad; padding: .9em 1em }
.brief dt { font-weight: 600 }
.brief dd { margin: 0 }
table { border-collapse: collapse; width: 100%; font-size: .9em; margin: .7em 0 }
th, td { text-align: left; vertical-align: top; padding: .35em .9em .35em 0;
  border-bottom: 1px solid #e6e9ee; font-variant-numeric: tabular-nums }
th { color: #566070; vertical-align: bottom }
th, td { overflow-wrap: break-word; max-width: 19em }
td:first-child { font-weight: 600 }
.range { display: block; position: relative; height: .55em; min-width: 8em; margin-top: .2em;
  background: #eef1f5 }
.range i { position: absolute; height: 100%; min-width: 2px; background: #8fb8e0 }
.range b { position: absolute; height: 160%; top: -30%; width: 2px; background: #1c2430 }
.days { display: flex; height: 9em; column-gap: 1px; border: solid #c3cad4; border-width: 1px 0 }
.days div { flex: 1; display: flex; flex-direction: column-reverse; max-width: 12em }
.days .before { background: #eef1f5 }
.ends { display: flex; justify-content: space-between; margin-top: .1em }
.key { display: inline-block; margin-right: 1.2em }
.key i { display: inline-block; width: .8em; height: .8em; margin-right: .35em }
@media (max-width: 44em) {
  .brief, table, tbody, tr { display: block }
  .brief dd { margin-bottom: .6em }
  thead { display: none }
  tr { padding: .45em 0; border-bottom: 1px solid #d5dae1 }
  td { display: grid; grid-template-columns: 42% 1fr; column-gap: .6em; max-width: none;
    border: 0; padding: .1em 0; overflow-wrap: anywhere }
  td::before { content: attr(data-column); color: #566070 }
  td:first-child { display: block }
  td:first-child::before { content: none }
}
"""


class Html(str):
    """Markup, as opposed to text."""


def _escaped(text: str) -> str:
    return text if isinstance(text, Html) else html.escape(printable(text))


def join(*parts: str) -> Html:
    return Html("".join(map(_escaped, parts)))


def tag(name: str, *parts: str, **attributes: str) -> Html:
    """The attribute data_column is data-column, and class_ is class."""
    words = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(printable(value))}"'
        for key, value in attributes.items()
        if value
    )
    return Html(f"<{name}{words}>{join(*parts)}</{name}>")


def note(text: str) -> Html:
    return tag("p", text, class_="note")


def verbatim(lines: Iterable[str]) -> Html:
    return tag("pre", Html("\n".join(map(_escaped, lines))))


def picture(png: bytes, words: str) -> Html:
    data = base64.b64encode(png).decode()
    return Html(f'<img alt="{_escaped(words)}" src="data:image/png;base64,{data}">')


def table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Html:
    """On a narrow screen each row is a list, which names the columns."""

    def row(cells: Sequence[str]) -> Html:
        pairs = zip(columns, cells)
        return tag("tr", *(tag("td", tag("span", cell), data_column=name) for name, cell in pairs))

    head = tag("thead", tag("tr", *(tag("th", name) for name in columns)))
    return tag("table", head, tag("tbody", *map(row, rows))) if rows else Html()


def span(low: float, high: float, mark: float | None = None) -> Html:
    """A bar between two shares of its width."""
    bar = tag("i", style=f"left:{low:.1%};width:{high - low:.1%}")
    marks = [] if mark is None else [tag("b", style=f"left:{mark:.1%}")]
    return tag("span", bar, *marks, class_="range")


def document(title: str, *parts: str) -> str:
    head = [
        "<!DOCTYPE html>",
        '<html lang="en">',
        '<meta charset="utf-8">',
        tag("title", f"cosched {title}"),
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<style>{STYLE}</style>",
    ]
    return "\n".join([*head, *map(_escaped, parts), "</html>\n"])
