"""A policy is used only if no one but root can change it."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from unit.command import COSCHED, check, cosched, save

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

NOBODY = 65534
PARTS = ["etc/main.conf", "etc", "site/deep/more.conf", "site/deep", "site", "."]


@pytest.fixture
def top():
    """Unlike pytest's own folders, this one is open for other users to read."""
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        for folder in (top, top / "etc", top / "site", top / "site/deep"):
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
        save(top / "site/deep/more.conf", "ClassName=a")
        save(top / "etc/main.conf", "Include ../site/deep/more.conf")
        assert check(top / "etc/main.conf")["warnings"] == []
        yield top


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("bit", [0o020, 0o002])
def test_a_part_that_others_can_write(top, part, bit):
    (top / part).chmod(0o755 | bit)
    error = check(top / "etc/main.conf")["error"]
    assert error.endswith(f"{top / part} is writable by others than root; run chmod go-w on it")


@pytest.mark.parametrize("part", PARTS)
def test_a_part_that_a_user_owns(top, part):
    os.chown(top / part, NOBODY, 0)
    assert f"{top / part} belongs to uid {NOBODY}" in check(top / "etc/main.conf")["error"]


def test_the_sticky_bit_excuses_a_folder_but_not_a_file_or_a_users_link(top):
    (top / "etc").chmod(0o1777)
    link = top / "etc/link"
    link.symlink_to("main.conf")
    assert check(link)["valid"]
    os.lchown(link, NOBODY, 0)
    assert f"{link} belongs to" in check(link)["error"]
    (top / "etc/main.conf").chmod(0o1666)
    assert "main.conf is writable" in check(top / "etc/main.conf")["error"]


@pytest.mark.parametrize("target", ["../site/deep", "{top}/site/deep"])
@pytest.mark.parametrize("name", ["more.conf", "../deep/more.conf", ".//more.conf"])
def test_a_link_is_followed_as_the_kernel_does(top, target, name):
    (top / "etc/link").symlink_to(target.format(top=top))
    assert check(f"{top}/etc/link/{name}")["valid"]
    (top / "site").chmod(0o777)
    assert f"{top}/site is writable" in check(f"{top}/etc/link/{name}")["error"]


def test_a_writable_folder_counts_though_the_path_leaves_it_again(top):
    (top / "etc").chmod(0o777)
    assert "etc is writable" in check(f"{top}/etc/../site/deep/more.conf")["error"]


def test_a_relative_path_has_the_parents_of_the_current_folder(top):
    assert check("more.conf", cwd=top / "site/deep")["valid"]
    (top / "site").chmod(0o777)
    assert "site is writable" in check("more.conf", cwd=top / "site/deep")["error"]


def test_a_user_can_check_a_draft_but_the_nodes_policy_must_be_trusted(top):
    as_user = {"program": shutil.copy(COSCHED, top), "user": NOBODY}
    os.chmod(as_user["program"], 0o755)
    draft = save(top / "draft", "ClassName=a")
    os.chown(draft, NOBODY, 0)
    [warning] = check(draft, **as_user)["warnings"]
    assert "is not trusted" in warning
    assert cosched("--conf", draft, "check", **as_user).returncode == 1
    assert "did you mean Duty?" in check(save(draft, "ClassName=a Dutty=5"), **as_user)["error"]
