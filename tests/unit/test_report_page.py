"""cosched report --html, on generated records."""

import ctypes
import html.parser
import json
import math
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import generated
import generated_site
from analysis import archive, cost, record_summary, records, site_advice, site_report, summed_cost
from generated import MS, RELEASED, SECOND, START, US, Profile, Source
from generated_site import favored, trial
from lab import paths
from unit.command import check, save

LENGTH = 36 * SECOND
HOURS = 0.01
DAY = "2027-01-15"  # that of START


def noise(share=0.05, name="cron.service", ranks=2, **changes):
    """One rank is stalled for that share of each second."""
    source = Source(name, np.arange(0, LENGTH, SECOND), round(share * SECOND), **changes)
    return generated.noise([source], LENGTH, ranks)


NOISY, QUIET = noise(), noise(0.001)


def put(job, nodes=(NOISY,), folder=DAY, **changes):
    """Unless told otherwise, each job starts after the one before."""
    for index, each in enumerate(nodes):
        its = {"job": job, "start_ns": START + job * LENGTH, **changes}
        record = generated.record(each, index, len(nodes), **its)
        path = Path("site", folder, f"{job}.{record['step']}.n{index + 1}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(generated.with_summary(record))
    return path


def survey(since=None, until=None):
    listing = archive.Listing([Path("site")], *(day and archive.day(day) for day in (since, until)))
    return *site_report.survey(listing), listing


def answers(capfd, since=None):
    site_report.write(
        archive.Listing([Path("site")], since and archive.day(since), None), Path("p")
    )
    return dict(line.split(": ", 1) for line in capfd.readouterr().out.splitlines())


def advice():
    """Each line of policy has to pass cosched check."""
    found = site_advice.advise(survey()[0])
    for each in filter(lambda each: each.policy, found):
        report = check(save(Path("policy.conf"), each.policy + "\n"))
        assert report["valid"], report["error"]
    return {each.what: each.policy for each in found}


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_writer_puts_a_summary_first_that_reads_as_the_whole_record_does():
    source = paths.CHECKOUT / "cosched/record/dump.c"
    command = ["cc", "-shared", "-fPIC", "-I", paths.CHECKOUT, source, "-ljansson", "-o", "dump.so"]
    subprocess.run(command, check=True)
    c = ctypes.CDLL("./dump.so")
    c.json_loads.restype = c.fopen.restype = ctypes.c_void_p
    profiled = generated.noise([Source('"é\n', [0], MS)], LENGTH, 1, Profile([0.9], [MS]))
    tried = generated.record(profiled, trial={**trial(1.25, 0.25), "blocks": []})
    for record in (RELEASED, tried):
        file = ctypes.c_void_p(c.fopen(b"new", b"w"))
        loaded = ctypes.c_void_p(c.json_loads(json.dumps(record).encode(), 0, None))
        assert c.dump_record(loaded, file) & 1 and c.fclose(file) == 0
        line, rest = Path("new").read_bytes().split(b"\n", 1)
        written = json.loads(line + rest)
        expected = json.loads(generated.summary_line(record, len(rest))[:-2] + "}")
        assert written == {**record, **expected}

        Path("old").write_text(json.dumps(record))
        Path("new").write_bytes(line + b"\n" + b"?" * len(rest))
        assert record_summary.read("new") == record_summary.read("old")


@pytest.mark.parametrize("count", [1, 2, 6])
@pytest.mark.parametrize("in_unison", [False, True])
def test_the_bounds_from_sums_hold_those_of_the_report(count, in_unison):
    def node(index):
        draw = np.random.default_rng(0 if in_unison else index)
        ticks = np.arange(draw.integers(4 * MS), LENGTH // 9, 4 * MS)
        sources = [
            Source("a", draw.integers(LENGTH // 9, size=20), 9 * MS, draw.integers(2, size=20)),
            Source("b", draw.integers(LENGTH // 9, size=900), 30 * US, 1, "kernel-thread"),
            generated.on_all(2, Source("tick", ticks, 40 * US, kind="tick")),
        ]
        return generated.noise(sources, LENGTH // 9, 2)

    put(1, list(map(node, range(count))), start_ns=START)
    files = sorted(map(str, Path("site", DAY).iterdir()))
    whole = summed_cost.of_report(cost.of_step(list(map(records.load, files)), False, True))
    summed = summed_cost.of_sums([record_summary.read(f).sums for f in files], LENGTH // 9, True)

    def rows(its):
        by_cause = np.reshape(its.by_cause, (-1, 5))[:, [0, 2, 4]].tolist()
        return {"all": [its.low, its.high, 0], **{k[1]: v for k, v in zip(its.causes, by_cause)}}

    for name, (low, high, remedy) in rows(summed).items():
        its_low, its_high, its_remedy = rows(whole)[name]
        assert (low, remedy) == (pytest.approx(its_low), its_remedy)
        if count == 1 or name in ("b", "tick"):
            assert high == pytest.approx(its_high)
        else:
            assert its_high * 0.9999 <= high <= its_high * (count if in_unison else 1.25)


def test_the_page_agrees_with_the_report_and_says_where_it_read_only_sums(installed, monkeypatch):
    source = Source("cron.service", np.arange(0, LENGTH, SECOND), 20 * MS)
    profiled = generated.noise([source], LENGTH, 2, Profile([0.9, 0.9], [MS] * 30_000))
    put(1, [NOISY] * 3, start_ns=START)
    put(2, [profiled], start_ns=START, node="other")
    first, second = (step["noise"]["cost"] for step in installed.json("report", "site")["steps"])

    site = survey()[0].site
    assert site.total.high == pytest.approx(HOURS * (3 * first["high"] + second["high"]))
    assert site.total.figure() == pytest.approx(second["value"])
    assert site.causes[0].amount.stalled == pytest.approx(HOURS * (3 * 0.05 + 0.02))
    assert site.causes[0].amount.high == pytest.approx(site.total.high, rel=0.01)
    assert site.summed.steps == 0

    monkeypatch.setattr(site_report, "MOST_WHOLE", 0)
    wider = survey()[0].site
    assert wider.total.high > 2 * site.total.high
    assert (wider.summed.steps, wider.total.figured_steps) == (2, 0)


def test_no_hour_of_a_node_counts_twice():
    asleep = {**QUIET, "ranks_ns": 0}
    put(1, [asleep], step="batch")
    put(1, [NOISY])
    put(2, [NOISY], start_ns=START + 10 * LENGTH, program="early")
    put(3, [QUIET], start_ns=START + 10 * LENGTH + LENGTH // 2, program="late")
    put(4, [asleep], step="batch")
    site = survey()[0].site
    assert site.recorded_hours == pytest.approx(3.5 * HOURS)
    assert {name: amount.hours / HOURS for name, amount, _ in site.programs} == pytest.approx(
        {"app": 1, "early": 0.75, "late": 0.75}
    )
    assert site.total.high == pytest.approx(1.1 * HOURS * (1.75 * 0.05 + 0.75 * 0.001))


def test_a_range_takes_whole_steps_and_opens_no_other_day(capfd):
    for job in range(10):
        put(job, [NOISY], "2027-01-09")
        put(job + 10, [QUIET], "n1/2027-01-11")
    for job, first, last in ((30, "2027-01-10", "2027-01-11"), (31, "2027-01-12", "2027-01-13")):
        moved = put(job, [QUIET] * 2, first)
        Path("site", last).mkdir(exist_ok=True)
        moved.rename(Path("site", last, moved.name))
    for day in ("2027-01-08", "2027-01-13", "2026-01-01"):
        put(40, folder=day).write_text("damaged")

    now, before, listing = survey("2027-01-11", "2027-01-12")
    assert (now.site.step_count, now.site.record_count, before.site.step_count) == (11, 12, 10)
    assert (now.site.in_part.steps, listing.damaged) == (0, [])
    assert "stalled for 0.100% of their time, against 5.00%" in answers(capfd, "2027-01-11")["Cost"]


def test_old_damaged_and_copied_records_are_told_of(installed):
    whole = put(1).read_text()
    shutil.copytree(f"site/{DAY}", f"site/gathered/{DAY}")
    put(2).write_text(whole[:-10])
    put(3)
    put(3, [QUIET], f"{DAY}/n1")
    Path("site/7.0.n01.json").write_text(json.dumps(RELEASED))
    missing = put(4, [NOISY] * 2)
    missing.unlink()
    put(5).write_text(json.dumps(generated.record(NOISY, job=5, start_ns=START + 5 * LENGTH)))

    done = installed("report", "site", "--html", "page.html")
    assert done.returncode == 1
    assert re.findall(r"left out \S*/(\d).0.n1.json: it (\w+)", done.stderr) == [
        ("2", "is"), ("3", "differs"),
    ]  # fmt: skip
    text = Page("page.html").text
    for words in (
        "5 steps in 5 records",
        "Of 0.040 node-hours",
        "too thin",
        "also spent 10% of their time in windows",
        "may have cost more in 1 step",
        "copies of other records: 1 file",
        "damaged: 2 files",
        "The records of 1 step are not enough to tell",
    ):
        assert words in text


def test_a_summary_with_any_wrong_value_gives_way_to_the_whole_record():
    path = put(1)
    right, (line, rest) = record_summary.read(str(path)), path.read_text().split("\n", 1)
    for wrong in ("-1", "1e999", '"x"', "null", "1,2", str(1 << 70)):
        changed = re.sub(r'("stalled_ns":\[)\d+', rf"\g<1>{wrong}", line)
        assert changed != line
        path.write_text(f"{changed}\n{rest}")
        assert record_summary.read(str(path)) == right


def test_what_users_chose_stays_text_and_out_of_the_policy(installed):
    evil = '"><script src=//x>\n</td> Enabled=no'
    named = {"program": evil, "node": evil, "class": evil, "trial": trial(1.2)}
    held_up = favored(LENGTH, LENGTH // 2)
    held_up["rescues"]["held_up_by"] = evil
    for job in range(12):
        put(job, [noise(name=evil)], f"{DAY[:-1]}{job % 2}", **{**held_up, **named})
    for place in ("site", "site/2027-01-10/0.0.n1.json"):
        assert installed("report", place, "--html", "page.html").stderr == ""
        page = Page("page.html")
        assert "script" not in page.tags and evil.replace("\n", "?") in page.text
        assert all(link.startswith(("#", "data:image/png")) for link in page.links)
    assert not any("Enabled" in line for line in advice().values())


def test_one_jobs_page_has_all_of_its_report(installed):
    put(1, [NOISY, QUIET], start_ns=START)
    put(1, [QUIET], step="1", **favored(LENGTH), trial=trial(1.1))
    done = installed("report", "site", "--html", "page.html")
    page = Page("page.html")
    assert done.stdout == installed("report", "site").stdout and len(page.links) == 1
    assert [line for line in done.stdout.splitlines() if line.strip() not in page.text] == []


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--since 2027-02-30 --html p", 2, "is not a day such as"),
        ("--since 2027-01-01", 2, "add --html"),
        ("--since 2027-01-02 --until 2027-01-01 --html p", 2, "later than"),
        ("--until 2027-01-01 --html p", 1, "no record of those days"),
        ("--json --html p", 2, "takes no --json"),
        (f"--html site/{DAY}/1.0.n1.json", 2, "would be lost"),
    ],
)
def test_bad_options_are_refused(installed, words, status, message):
    put(1), put(2)
    done = installed("report", "site", *words.split())
    assert (done.returncode, message in done.stderr, Path("p").exists()) == (status, True, False)


def test_few_steps_get_no_advice_and_a_quiet_site_is_left_alone():
    for job in range(9):
        put(job, [QUIET])
    ((what, policy),) = advice().items()
    assert "too thin" in what and "Favored=none" in policy
    put(9, [QUIET])
    assert advice() == {"Change nothing.": ""}


@pytest.mark.parametrize("ranks", [2, 128])
def test_mending_comes_before_a_class_and_so_does_a_cheap_spare_core(ranks):
    nodes = [noise(0.1, ranks=ranks), *[noise(0.001, "sssd.service", ranks)] * 2]
    for job in range(10):
        put(job, nodes, start_ns=START)
    assert [what.split()[:3] for what in advice()] == [
        ["Mend", "cron.service,", "or"],
        ["Look", "at", "n1."],
        *[["Weigh", "a", "spare"]] * (ranks == 128),
        ["If", "noise", "remains,"],
        ["Turn", "the", "bounds"],
    ]


def test_no_class_is_advised_against_interrupts():
    interrupts = noise(name="eth0", kind="interrupt")
    for job in range(10):
        put(job, [interrupts])
    found = advice()
    assert "Isolate=yes" in found["Move eth0 off the ranks' CPUs."]
    assert "Add no class that favors jobs." in found


@pytest.mark.parametrize(
    ("values", "other", "gain", "harm", "what"),
    [
        ([1.1] * 3, {}, "ran 1.100 times", "no harm", "Make class90 the default"),
        ([1.1] * 2, {}, "too thin for 1 of 1", "no harm", "Gather more trials"),
        ([1.1, 0.99, 1.2], {}, "No gain", "no harm", "Gather more trials"),
        ([1.0] * 8, {}, "No difference", "no harm", "Stop using class90"),
        (
            [0.9] * 3,
            {},
            "Slower than plain: app",
            "Yes: 3 steps ran slower",
            "Keep app (1 node) out",
        ),
        ([1.1] * 3, {"trial": trial(0.9)}, "plain: b", "Perhaps", "not as the default"),
        (
            [1.1] * 3,
            favored(LENGTH, SECOND),
            "ran 1.100",
            "Yes: 1 step waited",
            "not as the default",
        ),
        (
            [1.1] * 3,
            {"watched": True, "noise": noise(name="another job", kind="job", realtime=True)},
            "ran 1.100",
            "Yes: 1 step lost time to a neighbour",
            "nodes of their own",
        ),
        (
            [1.1] * 3,
            {"pauses": [{"cause": "starvation", "time_ns": SECOND}]},
            "ran 1.100",
            "Yes: 1 step kept the system's work waiting",
            "Lower the class's Duty",
        ),
    ],
)
def test_only_a_gain_without_harm_makes_a_default(capfd, values, other, gain, harm, what):
    for job, value in enumerate(values):
        put(job, [QUIET], **favored(LENGTH), trial=trial(value))
    other = {**favored(LENGTH), "program": "b", **other}
    put(20, [other.pop("noise", QUIET)], **other)
    said, found = answers(capfd), advice()
    assert gain in said["Gain"] and harm in said["Harm"] and what in " ".join(found)
    defaults = [line for line in found.values() if "class90 DefaultFor" in line]
    assert bool(defaults) == what.startswith("Make")


def test_a_generated_site_shows_its_progress_and_its_trials_as_the_summary_does(
    installed, monkeypatch, capfd
):
    generated_site.write(Path("site"), 300)
    monkeypatch.setattr(site_report, "PROGRESS_S", 0)
    monkeypatch.setattr("analysis.ledger.STEPS_AT_ONCE", 7)
    now = survey()[0]
    assert "read 300 of 300 summaries (100%)" in capfd.readouterr().err
    assert (
        now.trials
        and now.trials == json.loads(installed("report", "site", "--json").stdout)["trials"]
    )
    stalled = sum(cause.amount.stalled for cause in now.site.causes)
    assert math.isclose(stalled, now.site.total.stalled, rel_tol=0.01)


def test_a_script_that_only_waited_takes_no_part_of_its_node():
    put(1, **favored(LENGTH))
    alone = survey()[0]
    put(1, step="batch", program="job.sh", only_waited=True, **favored(LENGTH))

    now = survey()[0]

    assert now.site == alone.site and now.effects.favored == alone.effects.favored


def test_a_job_that_mpirun_has_split_counts_as_one_of_all_its_nodes(installed):
    tried = {**favored(LENGTH), "trial": trial(1.1, 0.02), "only_waited": False}
    put(1, (QUIET, QUIET, NOISY), folder="../whole", **tried)
    whole = site_report.survey(archive.Listing([Path("whole")], None, None))[0]
    put(1, (QUIET, QUIET), **tried)
    put(1, step="batch", node="n3", node_list="", **tried)

    now = survey()[0]

    assert [(group["node_count"], group["results"]) for group in now.trials] == [(3, 1)]
    assert now.site == whole.site
    assert json.loads(installed("report", "--json", "site").stdout)["trials"] == now.trials


def test_the_sites_page_is_for_its_owner_alone(capfd):
    put(1)
    answers(capfd)

    assert Path("p").stat().st_mode & 0o077 == 0
