"""Each finding of cosched doctor. What is machine-wide is only covered over, in a private mount."""

import json
import os
import shlex
import signal

import pytest

from jobs import ON_BOTH, QUICK, QUICK_CLASS, wait_for
from lab import PTP_POLICY, paths

HEALTHY = {"/proc/cmdline": "quiet", "/proc/sys/kernel/sched_rt_runtime_us": "950000"}
PLUGIN = paths.PREFIX / "lib/slurm/spank_cosched.so"


@pytest.fixture(autouse=True)
def policy(lab):
    lab.policy(QUICK)


def covered(files, command):
    """A command that sees those contents in those files."""
    mounts = "".join(
        f"f=$(mktemp); chmod 644 $f; echo {shlex.quote(text)} >$f; mount --bind $f {path}; "
        for path, text in {**HEALTHY, **files}.items()
    )
    return f"unshare --mount sh -ec {shlex.quote(mounts + command)}"


def findings(done):
    report = json.loads(done.stdout)
    assert done.returncode == (not report["healthy"])
    assert all(finding["remedy"] for finding in report["findings"])
    serious = [each for each in report["findings"] if each["severity"] != "advice"]
    assert report["healthy"] == (not serious)
    return serious


def doctor(lab, files=None, before="", options=""):
    command = covered(files or {}, f"{before} cosched doctor --json {options}")
    return findings(lab.run(command, "n1", "root"))


def assert_finds(found, severity, check, words):
    assert [(each["severity"], each["check"]) for each in found] == [(severity, check)], found
    assert words in found[0]["text"]


@pytest.mark.smoke
def test_a_healthy_node_gets_advice_alone(lab):
    done = lab.run(covered({}, "cosched doctor"), "n1", "root", check=True)
    assert "advice: clock: ClockSource=none" in done.stdout
    assert done.stdout.endswith("No fault or warning on this node.\n")


def test_the_tick_is_advised_on_unless_some_cpu_is_without(lab):
    def says_so(listed):
        fake = f"mount -t tmpfs cpus /sys/devices/system/cpu; echo {listed} >$_/nohz_full"
        script = f"bash -ec {shlex.quote(fake)}; cosched doctor"
        return "advice: tick" in lab.run(covered({}, script), "n1", "root").stdout

    assert (says_so("'(null)'"), says_so("1-3")) == (True, False)


def test_quick_is_silent_on_all_but_faults_and_starts_nothing(lab):
    lab.policy(QUICK + "Protect=nothing\n")
    done = lab.run("cosched doctor --quick", "n1", "root", check=True)
    assert (done.stdout, lab.path("n1", "/run/cosched").exists()) == ("", False)
    lab.policy_path.chmod(0o666)
    assert_finds(doctor(lab, options="--quick"), "fault", "policy", "chmod go-w")


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("# optional {plugin}", "has no line"),
        ("optional {plugin} conf={policy}\noptional {plugin}", "2 times"),
        ("optional {plugin} conf={policy} debug", "the argument 'debug'"),
        ("optional /gone/spank_cosched.so", "cannot read /gone"),
        ("optional {shared}/spank_cosched.txt", "is not cosched's plugin"),
        ("include {shared}/*.conf", "is built for Slurm 21.08"),
    ],
)
def test_the_plugins_line(lab, lines, words):
    old = lab.shared / "spank_cosched.so"
    start, mark, rest = PLUGIN.read_bytes().partition(b"cosched is built for Slurm 0x")
    old.write_bytes(start + mark + b"150800" + rest[6:])
    old.with_suffix(".txt").write_text("text")
    (lab.shared / "old.conf").write_text(f"required {old}\n")
    text = lines.format(plugin=PLUGIN, policy=lab.policy_path, shared=lab.shared)
    assert_finds(doctor(lab, {"/etc/slurm/plugstack.conf": text}), "fault", "plugin", words)


def test_slurm_conf_names_the_stack(lab):
    (lab.shared / "slurm.conf").write_text("ClusterName=x\nPlugStackConfig = other.conf\n")
    found = doctor(lab, before=f"SLURM_CONF={lab.shared}/slurm.conf")
    assert_finds(found, "fault", "plugin", f"{lab.shared}/other.conf has no line")
    found = doctor(lab, before="mount -t tmpfs none /etc/slurm;")
    assert_finds(found, "fault", "plugin", "slurm.conf is not found")


