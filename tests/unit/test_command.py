"""The command's usage, help and exit statuses, with no daemon."""

import json
import os
import re
import socket
import struct
import threading

import pytest

from unit.command import cosched, save

SUBCOMMANDS = ["check", "status", "doctor", "off", "on", "detached"]


@pytest.fixture(autouse=True)
def public_socket(tmp_path, monkeypatch):
    """Keeps the command away from a daemon that the machine may have."""
    monkeypatch.setenv("COSCHED_SOCKET", str(tmp_path / "socket"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as unbound:
        yield unbound


def answer_once(listener, make_reply):
    def serve():
        with listener.accept()[0] as client:
            client.send(make_reply(*struct.unpack("IHH", client.recv(64))))
        listener.close()

    listener.bind(os.environ["COSCHED_SOCKET"])
    listener.listen()
    threading.Thread(target=serve, daemon=True).start()


@pytest.mark.parametrize("option", ["--help", "-h"])
def test_help_lists_the_subcommands(option):
    done = cosched(option)
    assert (done.returncode, done.stderr) == (0, "")
    listed = re.findall(r"^  (\w+) ", done.stdout, re.M)
    assert set(SUBCOMMANDS) <= set(listed)
    assert listed[:3] == ["check", "doctor", "report"]


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_each_subcommand_has_help(name):
    done = cosched(name, "--help")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"Usage: cosched {name} ")


def test_version():
    assert re.fullmatch(r"cosched \d+\.\d+\.\d+\n", cosched("--version").stdout)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "no subcommand"),
        ("chekc", "did you mean check?"),
        ("frobnicate", "unknown subcommand 'frobnicate'"),
        ("--bogus check", "--bogus"),
        ("check --bogus", "--bogus"),
        ("--conf", "--conf"),
        ("check a b", "too many arguments"),
        ("status a", "too many arguments"),
        ("status --job 12.0", "a job's number"),
        ("status --prometheus --json", "stands alone"),
        ("check --quick", "no --quick"),
        ("on --reason x", "no --reason"),
        ("off --reason " + "x" * 128, "at most 127"),
        ("detached --", "no command"),
        ("detached --json true", "no --json"),
    ],
)
def test_wrong_usage_gives_the_cause_and_status_2(line, cause):
    done = cosched(*line.split())
    first, second, *_ = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert first.startswith("cosched: ") and cause in first
    assert second.startswith("Usage: ")


@pytest.mark.parametrize("line", ["--help", "--version", "status", "status --json"])
def test_output_that_is_lost_gives_status_1(line):
    with open("/dev/full", "w") as full:
        done = cosched(*line.split(), stdout=full)
    assert done.returncode == 1
    assert "cannot write the output" in done.stderr


@pytest.mark.parametrize("line", ["check {}", "--conf {} check", "check --conf={}"])
def test_check_of_a_missing_file_gives_status_1(tmp_path, line):
    done = cosched(*[word.format(tmp_path / "missing") for word in line.split()])
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"cosched: cannot read {tmp_path}/missing: ")


def test_check_prints_long_lists_whole_and_long_schedules_in_short(tmp_path):
    ids = ",".join(map(str, range(1000, 1200)))
    text = f"Protect={ids}\nClassName=a Period=60s AllowUsers={ids} AllowGroups=0"
    lines = cosched("check", save(tmp_path / "policy", text)).stdout.splitlines()
    assert any(line.startswith("Protect=") and line.endswith(f",{ids}") for line in lines)
    assert lines[-3:] == [
        "  favored over [0, 0.94) [1, 1.94) [2, 2.94) [3, 3.94) ... [57, 57.42) s",
        f"  open to the users {ids}",
        "  open to the groups 0",
    ]


@pytest.mark.parametrize("stale_socket", [False, True])
def test_status_with_no_daemon(public_socket, stale_socket):
    if stale_socket:
        public_socket.bind(os.environ["COSCHED_SOCKET"])
    done = cosched("status")
    assert done.returncode == 0
    assert "not running" in done.stdout
    report = json.loads(cosched("status", "--json").stdout)
    assert report == {
        "format": 1,
        "daemon": None,
        "off": None,
        "clock": None,
        "clock_failure": None,
        "isolation": None,
        "steps": [],
    }


@pytest.mark.parametrize(
    ("make_reply", "cause"),
    [
        (lambda magic, version, _: struct.pack("IHH", magic, version + 1, 0), "another version"),
        (lambda *_: b"garbage" * 9, "Protocol error"),
    ],
)
def test_status_with_a_daemon_that_cannot_be_understood(public_socket, make_reply, cause):
    answer_once(public_socket, make_reply)
    done = cosched("status", "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


@pytest.mark.parametrize("dashes", [[], ["--"]])
def test_detached_passes_on_arguments_and_status(dashes):
    done = cosched("detached", *dashes, "sh", "-c", 'echo "$@"; exit 7', "sh", "--help", "--json")
    assert (done.returncode, done.stdout, done.stderr) == (7, "--help --json\n", "")


def test_detached_fails_as_a_shell_does(tmp_path):
    for program, status in ((tmp_path / "missing", 127), (save(tmp_path / "text", ""), 126)):
        done = cosched("detached", "--", program)
        assert done.returncode == status
        assert done.stderr.startswith(f"cosched: cannot run {program}: ")
