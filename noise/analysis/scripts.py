"""Joins a job that mpirun has split: its first node is in the batch step, and the rest are not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Callable, TypeVar

from analysis import records
from analysis.records import Record

Run = TypeVar("Run")


def has_ranks(nodes: Sequence[Record]) -> bool:
    return nodes[0].step == "batch" and nodes[0].only_waited is False


def _belongs(script: Record, nodes: Sequence[Record]) -> bool:
    first = nodes[0]
    return (
        (first.job, first.restart, first.program, first.class_name)
        == (script.job, script.restart, script.program, script.class_name)
        and script.start < first.start + first.length() / 2 < script.start + script.length()
        and first.node_list != ""
        and script.node not in records.expand(first.node_list, first.node_count)
    )


def match(
    scripts: Sequence[Run], others: Iterable[Run], nodes_of: Callable[[Run], Sequence[Record]]
) -> Iterator[tuple[Run, Run | None]]:
    """Each run once: alone, or as the longest step that belongs to the script beside it."""
    longest: dict[int, Run] = {}
    for run in others:
        nodes = nodes_of(run)
        fitting = (i for i, script in enumerate(scripts) if _belongs(nodes_of(script)[0], nodes))
        if (index := next(fitting, None)) is None:
            yield run, None
        elif index not in longest:
            longest[index] = run
        else:
            shorter, longest[index] = sorted(
                (run, longest[index]), key=lambda each: nodes_of(each)[0].length()
            )
            yield shorter, None
    for index, script in enumerate(scripts):
        yield (longest[index], script) if index in longest else (script, None)


def join(nodes: Sequence[Record], script: Record) -> list[Record]:
    """The script's record comes last, as that of one more node of the step."""
    first, count = nodes[0], nodes[0].node_count
    if script.trial and first.trial:  # its blocks began with the script
        script = script._replace(trial=script.trial._replace(class_blocks=first.trial.class_blocks))
    names = f"{first.node_list},{script.node}"
    everyone = [*nodes, script._replace(step=first.step, node_index=count)]
    return [record._replace(node_count=count + 1, node_list=names) for record in everyone]
