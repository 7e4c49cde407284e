"""A bare Debian with Slurm, and a new administrator who follows the manual. In this order."""

import os
import re
from pathlib import Path

import pytest

import manual
from guest.inside.node import USER, end_jobs, find, run, start
from jobs import PLAIN, levels_over, wait_flipping
from lab import processes, release, wait_until

SECTIONS = manual.sections()
POLICY = Path("/etc/cosched.conf")
INSTALL, SET_UP, GO_BACK, UPGRADE, UPGRADE_SLURM, RETIREMENT = manual.PROCEDURES
pytestmark = pytest.mark.usefixtures("bare_system")


def follow(place, expected=""):
    """EXPECTED is all that cosched may say on standard error."""
    output = ""
    for _, user, command in SECTIONS[place]:
        process = start(f"{'' if user == 'root' else USER} {command}")
        stdout, stderr = process.communicate(timeout=600)
        print(f"{user}: {command}\n{stdout[-1500:]}{stderr[-1500:]}")
        # The guest has no time source, and the doctor must say so.
        if "doctor" in command and "ClockSource=auto" in POLICY.read_text():
            assert re.findall(r"^(?:fault|warning): (\w+)", stdout, re.M) == ["clock"]
        else:
            assert process.returncode == 0
        said = re.findall("^cosched:.*", stderr, re.M)
        assert all(expected and expected in line for line in said)
        output += stdout
    return output


def test_from_packages_to_a_proven_job():
    assert ": co-scheduled; class class90" in follow(INSTALL)
    assert run("systemctl is-enabled coschedd || true") == "disabled\n"


def test_an_upgrade_keeps_the_policy_and_the_step():
    POLICY.write_text(edited := POLICY.read_text().replace("ClockSource=auto", "ClockSource=none"))
    start(f"{USER} srun --cosched=class90,strict tail -f /dev/null")
    task = find("tail")
    run("dpkg-deb -R cosched_*.deb new; echo '# news' >>new/usr/share/cosched/cosched.conf")
    run("dpkg-deb -b new new.deb; dpkg --force-confdef --install new.deb; rm new.deb")
    assert POLICY.read_text() == edited
    follow(UPGRADE_SLURM)
    wait_flipping(task)
    end_jobs()


def test_the_hardened_unit_schedules_keeps_time_and_isolates():
    run("coschedd --stop")
    follow(SET_UP)
    before = POLICY.read_text()
    ptp = before.replace("ClockSource=none", "PtpInterface=ptp0 PtpMaster=n1")
    POLICY.write_text(ptp.replace("=specialized", "=0") + "ClassName=quiet Isolate=yes\n")
    run("coschedd --stop; umount --all --types tracefs,debugfs; systemctl restart coschedd")
    start(f"{USER} srun -c2 --cpu-bind=map_cpu:1 --cosched=quiet tail -f /dev/null")
    wait_flipping(find("tail"))
    assert "coschedd.service" in Path(f"/proc/{find('coschedd').pid}/cgroup").read_text()
    assert "tracefs" not in Path(f"/proc/{find('cosched-attach').pid}/mounts").read_text()
    wait_until(lambda: os.sched_getaffinity(find("munged").pid) == {0}, "isolation", 60)
    wait_until(lambda: "synchronized 1" in run("cosched status --prometheus"), "ptp4l", 60)

    run("systemctl stop coschedd")
    assert levels_over(find("tail"), 1.2) == {PLAIN}
    wait_until(lambda: os.sched_getaffinity(find("munged").pid) == {0, 1}, "its own CPUs", 60)
    POLICY.write_text(before)
    end_jobs()


def test_going_back_and_upgrading_under_a_running_step():
    follow(GO_BACK)
    assert run("cosched --version") == f"cosched {release.LAST}\n"
    assert ": co-scheduled; class class90" in run("cosched report records")
    policy = POLICY.read_text()
    job = start(f"{USER} srun --cosched=class90,strict tail -f /dev/null")
    wait_flipping(task := find("tail"))

    follow(UPGRADE)

    assert run("cosched --version") != f"cosched {release.LAST}\n"
    assert POLICY.read_text() == policy
    wait_flipping(task)
    assert job.poll() is None
    end_jobs()
    run("coschedd --stop")
    run(f"{USER} srun --cosched=class90,strict true")


def test_retirement_in_mid_step():
    POLICY.write_text(POLICY.read_text() + "ClassName=shared\n")
    job = start(f"{USER} srun --cosched=shared,strict tail -f /dev/null")
    task = find("tail")
    wait_flipping(task)
    follow(RETIREMENT, "Enabled=no")
    assert job.poll() is None
    assert levels_over(task, 1.2) == {PLAIN}
    everyone = processes.snapshot(1, all_threads=True)
    assert not [each for each in everyone if each.realtime and each.ppid not in (0, 2)]
    assert not POLICY.exists()
