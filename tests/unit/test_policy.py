"""What a policy means, what is refused, and how that is said."""

import os
import re

import pytest

from unit.command import check, save

MS = 1000000


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cosched.conf"


def spans_ms(entry):
    return [(span["start_ns"] / MS, span["end_ns"] / MS) for span in entry["favored_spans"]]


def test_every_key_reaches_the_report(path):
    text = """
        ClockSource=ptp PtpInterface=eth0 PtpMaster=head.example PtpDomain=127
        ChronySocket="/run/my chrony#1.sock"
        MaxClockError=250us KernelGuard=ignore StarvationLimit=5 SystemCpus=0-1,48 Enabled=no
        Protect=a*,b\\#c
        Protect="NFSv4 callback" LogLevel=Debug
        ClassName=Fast Favored=rr:5 Unfavored=rr:4 Period=2s Duty=99.5 Exclusive=yes \\
            AllowNoise=yes Pin=yes Isolate=block,Daemons Balance=adaptive \\
            AllowUsers=root,1042, AllowGroups=7 \\
            AllowAccounts=a,b AllowPartitions=p,q DefaultFor=q \\
            DenyUsers=8 DenyGroups=9 DenyAccounts=c DenyPartitions=r AllowQos=high DenyQos=low \\
            Window=Fixed Defer=log*,sampler TrialShare=2.5% Records=/var/lib/cosched
    """
    report = check(save(path, text))
    del report["warnings"], report["protect"][:-3]  # the time daemons come first
    assert report == {
        "format": 1,
        "valid": True,
        "enabled": False,
        "clock": {
            "source": "ptp",
            "max_error_ns": 250000,
            "ptp_interface": "eth0",
            "ptp_master": "head.example",
            "ptp_socket": None,
            "ptp_domain": 127,
            "chrony_socket": "/run/my chrony#1.sock",
        },
        "kernel_guard": "ignore",
        "protect": ["a*", "b#c", "NFSv4 callback"],
        "starvation_limit_ns": 5000 * MS,
        "system_cpus": "0-1,48",
        "log_level": "debug",
        "classes": [
            {
                "name": "Fast",
                "favored": "rr:5",
                "unfavored": "rr:4",
                "period_ns": 2000 * MS,
                "duty": 99.5,
                "favored_spans": [{"start_ns": 0, "end_ns": 1990 * MS}],
                "exclusive": True,
                "allow_noise": True,
                "allow_users": ["root", "1042"],
                "allow_groups": ["7"],
                "allow_accounts": ["a", "b"],
                "allow_partitions": ["p", "q"],
                "default_for": ["q"],
                "deny_users": ["8"],
                "deny_groups": ["9"],
                "deny_accounts": ["c"],
                "deny_partitions": ["r"],
                "allow_qos": ["high"],
                "deny_qos": ["low"],
                "trial_share": 2.5,
                "window": "fixed",
                "rescue": True,
                "defer": ["log*", "sampler"],
                "pin": True,
                "isolate": ["daemons", "block"],
                "balance": "adaptive",
                "records": "/var/lib/cosched",
            }
        ],
    }


@pytest.mark.parametrize(
    ("text", "added"),
    [
        ("", []),
        ("Protect=mmfsd", ["mmfsd"]),
        ("Protect=ptp4l,mmfsd,chronyd\nProtect=chronyd,ntp", ["mmfsd", "ntp"]),
        ("Protect=" + "a" * 1023, ["a" * 1023]),
    ],
    ids=["unset", "others", "both", "longest"],
)
def test_protect_always_holds_the_time_daemons(path, text, added):
    always = check(save(path, "ClassName=a"))["protect"]
    assert {"chronyd", "ntpd", "systemd-timesyncd", "ptp4l", "phc2sys", "timemaster"} <= set(always)
    assert check(save(path, text))["protect"] == always + added


@pytest.mark.parametrize(
    ("text", "duty", "spans"),
    [
        ("", 90, [(0, 900)]),
        ("Period=500ms Duty=90%", 90, [(0, 450)]),
        ("Period=2s", 90, [(0, 940), (1000, 1860)]),
        ("Period=2s\nKernelGuard=ignore", 90, [(0, 1800)]),
        ("Period=2s Duty=99 Favored=nice:-20", 99, [(0, 1980)]),
        ("Period=2s Duty=100 Favored=nice:0", 100, [(0, 2000)]),
        ("Duty=99", 94, [(0, 940)]),
    ],
)
def test_schedule(path, text, duty, spans):
    [entry] = check(save(path, f"ClassName=a {text}"))["classes"]
    assert (entry["duty"], spans_ms(entry)) == (duty, spans)


