"""The folder of Records=, the queue before it, and the rule that ages its records out."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from lab import paths, wait_until
from unit.command import check, save

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

PROBE = paths.BUILD / "tests/unit/records_probe"
NOBODY = 65534
DAY = 86400


class Node:
    def __init__(self, home, folder):
        home.mkdir(exist_ok=True)
        self.home, self.folder = home, folder

    def start(self, *words):
        command = [PROBE, self.home, self.folder, *map(str, words)]
        env = {**os.environ, "TZ": "EAST-12"}
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, umask=0, env=env)

    def __call__(self, *words):
        with self.start(*words) as probe:
            said = probe.communicate(timeout=60)[0]
        assert probe.returncode == 0
        return said.strip()

    def keep(self, end=0, name="1.0.n1.json"):
        return self(end, name) + self("deliver")

    def waiting(self):
        return len(list(self.home.glob("*/*")))


@pytest.fixture
def node(tmp_path):
    (tmp_path / "site").mkdir(mode=0o755)
    return Node(tmp_path / "run", tmp_path / "site/records")


def files(folder):
    return sorted(str(each.relative_to(folder)) for each in folder.rglob("*") if each.is_file())


@contextlib.contextmanager
def mounted(folder, *command):
    if subprocess.run([*command, folder], capture_output=True).returncode:
        pytest.skip(f"cannot run {command[0]} here")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_the_key_is_inherited_declined_and_kept_by_a_class_that_watches(tmp_path):
    lines = ["DEFAULT Records=/var/r//", "a", "b Favored=none", "c Records=No", 'd Records="/a b"']
    policy = save(tmp_path / "policy", "".join(f"ClassName={line}\n" for line in lines))
    folders = [each["records"] for each in check(policy)["classes"]]
    assert folders == ["/var/r", "/var/r", None, "/a b"]


@pytest.mark.parametrize(
    "value", ["records", "~/r", "yes", "/r/%n", "/r/$HOST", "/a,/b", "/" + "r" * 255]
)
def test_a_value_that_names_no_one_folder_is_refused(tmp_path, value):
    error = check(save(tmp_path / "policy", f"ClassName=a Records={value}"))["error"]
    assert "is not valid; write no, or one folder's absolute path" in error


def test_a_record_goes_into_its_day_by_utc_for_root_alone(node):
    assert node("check") == "" and not any(node.folder.parent.iterdir())
    assert node.keep(DAY - 1, "1.0.n1.json") + node.keep(DAY, "1.1.n1.json") == ""
    assert files(node.folder) == ["1970-01-01/1.0.n1.json", "1970-01-02/1.1.n1.json"]
    assert (node.folder / "1970-01-02/1.1.n1.json").read_text() == "1.1.n1.json"
    made = [node.folder, *node.folder.rglob("*"), *node.home.rglob("*")]
    assert {each.stat().st_mode & 0o777 for each in made} == {0o700, 0o600}
    assert node.waiting() == 0


def test_a_record_is_never_replaced(node):
    assert node.keep(5) + node.keep(7) == ""
    assert files(node.folder) == ["1970-01-01/1.0.n1.at7.json", "1970-01-01/1.0.n1.json"]


@pytest.mark.parametrize("part", ["site", "site/records", "site/records/1970-01-01"])
@pytest.mark.parametrize("fault", ["owner", "mode", "link"])
def test_a_part_that_a_user_could_change_is_refused(node, tmp_path, part, fault):
    (node.folder / "1970-01-01").mkdir(parents=True)
    path = tmp_path / part
    if fault == "link":
        path.symlink_to(path.rename(tmp_path / "elsewhere"))
    if fault == "mode":
        path.chmod(0o775)
    else:
        os.lchown(path, NOBODY, 0)
    cause = "is writable by others" if fault == "mode" else f"belongs to uid {NOBODY}"
    assert node.keep().startswith(f"{path} {cause}")
    assert not list(tmp_path.rglob("1.0.n1.json")) and node.waiting() == 1


def test_the_sticky_bit_excuses_only_the_folders_above(node):
    node.folder.parent.chmod(0o1777)
    assert node.keep() == ""
    node.folder.chmod(0o1777)
    assert "writable by others" in node.keep()
    assert "writable by others" in node("check")


def test_a_missing_mount_is_not_made_up_for(node):
    node.folder.parent.rmdir()
    assert node.keep() == node("check") == f"{node.folder.parent}: No such file or directory"
    node.folder.parent.mkdir()
    node.folder.touch()
    assert "is not a folder" in node("deliver")


def test_a_broken_day_does_not_hold_up_the_next(node):
    (node.folder / "1970-01-01").mkdir(parents=True)
    (node.folder / "1970-01-01").chmod(0o777)
    node.keep()
    assert "1970-01-01 is writable" in node.keep(DAY, "2.0.n1.json")
    assert files(node.folder) == ["1970-01-02/2.0.n1.json"]


def test_many_nodes_and_steps_at_once_lose_nothing(node, tmp_path):
    nodes = [Node(tmp_path / f"run{index}", node.folder) for index in range(8)]
    for index, each in enumerate(nodes):
        each(*(word for step in range(20) for word in (0, f"1.{step}.n{index}.json")))
    writers = [each.start("deliver") for each in nodes for _ in range(3)]
    assert {writer.communicate()[0] for writer in writers} == {""}
    assert len(files(node.folder)) == 8 * 20


def test_the_queue_is_bounded_and_the_oldest_gives_way(node):
    said = node(*(word for job in range(258) for word in (job, f"{job}.0.n1.json")))
    assert said.splitlines() == ["dropped 1"] * 2 and node("deliver") == ""
    assert set(files(node.folder)) == {f"1970-01-01/{job}.0.n1.json" for job in range(2, 258)}


def test_a_full_folder_gets_its_records_later(node):
    with mounted(node.folder.parent, "mount", "-t", "tmpfs", "-o", "size=16k,mode=755", "full"):
        (filling := node.folder.parent / "filling").write_bytes(bytes(16384))
        assert "No space left" in node.keep() and "No space left" in node("check")
        assert files(node.folder) == []
        filling.unlink()
        assert node("deliver") == "" and files(node.folder) == ["1970-01-01/1.0.n1.json"]


def test_a_server_that_squashes_root_is_found(node):
    """bindfs does what such a server does where others may write: the files go to nobody."""
    top = node.folder.parent
    with mounted(top, "bindfs", f"--create-for-user={NOBODY}", top):
        assert "root_squash" in node("check")
        assert f"belongs to uid {NOBODY}" in node.keep()


def test_a_dead_folder_holds_one_writer_and_no_other_folder(node, tmp_path):
    top = node.folder.parent
    with subprocess.Popen(["bindfs", "-f", top, top]) as server:
        wait_until(lambda: server.poll() is not None or os.path.ismount(top), "the mount")
        if server.poll() is not None:
            pytest.skip("cannot run bindfs here")
        try:
            server.send_signal(signal.SIGSTOP)
            node(0, "1.0.n1.json")
            first = node.start("deliver")
            wait_until(lambda: f" {first.pid} " in Path("/proc/locks").read_text(), "the lock")
            assert [node.keep(0, f"{job}.0.n1.json") for job in (2, 3)] == ["", ""]
            assert Node(node.home, tmp_path / "other").keep() == ""
            assert files(tmp_path / "other") and first.poll() is None
            server.send_signal(signal.SIGCONT)
            assert first.communicate()[0] == "" and len(files(node.folder)) == 3
        finally:
            server.send_signal(signal.SIGCONT)
            server.terminate()


@pytest.mark.skipif(not shutil.which("systemd-tmpfiles"), reason="needs systemd-tmpfiles")
def test_the_rule_ages_records_out_though_they_are_read(tmp_path):
    def clean():
        rule = paths.CHECKOUT / "etc/tmpfiles.conf"
        subprocess.run(["systemd-tmpfiles", f"--root={tmp_path}", "--clean", rule], check=True)

    (tmp_path / "var/lib").mkdir(parents=True)
    node = Node(tmp_path / "run", tmp_path / "var/lib/cosched")
    clean()
    assert not node.folder.exists()
    for day, age in enumerate((91, 89)):
        assert node.keep(day * DAY) == ""
        folder = node.folder / f"1970-01-0{day + 1}"
        for path in (*folder.iterdir(), folder):
            os.utime(path, (time.time(), time.time() - age * DAY))
    clean()
    assert [each.name for each in node.folder.rglob("*")] == ["1970-01-02", "1.0.n1.json"]