def test_a_daemon_that_is_missing_or_cannot_start(lab):
    found = doctor(lab, {paths.PREFIX / "sbin/coschedd": ""}, options="--quick")
    assert_finds(found, "fault", "plugin", "coschedd: Permission denied")
    assert_finds(doctor(lab, before="mkdir -m 777 /run/cosched;"), "fault", "daemon", "not start")


NO_BTF = "mount -t tmpfs none /sys/kernel/btf;"
LOCKED_DOWN = (
    "mount -t tmpfs none /sys/kernel; mkdir /sys/kernel/security;"
    " echo 'none integrity [confidentiality]' >/sys/kernel/security/lockdown;"
)
UNPRIVILEGED = "setpriv --bounding-set=-sys_admin,-bpf,-perfmon"
HELPER = paths.PREFIX / "lib/cosched/cosched-attach"


@pytest.mark.parametrize(
    ("before", "options", "cause", "remedy"),
    [
        (NO_BTF, "--quick", "has no BTF", "CONFIG_DEBUG_INFO_BTF"),
        (LOCKED_DOWN, "--quick", "lockdown forbids", "Boot with lockdown=integrity"),
        (UNPRIVILEGED, "", "is not permitted", "CAP_SYS_ADMIN"),
        (f"mount --bind /bin/false {HELPER};", "", "cosched-attach has died", "Install libbpf"),
    ],
)
def test_an_observer_that_cannot_be_attached(lab, before, options, cause, remedy):
    found = doctor(lab, before=before, options=options)
    assert_finds(found, "fault", "events", cause)
    assert remedy in found[0]["remedy"]


def test_a_daemon_that_does_not_answer(lab):
    doctor(lab)
    for name in ("coschedd", "cosched-guard"):
        os.kill(wait_for(lab, name).pid, signal.SIGSTOP)
    assert_finds(doctor(lab, options="--quick"), "fault", "daemon", "no answer")


@pytest.mark.parametrize(
    ("text", "severity", "check", "words"),
    [
        ("Perod=1s", "fault", "policy", "did you mean Period?"),
        (QUICK + "ClassName=b AllowUsers=nosuch", "warning", "policy", "no user 'nosuch'"),
        (QUICK + "Enabled=no", "warning", "switch", "Enabled=no"),
        (QUICK + "Protect=slurm?,chronyd,mmfsd", "warning", "protect", "'mmfsd'"),
        (QUICK_CLASS + "PtpInterface=ib7", "fault", "clock", "no network interface ib7"),
        (QUICK_CLASS + "PtpSocket=/run/none", "fault", "clock", "/run/none"),
        (QUICK_CLASS + "ClockSource=chrony", "fault", "clock", "no usable clock (chrony"),
    ],
)
def test_the_policy(lab, text, severity, check, words):
    lab.policy(text)
    assert_finds(doctor(lab), severity, check, words)


def test_a_class_that_only_watches_is_offered_and_needs_no_clock(lab):
    offer = "Add the line: ClassName=watch Favored=none"
    assert offer in lab.run(covered({}, "cosched doctor"), "n1", check=True, user="root").stdout
    lab.policy("PtpInterface=ib7 KernelGuard=shrink\nClassName=watch Favored=none")
    done = lab.run(covered({"/proc/cmdline": "skew_tick=1"}, "cosched doctor"), "n1", "root")
    assert done.returncode == 0 and "advice: clock: there is no network" in done.stdout
    assert offer not in done.stdout


def test_ptp4l_is_missing(lab):
    lab.policy(QUICK_CLASS + "PtpInterface=eth0")
    assert_finds(doctor(lab, {"/usr/sbin/ptp4l": ""}), "fault", "clock", "needs ptp4l")


def test_the_switch(lab):
    assert_finds(doctor(lab, before="cosched off --reason fans >&2;"), "warning", "switch", "fans")