@pytest.mark.parametrize(
    ("text", "window"),
    [
        ("ClassName=a", "elastic"),
        ("ClassName=DEFAULT", "elastic"),
        ("ClassName=DEFAULT Duty=50\nClassName=a", "elastic"),
        ("ClassName=DEFAULT Window=fixed\nClassName=a", "fixed"),
        ("ClassName=DEFAULT Window=fixed\nClassName=a Window=elastic", "elastic"),
        ("ClassName=a Favored=nice:0 Duty=100", "fixed"),
        ("ClassName=DEFAULT Favored=nice:0 Duty=100\nClassName=a Duty=50", "elastic"),
    ],
)
def test_a_window_is_elastic_unless_it_is_said_to_be_fixed_or_there_is_none(path, text, window):
    [entry] = check(save(path, text))["classes"]
    assert entry["window"] == window


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "there is no class"),
        ("ClassName=a Duty=94.01", ":1: Duty=94.01 runs at 94"),
        ("ClassName=a AllowUsers=no-such-user", ":1: there is no user 'no-such-user'"),
        ("ClassName=a\nClockSource=chrony PtpInterface=eth0", "ClockSource=chrony"),
    ],
)
def test_warning(path, text, words):
    assert words in check(save(path, text))["warnings"][-1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ClassName=a Favoured=rr:1", "did you mean Favored?"),
        ("NodeName=n1", "remove it, or start a comment with #"),
        ("ClassName=a Isolate=daemons,irqs", "some of daemons,interrupts,workqueues,block"),
        ("ClassName=a Isolate=yes,block", "some of daemons"),
        ("ClassName=a Balance=yes", "no, uniform or adaptive"),
        ("ClassName=a Balance=no,uniform", "no, uniform or adaptive"),
        ("ClassName=a DefaultFor=p AllowPartitions=q", "add that to AllowPartitions"),
        ("SystemCpus=3-1", "CPUs such as 0-1,48"),
        ("SystemCpus=0,1024", "CPUs such as 0-1,48"),
        ("SystemCpus=0x3", "CPUs such as 0-1,48"),
        ("ClassName=a Duty", "add the '='"),
        ("Protect=a b", "a list takes commas"),
        ("=5", "write Key=Value"),
        ("ClassName=a Duty= Period=1s", "Duty has no value"),
        ('ClassName=a AllowUsers=""', "AllowUsers has no value"),
        ("ClassName=a AllowUsers=,", "AllowUsers has no value"),
        ('ClassName="a\nClassName=b"', 'a quote is not closed; add "'),
        ("Protect=a\033[2J", "'a?[2J' holds a control character"),
        ("Protect=a,KernelGuard=ignore", "separated by commas"),
        ("Protect=a;b", "separated by commas"),
        ("Protect=\N{LEFT DOUBLE QUOTATION MARK}a\N{RIGHT DOUBLE QUOTATION MARK}", "ASCII"),
        ("Protect=" + "a" * 1024, "up to 1023"),
        ("ClassName=a AllowUsers=b,AllowGroups=c", "separated by commas"),
        ("AllowUsers=alice", "put it after ClassName="),
        ("ClassName=a KernelGuard=ignore", "put it on a line of its own"),
        ("ClassName=a Duty=80 duty=90", "Duty is already set at"),
        ("ClassName=a ClassName=b", "ClassName is already set at"),
        ("ClassName=FIRST", "is already defined at"),
        ("ClassName=off", "cannot name a class"),
        ("ClassName=" + "剑" * 30, "剑?' is not a class name"),
        ("ClassName=a Favored=fifo:41", "(1 to 40)"),
        ("ClassName=a Favored=idle", "is not above Unfavored=idle"),
        ("ClassName=a Unfavored=rr:1", "set KernelGuard=ignore"),
        ("ClassName=a Period=300ms", "divides one second"),
        ("ClassName=a Duty=0.9", "from 1 to 99.9"),
        ("ClassName=a Duty=100", "write Favored=nice:N"),
        ("ClassName=a Duty=92,5", "from 1 to 99.9"),
        ("ClassName=a Exclusive=maybe", "write yes or no"),
        ("MaxClockError=1", "with its unit"),
        ("MaxClockError=2s", "from 1us to 1s"),
        ("LogLevel=debug2", "write info or debug"),
        ("StarvationLimit=0", "or off"),
        ("ClockSource=ntp", "write auto, ptp, chrony, kernel or none"),
        ("ClockSource=ptp", "set PtpInterface or PtpSocket"),
        ("PtpDomain=1", "set PtpInterface or PtpSocket"),
        ("PtpDomain=128", "from 0 to 127"),
        ("PtpMaster=head", "set PtpInterface"),
        ("PtpInterface=-f", "such as eth0"),
        ("PtpInterface=" + "a" * 16, "such as eth0"),
        ("PtpInterface=eth0 PtpSocket=/run/ptp4l", "remove one"),
        ("PtpSocket=ptp4l", "an absolute path"),
        ("PtpSocket=/" + "a" * 107, "up to 107"),
        ("Include", "Include has no value"),
        ("Include missing.conf", "missing.conf: No such file"),
        ("Include /dev/null", "not a regular file"),
    ],
    ids=lambda text: text[:30],
)
def test_an_error_gives_file_line_and_remedy(path, text, words):
    error = check(save(path, f"# A comment\r\nClassName=first\r\n{text}\r\n"))["error"]
    assert error.startswith(f"{path}:3: ")
    assert words in error


