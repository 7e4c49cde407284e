"""Holds cosched.conf(5) and the sample policy to the code."""

import re

import pytest

from lab import paths
from unit.command import check, cosched, policy_keys, save

SOURCE = (paths.CHECKOUT / "docs/man/cosched.conf.5.scd").read_text(encoding="utf-8")
MANUAL = re.sub(r"\\(.)", r"\1", SOURCE)
SAMPLE = (paths.CHECKOUT / "etc/cosched.conf").read_text(encoding="utf-8")


def section(title):
    return MANUAL.split(f"\n# {title.upper()}\n")[1].split("\n# ")[0]


def entries(title, pattern):
    found = re.findall(pattern, section(title), re.M)
    assert found
    return found


def test_the_keys_are_the_codes():
    key = r"^\*(\w+)\*(?: \(default: (.*)\))?\n\tValues: (.*)\.$"
    assert policy_keys() == [
        [name, scope, default, values]
        for scope in ("global", "class")
        for name, default, values in entries(f"{scope} keys", key)
    ]


def test_the_example_prints_what_is_shown(tmp_path):
    policy, shown = re.findall(r"```\n(.*?)```", MANUAL, re.S)
    assert "$ cosched check\n" + cosched("check", save(tmp_path / "a", policy)).stdout == shown


@pytest.mark.parametrize(
    ("keys", "avoid", "ignore"),
    entries("The schedule", r"^\*(.*)\*\n\tFavored over (.*) s, and .* over (.*) s\.$"),
)
def test_the_schedules_are_as_shown(tmp_path, keys, avoid, ignore):
    for guard, spans in (("avoid", avoid), ("ignore", ignore)):
        path = save(tmp_path / "a", f"KernelGuard={guard}\nClassName=a {keys}")
        assert f"  favored over {spans} s\n" in cosched("check", path).stdout


def test_every_field_of_the_report_is_described(tmp_path):
    report = check(save(tmp_path / "a", "ClassName=a"))
    entry = report["classes"][0]
    fields = {*report, *report["clock"], *entry, *entry["favored_spans"][0]}
    assert fields <= set(re.findall(r"\*(\w+)\*", section("Checking")))


@pytest.mark.parametrize("left_out", ["PtpSocket", "PtpInterface|PtpMaster"])
def test_the_sample_is_valid_also_with_its_suggestions(tmp_path, left_out):
    classes = check(save(tmp_path / "a", SAMPLE))["classes"]
    assert [entry["name"] for entry in classes] == ["watch", "class90"]
    suggested = re.sub(rf"^#(?!{left_out})(?= *\w+=\S+( \w+=\S+| \\)*$)", "", SAMPLE, flags=re.M)
    assert len(check(save(tmp_path / "a", suggested))["classes"]) > 2
