"""A watched step: it is left alone, and learns who has taken its ranks' time."""

import json
import re
import shlex

import pytest

from jobs import ON_BOTH, ON_N1, SECOND, status
from lab import wait_until

POLICY = "ClockSource=none\nClassName=watch Favored=none DefaultFor=ALL\n"
NODECHECK = """#!/bin/sh
for round in $(seq 200); do
    for program in $(seq 10); do ps ax; ls /usr/bin; done >/dev/null
    sleep 0.2
done
"""


@pytest.fixture(autouse=True)
def policy(lab):
    lab.policy(POLICY)


def causes_now(lab, node):
    noises = [step["noise"] for step in status(lab, node)["steps"]]
    return {c["name"] for noise in noises if noise["seen_ns"] > SECOND for c in noise["causes"]}


@pytest.mark.smoke
def test_a_script_of_short_programs_is_named_on_its_node_and_no_user_is(lab):
    (lab.shared / "nodecheck").write_text(NODECHECK)
    lab.run("chmod +x nodecheck; cp /usr/bin/md5sum secret", user="root", check=True)
    lab.start("exec ./nodecheck", "n2", "root")
    option = shlex.quote("--cosched=watch,report=my runs/%j")
    job = lab.start(f"{ON_BOTH} --oversubscribe {option} witness spin 10.2")
    by_default = lab.start(f"{ON_N1} --oversubscribe sleep 10.2")
    wait_until(lambda: "nodecheck" in causes_now(lab, "n2"), "status to name the script")
    lab.run("timeout 0.2 ./secret /dev/zero", "n2", "bob")
    wait_until(lambda: "another user" in causes_now(lab, "n2"), "the other user's time")

    shown = lab.run("cosched status; cosched status --prometheus", "n2", "root", check=True).stdout
    assert re.search(r"watched.*\n  Others took .*% of the ranks' time", shown)
    assert re.search(r"% +nodecheck \(process; it ran .*ps", shown)
    assert re.search(r'step_taken_seconds_total\{.*,cause="nodecheck"\} \d', shown)
    assert "secret" not in shown and "witness" not in shown.partition("# HELP")[2]

    stdout, stderr = job.communicate(timeout=60)
    assert stdout == ""  # the witness tells of any change of its level
    line = re.fullmatch(
        r"cosched: on n1, others took .*% of the ranks' time; for all 2 nodes, run: (.*)\n", stderr
    )
    assert by_default.communicate(timeout=60) == ("", "")
    assert lab.syslog("n1").count("leaves, watched for") == 2
    (step,) = json.loads(lab.run(f"{line[1]} --json", check=True).stdout)["steps"]
    (cause,) = (each for each in step["noise"]["causes"] if each["name"] == "nodecheck")
    assert step["verdict"] == "watched" and cause["worst_node"] == "n2"
    assert 0.02 < cause["cost"]["high"] <= step["noise"]["cost"]["high"]
    for path in lab.shared.glob("my runs/*/*.json"):
        text = path.read_text()
        assert "secret" not in text and ("nodecheck" in text) == path.name.endswith("n2.json")
        assert "timer tick" in text and '"context_switches": null' in text


def test_the_tasks_see_what_they_see_in_a_plain_step(lab):
    look = "grep -E 'Seccomp|Cpus_allowed:' /proc/self/status; chrt -p $$ | cut -d: -f2; nice; "
    look += "cut -d' ' -f2- /proc/self/autogroup; env | grep -E '^(LD_|COSCHED|OMPI|PYTHON)' | sort"

    plain, watched = (
        lab.run(f"{ON_N1} {option} sh -c {shlex.quote(look)}", check=True)
        for option in ("--cosched=off", "--cosched=watch,strict")
    )

    assert "SCHED_OTHER" in plain.stdout
    assert (watched.stdout, watched.stderr) == (plain.stdout, "")
    assert "joins class watch" in lab.syslog("n1")


def test_nothing_is_told_of_a_program_that_only_sleeps(lab):
    lab.run(f"{ON_N1} --cosched=watch,report=r sleep 3", check=True)

    (step,) = json.loads(lab.run("cosched report r --json", check=True).stdout)["steps"]

    assert step["noise"]["taken_fraction"] is None and step["noise"]["cost"]["high"] is None
    assert "%" not in lab.run("cosched report r", check=True).stdout