def test_utf16_is_named_as_the_cause(path):
    save(path, "").write_text("ClassName=a", encoding="utf-16")
    assert "save it as UTF-8" in check(path)["error"]


def test_a_pipe_is_refused_without_a_wait(path):
    os.mkfifo(path)
    assert "not a regular file" in check(path)["error"]


def test_include_is_relative_to_the_file_that_has_it(path):
    folder = path.parent / "site=1 (copy)"
    folder.mkdir(0o755)
    save(folder / "a.conf", "ClassName=a\ninclude b.conf")
    save(folder / "b.conf", "ClassName=b")
    report = check(save(path, 'Include "site=1 (copy)/a.conf" # why\nClassName=c'))
    assert [entry["name"] for entry in report["classes"]] == ["a", "b", "c"]


def test_an_error_names_the_file_that_has_it(path):
    inner = save(path.with_name("inner"), "\n\nClassName=a")
    assert check(save(path, "Include inner\nDuty=5"))["error"].startswith(f"{path}:2: Duty belongs")
    assert check(save(path, "ClassName=a\nInclude inner"))["error"].startswith(
        f"{inner}:3: class a is already defined at {path}:1;"
    )


def test_a_key_after_include_does_not_join_the_included_class(path):
    save(path.with_name("inner"), "ClassName=a")
    assert "Include takes one file" in check(save(path, "Include inner Duty=5"))["error"]


def test_include_nests_8_deep(path):
    for depth in range(9):
        save(path.with_name(str(depth)), f"Include {depth + 1}")
    save(path.with_name("9"), "ClassName=a")
    assert check(path.with_name("1"))["valid"]
    assert re.search(r"/8:1: Include nests deeper than 8", check(path.with_name("0"))["error"])
    assert "include itself" in check(save(path, f"Include {path}"))["error"]


def test_a_policy_has_at_most_256_files(path):
    save(path.with_name("empty"), "")
    assert check(save(path, "Include empty\n" * 255))["valid"]
    assert re.search(":256: .* 256 files", check(save(path, "Include empty\n" * 256))["error"])


def test_a_policy_has_at_most_1_mib_in_all(path):
    save(path.with_name("half"), "#" * 2**19)
    text = "Include half\n".ljust(2**19, "#")
    assert check(save(path, text))["valid"]
    assert "past 1024 KiB" in check(save(path, text + "#"))["error"]


def test_a_policy_has_at_most_256_classes(path):
    lines = [f"ClassName=c{number}\n" for number in range(257)]
    assert len(check(save(path, "".join(lines[:256])))["classes"]) == 256
    assert ":257: more than 256 classes" in check(save(path, "".join(lines)))["error"]


def test_a_partition_has_one_default(path):
    error = check(save(path, "ClassName=a DefaultFor=p\nClassName=b DefaultFor=q,p"))["error"]
    assert error.startswith(f"{path}:2: partition p already has the default a")


@pytest.mark.parametrize("host", ["head", "head.example"])
def test_a_host_may_be_written_with_the_final_dot_of_dns(path, host):
    assert check(save(path, f"PtpInterface=eth0 PtpMaster={host}."))["clock"]["ptp_master"] == host
