"""An administrator follows site.md from first to last, with a faulty health check on one node."""

import json
import re
import shutil

import pytest

import manual
from lab import paths, wait_until, watching

RECORDS = paths.ROOT / "records"
# The manual's folder and partition, and the lab's.
NAMES = {"/shared/cosched": str(RECORDS), "=pilot": "=lab"}


@pytest.fixture
def follow(lab):
    def follow(place):
        """Write that section's policy, run a job that names no class, and type its commands."""
        text = re.sub("|".join(NAMES), lambda name: NAMES[name[0]], manual.texts()[place])
        classes = re.findall(r"^    (ClassName=.*)", text, re.M)
        lab.policy("\n".join(["ClockSource=none", *classes]))
        before = set(RECORDS.glob("*/*.json"))
        lab.run(f"srun -N2 cosched-allreduce --seconds={watching.SECONDS}", check=True)
        wait_until(lambda: len(set(RECORDS.glob("*/*.json")) - before) == 2, "the records")
        record = json.loads(min(set(RECORDS.glob("*/*.json")) - before).read_text())
        typed = [
            lab.run(command, host, user, 120, check=True).stdout
            for host, user, command in manual.commands(text)
        ]
        return record, "".join(typed)

    yield follow
    shutil.rmtree(RECORDS, ignore_errors=True)


def test_watch_try_keep(lab, follow):
    watch, try_it, keep = manual.SITE_PATH
    with watching.planted(lab, "n2"):
        record, said = follow(watch)
        assert record["watched"]
        assert f"The most came from {watching.DAEMON}, on n2." in said
        assert watching.DAEMON in (lab.shared / "site.html").read_text()

    record, said = follow(try_it)
    assert record["class"] == "class90" and record["trial"]["counts"] == "collectives"
    assert re.search("cosched-allreduce +class90 +2 +1", said)

    record, said = follow(keep)
    assert record["class"] == "class90" and record["flips"]["count"] > 0
    assert "3 steps in 6 records" in said and "2 favored steps" in said
