"""The manual's commands work, its links lead somewhere, and its reference is complete."""

import json
import re
from pathlib import Path

import pytest

import manual
from jobs import ON_N1, status, wait_for
from lab import paths
from lab.cluster import DEFAULT_POLICY, WATCH

SECTIONS = manual.sections()
PAGES = "".join(page.read_text() for page in paths.CHECKOUT.glob("docs/man/*.1.scd"))


@pytest.mark.parametrize(
    "place", sorted(SECTIONS.keys() - {*manual.PROCEDURES, *manual.SITE_PATH}), ids=" ".join
)
def test_the_commands_of(lab, place):
    lab.policy(DEFAULT_POLICY + WATCH)
    env = {}
    if any("$JOB" in command for *_, command in SECTIONS[place]):
        lab.start(f"{ON_N1} --cosched=class90 sleep 60")
        wait_for(lab, "sleep")
        env["JOB"] = str(status(lab)["steps"][0]["job"])
    (lab.shared / "app").write_text("#!/bin/sh\nexec mpi-loads 100 1000 1\n")
    (lab.shared / "app").chmod(0o755)
    for host, user, command in SECTIONS[place]:
        assert "normally" not in lab.run(command, host, user, 120, check=True, env=env).stderr


@pytest.mark.smoke
def test_every_link_has_its_page_and_heading():
    pages = [*paths.CHECKOUT.glob("*.md"), *paths.CHECKOUT.glob("docs/*.md")]
    assert manual.broken_links(pages) == []


@pytest.mark.smoke
def test_the_installed_manual_has_every_page_that_is_cited(lab):
    folder = Path(re.search(r"manual is in (\S+)\.", lab.run("cosched --help").stdout)[1])
    # The lab puts other projects' programs beside ours.
    ours = [
        file for file in lab.prefix.rglob("*") if "cosched" in str(file.relative_to(lab.prefix))
    ]
    others = [file for file in ours if file.is_file() and file.suffix != ".md"]
    cited = {name for file in others for name in re.findall(rb"\b[a-z-]+\.md\b", file.read_bytes())}

    assert b"clocks.md" in cited
    assert [name for name in cited if not (folder / name.decode()).exists()] == []
    assert manual.broken_links(folder.glob("*.md")) == []


def fields(value):
    if isinstance(value, dict):
        return set(value).union(*map(fields, value.values()))
    return set().union(*map(fields, value)) if isinstance(value, list) else set()


@pytest.mark.smoke
def test_the_man_pages_have_every_subcommand_and_field(lab):
    def bold(text):
        return set(re.findall(r"\*(\w+)", text))

    lab.run(f"{ON_N1} --cosched=class90,report=r sleep 1", check=True)
    (record,) = (lab.shared / "r").iterdir()
    described = (paths.CHECKOUT / "docs/man/cosched-record.5.scd").read_text()
    assert fields(json.loads(record.read_text())) - bold(described) == set()

    lab.start(f"{ON_N1} --cosched=class90 sleep 60")
    wait_for(lab, "sleep")
    shown = set(re.findall(r"^  (\w+) ", lab.run("cosched --help").stdout, re.M))
    for words in (f"status --job {status(lab)['steps'][0]['job']}", "doctor", "report r"):
        shown |= fields(json.loads(lab.run(f"cosched {words} --json", "n1", "root").stdout))
    assert shown - bold(PAGES) == set()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cosched o", ["off", "on"]),
        ("cosched --conf x do", ["doctor"]),
        ("cosched noise m", ["measure"]),
        ("cosched off --r", ["--reason"]),
        ("cosched noise simulate --sw", ["--sweep"]),
        ("cosched detached -- o", []),
    ],
)
def test_completion(lab, line, words):
    script = f"""source {lab.prefix}/share/bash-completion/completions/cosched
        COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}; _cosched; echo ${{COMPREPLY[*]}}"""
    assert lab.run(script, check=True).stdout.split() == words
