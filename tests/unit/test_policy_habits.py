"""What an administrator writes from the habit of slurm.conf."""

import os

import pytest

from unit.command import check, save


@pytest.fixture
def read(tmp_path):
    def read(text, slurm_conf="ClusterName=alps\nPartitionName=a Nodes=ALL\nPartitionName=b\n"):
        env = {**os.environ, "SLURM_CONF": str(save(tmp_path / "slurm.conf", slurm_conf))}
        return check(save(tmp_path / "cosched.conf", text), env=env)

    return read


@pytest.mark.parametrize("word", ["DEFAULT", "default", "Default"])
def test_default_sets_the_defaults_of_later_classes(read, word):
    report = read(f"""
        ClassName=early
        ClassName={word} AllowGroups=root Duty=80
        ClassName=heir
        ClassName={word} Period=2s
        ClassName=own Duty=70 AllowGroups=ALL
    """)

    got = {
        c["name"]: (c["allow_groups"], c["duty"], c["period_ns"] // 10**9)
        for c in report["classes"]
    }
    assert got == {"early": ([], 90, 1), "heir": (["root"], 80, 1), "own": (["ALL"], 70, 2)}
    assert f":3: ClassName={word} sets the defaults" in report["warnings"][0]


def test_a_class_named_default_that_no_class_follows_stays_usable(read):
    report = read("ClassName=a\nClassName=default Duty=80 DefaultFor=a")

    assert [(c["name"], c["duty"]) for c in report["classes"]] == [("a", 90), ("default", 80)]
    assert "is a class itself" in report["warnings"][0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "ClassName=default Favored=nice:0 Duty=100\nClassName=c Favored=fifo:5",
            "takes no level or duty",
        ),
        (
            "ClassName=default Unfavored=nice:5\nClassName=c Favored=nice:10",
            "takes no level or duty",
        ),
        ("ClassName=default DefaultFor=a\nClassName=c\nClassName=d", "already has the default c"),
        (
            "ClassName=default AllowPartitions=a\nClassName=c DefaultFor=b",
            "add that to AllowPartitions",
        ),
        ("ClassName=c DefaultFor=ALL\nClassName=d DefaultFor=all", "already has the default c"),
        ("ClassName=c DefaultFor=ALL", "to the jobs of every partition"),
        ("ClassName=c AllowAccounts=All", "AllowAccounts=ALL admits all"),
        ("ClassName=c AllowPartitions=cpu[1-3]", "is no range or pattern"),
        ("ClassName=c DefaultFor=cpu[1,3]", "is no range or pattern"),
        ("ClassName=c AllowAccounts=phys*", "is no range or pattern"),
        ("ClassName=c AllowAccounts=+physics", "is no range or pattern"),
        ("ClassName=c AllowUsers=user[01-09]", "there is no user"),
        ("ClassName=c AllowPartitions=A", "slurm.conf has no such partition"),
        ("ClassName=c\nPtpSocket=/run/ptp4l.%n", "no %n"),
        ("ClassName=c\nChronySocket=/run/%h/chronyd.sock", "no %n"),
        ("ClassName=c\nPtpInterface=eth0 PtpMaster=10.0.0.1", "is an address"),
        ("ClassName=c\nProtect=nfsd[10-20]", "stands for one character"),
        ("ClassName=c\nInclude conf.d/*.conf", ":2: Include conf.d/*.conf matches no file"),
        ("ClassName=c AllowQos=high", "only from release 26.05"),
    ],
)
def test_what_cannot_mean_what_it_seems_to_gets_a_warning(read, text, words):
    assert any(words in warning for warning in read(text)["warnings"])


def test_plain_names_get_none(read):
    text = "Protect=kworker/[0-3]*\nClassName=c AllowPartitions=a,b DefaultFor=a DenyUsers=root"
    assert read(text)["warnings"] == []


def test_a_range_would_deny_nobody_and_so_is_an_error(read):
    assert "each in full" in read("ClassName=c DenyPartitions=cpu[1-3]")["error"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("DenyUser", "DenyUsers"), ("AllowQoss", "AllowQos"), ("Class", "ClassName"),
     ("DenyNoise", None), ("AllowNodes", None), ("Disabled", None), ("Unprotect", None),
     ("MinClockError", None), ("DefaultTime", None), ("ExclusiveUser", None),
     ("DisallowUsers", None)],
)  # fmt: skip
def test_no_key_of_another_meaning_is_suggested(read, typed, meant):
    error = read(f"ClassName=c {typed}=x")["error"]

    assert f"did you mean {meant}?" in error if meant else "did you mean" not in error


def test_include_takes_patterns_in_order_and_the_clusters_name(read, tmp_path):
    (tmp_path / "conf.d").mkdir(0o755)
    files = {
        "b": "conf.d/20.conf",
        "a": "conf.d/10.conf",
        "old": "conf.d/30.conf~",
        "c": "alps.conf",
        "d": "odd[1]",
    }
    for name, file in files.items():
        save(tmp_path / file, f"ClassName={name}\n")

    report = read("Include conf.d/*.conf\nInclude %c.conf\nInclude odd[1]")

    assert [entry["name"] for entry in report["classes"]] == ["a", "b", "c", "d"]
    assert "ClusterName" in read("Include %c.conf", slurm_conf="")["error"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [("DefaultFor=a", "DefaultFor does nothing"), ("DenyAccounts=x", "refuses everyone")],
)
def test_a_slurm_that_runs_no_prolog_is_named(read, keys, words):
    (warning,) = read(f"ClassName=c {keys}", "PrologFlags = Contain,RunInJob\n")["warnings"]

    assert "PrologFlags=RunInJob" in warning and words in warning


@pytest.mark.parametrize(
    ("general", "other", "lines"),
    [
        ("", "", []),
        ("Favored=none", "DefaultFor=a", ["2"]),
        ("", "DefaultFor=a", ["1", "2"]),
        ("Favored=none DenyAccounts=x", "", ["1"]),
    ],
)
def test_the_default_for_all_needs_no_prolog_unless_it_could_be_wrong(read, general, other, lines):
    text = f"ClassName=c DefaultFor=ALL {general}\nClassName=d {other}"
    warnings = read(text, "PrologFlags=RunInJob\n")["warnings"]

    assert [each.split(":")[1] for each in warnings if "RunInJob" in each] == lines