@pytest.mark.parametrize(
    ("keys", "runtime", "release", "words"),
    [
        ("Duty=90", "800000", "6.1.0", "800ms of every 1s"),
        ("Period=5s\nKernelGuard=ignore", "950000", "6.1.0", "950ms of every 1s"),
        ("Period=5s\nKernelGuard=ignore", "-1", "6.12.0", "fair server"),
        ("Period=5s\nKernelGuard=ignore", "-1", "6.1.0", None),
        ("Period=5s", "950000", "6.12.0", None),
    ],
)
def test_the_kernels_reserve(lab, keys, runtime, release, words):
    lab.policy(f"ClockSource=none\nClassName=a {keys}")
    kernel = "/proc/sys/kernel"
    files = {f"{kernel}/sched_rt_runtime_us": runtime, f"{kernel}/osrelease": release}
    found = doctor(lab, files, "mount -t tmpfs none /sys/kernel/debug;")
    if words:
        assert_finds(found, "warning", "kernel-guard", words)
    else:
        assert found == []


def test_a_skewed_tick(lab):
    assert_finds(doctor(lab, {"/proc/cmdline": "ro skew_tick=1"}), "warning", "tick", "tick")


@pytest.mark.parametrize(
    ("line", "mount", "file", "text"),
    [
        (
            "3:cpu,cpuacct:/slurm",
            "none /sys/fs/cgroup/cpu,cpuacct cgroup cpu,cpuacct",
            "cpu,cpuacct/slurm/cpu.rt_runtime_us",
            "0",
        ),
        (
            "0::/system.slice/slurmd.service",
            "none /sys/fs/cgroup cgroup2 rw",
            "cgroup.subtree_control",
            "cpuset cpu memory",
        ),
    ],
    ids=["v1", "v2"],
)
def test_a_cgroup_with_no_real_time_budget(lab, line, mount, file, text):
    slurmd = wait_for(lab, "slurmd").node_pid
    tree = f"""mount -t tmpfs none /sys/fs/cgroup; mount -t tmpfs none /boot
        echo {text} | install -D /dev/stdin /sys/fs/cgroup/{file}
        printf '#\\nCONFIG_RT_GROUP_SCHED=y\\n' >/boot/config-$(uname -r)
        echo {mount} 0 0 >/boot/mounts; mount --bind /boot/mounts /proc/$$/mounts; exec"""
    found = doctor(lab, {f"/proc/{slurmd}/cgroup": line}, tree, "--quick")
    assert_finds(found, "fault", "realtime", "slurmd has no real-time budget")


@pytest.mark.parametrize("name", ["stalld", "irqbalance", "tuned"])
def test_a_service_that_fights_us(lab, name):
    lab.policy(QUICK.rstrip() + " Isolate=yes\n")
    lab.start(f"cp /bin/sleep /tmp/{name}; exec /tmp/{name} 60", "n1", "root")
    wait_for(lab, name)
    assert_finds(doctor(lab), "warning", "services", name)


def between_nodes(done):
    return [(each["text"], each["nodes"]) for each in findings(done) if each["check"] == "nodes"]


@pytest.mark.smoke
def test_under_srun_the_nodes_agree_on_their_grandmaster(lab):
    lab.start_ptp_master(PTP_POLICY + "MaxClockError=10ms\n")
    done = lab.run(f"{ON_BOTH} -n4 -O --cosched=class90,detached cosched doctor --json")
    assert between_nodes(done) == []
    first, second = (node["clock"] for node in json.loads(done.stdout)["nodes"])
    assert first["reference"] and first["reference"] == second["reference"]
    assert not list(lab.shared.iterdir())
    text = lab.run(f"{ON_BOTH} cosched doctor").stdout
    assert f"following {first['reference']}; the worst error is under" in text


def test_under_srun_another_policy_and_clock_are_named(lab):
    for node, text in (("n1", QUICK), ("n2", "ClockSource=kernel\n" + QUICK_CLASS)):
        (lab.policy_path.parent / node).write_text(text)
    own = f"sh -c 'cosched --conf {lab.policy_path.parent}/$SLURMD_NODENAME doctor --json'"
    assert between_nodes(lab.run(f"{ON_BOTH} {own}", user="root")) == [
        ("the policy differs from that of n1", ["n2"]),
        ("the clock follows another source than that of n1", ["n2"]),
    ]


def test_under_srun_without_a_folder_to_share(lab):
    done = lab.run(f"{ON_BOTH} --chdir=/ cosched doctor")
    assert done.stdout.count("the nodes cannot be compared: Permission denied") == 2
    assert done.stdout.count("advice: clock: the clock was not measured") == 2
    done = lab.run(f"{ON_BOTH} --chdir=/tmp cosched doctor --json")
    assert between_nodes(done) == [("only 1 of 2 nodes have reported", ["n1"])]
