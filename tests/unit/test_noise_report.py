"""cosched noise report, on traces whose figures are known."""

import gzip
import os
import random
from pathlib import Path

import pytest

OURS = """# cosched-noise 1
# node n1
# clock ptp
# method detours
# causes yes
# cause 1 process deferrable 77 backup d
# cause 2 interrupt hard 0 local_timer
# cpu 3 start_ns=1000000000 span_ns=10000000 lost_ns=400000 longest_ns=300000 \
resolution_ns=9.5 count=3 rows=3
1000000 300000 1
4000000 60000 2
8000000 40000 0
"""
NETGAUGE = """# Nodename: nid1
# Benchmark Method: selfish
# Time [ns]\tselfish duration [ns]
0.00\t100000.00
5000000.00\t200000.00
9900000.00\t100000.00
"""
FWQ = "2000000\n2000000\n2600000\n3400000\n"
FWQ_MPI = f"""Speed: process 0, cycles 2000000000, seconds 1.000000, GHz 2.000000
Speed: process 1, cycles 2000000000, seconds 1.000000, GHz 2.000000
Process 0 running on CPUs 0
{FWQ}Process 1 running on CPUs 1-3
2000000
2000000
"""
SAMPLES = {"ours": OURS, "netgauge": NETGAUGE, "fwq": FWQ, "fwq-mpi": FWQ_MPI}


def labelled(text):
    return "".join(f" 0: {line}\n" for line in text.splitlines()).encode()


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: text.replace("\n", " \n\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "srun --label": labelled,
}


@pytest.fixture
def report(installed):
    def run(content, *options):
        Path("trace").write_bytes(content.encode() if isinstance(content, str) else content)
        return installed.json("noise", "report", "trace", *options)

    return run


def test_our_trace(report):
    got = report(OURS)

    assert (got["noise_fraction"], got["longest_ns"], got["detours"]) == (0.04, 300000, 3)
    assert (got["deferrable_fraction"], got["deferrable_is_guess"]) == (0.75, False)
    assert [(cause["kind"], cause["name"], cause["share"]) for cause in got["causes"]] == [
        ("process", "backup d", 0.75),
        ("interrupt", "local_timer", 0.15),
        ("unknown", "", 0.1),
    ]


def test_netgauge(report):
    got = report(NETGAUGE)

    assert (got["noise_fraction"], got["longest_ns"], got["span_ns"]) == (0.04, 200000, 10**7)
    assert got["worst_nodes"][0]["node"] == "nid1"
    assert got["deferrable_is_guess"]


def test_fwq_has_the_fugaku_papers_noise_rate_and_times_only_with_a_tick_rate(report):
    got = report(FWQ)

    assert got["noise_rate"] == pytest.approx((0 + 0 + 0.3 + 0.7) / 4)
    assert (got["noise_fraction"], got["longest_ns"]) == (0.2, None)
    assert report(FWQ, "--ghz=2")["longest_ns"] == 700000


def test_fwq_mpi_ranks_its_processes(report):
    got = report(FWQ_MPI)

    assert [node["noise_fraction"] for node in got["worst_nodes"]] == [0.2, 0]
    assert got["longest_ns"] == 700000


@pytest.mark.parametrize("saving", SAVINGS)
def test_the_way_of_saving_changes_nothing(report, saving):
    for text in SAMPLES.values():
        assert report(SAVINGS[saving](text)) == report(text)


def test_traces_may_be_joined_into_one_file(report):
    assert report(OURS + OURS.replace("n1", "n2"))["nodes"] == 2
    assert report(NETGAUGE + NETGAUGE.replace("nid1", "nid2"))["nodes"] == 2


def test_a_period_is_found_among_other_detours_and_only_if_there_is_one(report):
    def period(starts):
        rows = "".join(f"{start:.2f}\t2000.00\n" for start in sorted(starts))
        return report(rows)["causes"][0]["period_ns"]

    draw = random.Random(1).uniform
    ticks = [4e6 * i + draw(0, 2e4) for i in range(1000)]
    others = [draw(0, 4e9) for _ in range(1000)]

    assert period(ticks + others) == pytest.approx(4e6, rel=0.01)
    assert period(others) is None


@pytest.mark.parametrize(
    ("text", "where", "cause"),
    [
        ("", 1, "no measurement"),
        ("hello\n", 1, "no measurement"),
        ("\0\1\2", 1, "not a text file"),
        (OURS.replace("noise 1", "noise 2"), 1, "later release"),
        (OURS.replace("8000000 40000 0\n", ""), 8, "cut short"),
        (OURS.replace("60000 2", "6e+x 2"), 10, "not a row of numbers"),
        (NETGAUGE + "12\n", 7, "not a row of numbers"),
        (NETGAUGE + "-5\t3\n", 7, "not a start and a length"),
        (NETGAUGE.replace("Method: selfish", "Method: ftq"), 2, "only selfish"),
        (NETGAUGE.replace("\n0.00", "\nnan"), 4, "not a start and a length"),
        (FWQ + "0\n", 5, "no time"),
        ("1 2 3 4\n", 1, "not a trace"),
    ],
)
def test_a_bad_file_gets_its_line_and_the_others_are_reported(installed, text, where, cause):
    Path("bad").write_text(text)
    Path("good").write_text(OURS)

    done = installed("noise", "report", "bad", "good")

    assert done.returncode == 1
    assert done.stderr.startswith(f"cosched: bad:{where}: ")
    assert cause in done.stderr
    assert "4.000%" in done.stdout


def test_the_page_stands_alone_and_names_stay_text(installed):
    Path("trace").write_text(OURS.replace("backup d", "<script>\033[2J"))

    done = installed("noise", "report", "trace", "--html", "page.html")

    page = Path("page.html").read_text()
    assert page.count("src=") == page.count('src="data:image/png;base64,') == 3
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "\033" not in done.stdout + page


def test_the_page_never_replaces_a_trace(installed):
    Path("trace").write_text(OURS)

    assert installed("noise", "report", "trace", "--html", "trace").returncode == 2
    assert Path("trace").read_text() == OURS


@pytest.mark.parametrize(
    ("name", "seconds", "percent", "longest_us"),
    [("piz-daint", 94.83, 0.690, 105.6), ("alps", 177.35, 0.114, 605.7)],
)
def test_traces_of_real_machines(installed, name, seconds, percent, longest_us):
    """Those of De Sensi et al., "Noise in the Clouds", which have no licence to be copied here."""
    path = Path(os.environ.get("COSCHED_TRACES", "/nonexistent"), f"{name}.netgauge")
    if not path.exists():
        pytest.skip(f"needs {path.name} in $COSCHED_TRACES")

    got = installed.json("noise", "report", path)

    assert got["detours"] == 49999
    assert round(got["span_ns"] / 1e9, 2) == seconds
    assert round(100 * got["noise_fraction"], 3) == percent
    assert round(got["longest_ns"] / 1e3, 1) == longest_us
