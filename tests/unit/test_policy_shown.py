"""cosched check shows the value of every key, as text and as JSON."""

import pytest

from unit.command import check, cosched, policy_keys, save

# Two values of each key. Keys that are not here take names, such as these.
NAMES = ("one", "two")
SWITCH = ("yes", "no")
SOCKETS = ("/run/one", "/run/two")
VALUES = {
    **dict.fromkeys(["Enabled", "Rescue", "Pin", "Exclusive", "AllowNoise"], SWITCH),
    "ClockSource": ("chrony", "kernel"),
    "PtpSocket": SOCKETS,
    "PtpDomain": ("0", "5"),
    "ChronySocket": SOCKETS,
    "MaxClockError": ("1ms", "2ms"),
    "KernelGuard": ("avoid", "shrink"),
    "StarvationLimit": ("5s", "off"),
    "SystemCpus": ("specialized", "siblings"),
    "LogLevel": ("info", "debug"),
    "Favored": ("fifo:10", "rr:10"),
    "Unfavored": ("idle", "nice:19"),
    "Period": ("1s", "2s"),
    "Duty": ("50", "60"),
    "Window": ("fixed", "elastic"),
    "Isolate": ("block", "daemons"),
    "Balance": ("uniform", "adaptive"),
    "Records": ("/var/log/one", "no"),
    "TrialShare": ("1", "2"),
}
NEEDS = {"PtpMaster": "PtpInterface=eth0", "PtpDomain": "ClockSource=none"}


@pytest.mark.parametrize(("key", "scope"), [each[:2] for each in policy_keys()])
def test_another_value_gives_another_report(tmp_path, key, scope):
    before = "ClassName=a" if scope == "class" and key != "ClassName" else NEEDS.get(key, "")
    reports, texts = [], []
    for value in VALUES.get(key, NAMES):
        path = save(tmp_path / "policy", f"{before} {key}={value}")
        reports.append({**check(path), "warnings": []})
        texts.append(cosched("check", path).stdout)

    assert reports[0]["valid"] and reports[1]["valid"]
    assert reports[0] != reports[1]
    assert texts[0] != texts[1]
