"""The Ansible role, on a bare Debian with Slurm. In this order."""

import re
from pathlib import Path

import pytest

from guest.inside.node import USER, run, start
from lab import paths, wait_until

PLAYBOOK = paths.CHECKOUT / "etc/ansible/cosched.yml"
PLAY = f"LC_ALL=C.UTF-8 ansible-playbook -i localhost, -c local {PLAYBOOK}"
SETTINGS = """cosched_policy: /tmp/policy
cosched_package_folder: /tmp/chosen
cosched_units: [cosched-metrics.timer]
ansible_python_interpreter: /usr/bin/python3
ansible_remote_tmp: /tmp/ansible
"""
POLICY = "ClockSource=none\nClassName=watch Favored=none DefaultFor=ALL\nClassName=class90\n"
INSTALLED, PLUGSTACK = Path("/etc/cosched.conf"), Path("/etc/slurm/plugstack.conf")
pytestmark = pytest.mark.usefixtures("bare_system")


def play(policy, tags="all"):
    """Its output, and how many tasks have changed something and have failed."""
    Path("/tmp/policy").write_text(policy)
    Path("/tmp/settings.yml").write_text(SETTINGS)
    command = f"{PLAY} --extra-vars @settings.yml --tags {tags} </dev/null 2>&1"
    print(output := start(command).communicate(timeout=600)[0])
    changed, failed = re.search(r"changed=(\d+).*failed=(\d+)", output).groups()
    return output, int(changed), int(failed)


def test_the_first_run_sets_the_node_up_and_the_second_changes_nothing():
    run("mkdir chosen; cp cosched_*.deb cosched-slurm_*.deb libcosched1_*.deb chosen")
    PLUGSTACK.write_text("# The site's own, which includes no folder.\n")

    _, changed, failed = play(POLICY)

    assert changed > 0 and failed == 0
    assert INSTALLED.read_text() == POLICY
    favored = "until chrt -p $$ | grep FIFO; do sleep 0.1; done"
    assert "FIFO" in run(f"{USER} srun --cosched=class90,strict sh -c '{favored}'")
    assert play(POLICY)[1:] == (0, 0)


def test_the_timer_that_it_has_started_publishes_the_counters():
    metrics = Path("/run/cosched-metrics/cosched.prom")
    counted = 'cosched_class_steps_total{class="class90"} 1'
    wait_until(lambda: metrics.exists() and counted in metrics.read_text(), "the metrics", 150)


def test_debians_own_line_suffices_and_a_bad_policy_replaces_nothing():
    PLUGSTACK.write_text("include /etc/slurm/plugstack.conf.d/*.conf\n")
    assert play(POLICY, "cosched_plugstack")[1:] == (0, 0)

    output, _, failed = play("ClassName=a Dutty=90\n", "cosched_policy")

    assert failed == 1 and "Dutty" in output
    assert INSTALLED.read_text() == POLICY
    assert not list(Path("/etc").glob(".cosched*"))


def test_a_fault_that_the_doctor_finds_fails_the_run():
    PLUGSTACK.write_text("")

    output, _, failed = play(POLICY, "cosched_doctor")

    assert failed == 1 and "fault: " in output and "item=plugin" in output
