"""What a watched job calls the work of a real system, and what it must not name."""

import json
from pathlib import Path

import pytest

from guest.inside.node import POLICY, USER, WORK, run, start
from lab import paths, wait_until

SECRET = "secret"
ALICE = "setpriv --reuid=alice --regid=alice --clear-groups"
HOME = WORK / "watch"
SLURM_CONF = Path("/etc/slurm/slurm.conf")
# slurmd runs it once as it starts.
HEALTH_CHECK = f"HealthCheckProgram={HOME}/check-node.py\nHealthCheckInterval=3600\n"

# Each leaves a file in done/ once it has worked beside the job.
PROGRAMS = {
    "rank": f"#!/bin/sh\n: >{HOME}/done/rank$SLURM_PROCID\nuntil [ -e {HOME}/end ]; do :; done",
    "burn": f"""#!/bin/bash
        end=$((${{EPOCHREALTIME/./}} + 50000))
        while ((${{EPOCHREALTIME/./}} < end)); do :; done
        : >{HOME}/done/$1""",
    "rotate-all-the-logs": f"""#!/bin/sh
        for i in 1 2 3 4 5; do ls /etc; date; done >/dev/null
        : >{HOME}/done/cron""",
    "check-node.py": f"""#!/usr/bin/env python3
import os
os.system("ps; ls; : >{HOME}/done/check")""",
    # The service has long been known by name when it runs a user's programs.
    "collect": f"""#!/bin/sh
        {HOME}/burn service; sleep 1
        {ALICE} {HOME}/{SECRET} below-service
        {ALICE} sh -c '{HOME}/become --reuid=0 --regid=0 --clear-groups {HOME}/{SECRET} setuid; :'
        exec sleep 100""",
}
FILES = {
    "/etc/systemd/system/collect.service": f"[Service]\nExecStart={HOME}/collect",
    "/etc/systemd/system/once.service": f"[Service]\nType=oneshot\nExecStart={HOME}/burn timer",
    "/etc/systemd/system/once.timer": "[Timer]\nOnActiveSec=100ms\nAccuracySec=1ms",
    # These run as cron starts, which spares the wait for a whole minute.
    "/etc/cron.d/watch": f"@reboot root {HOME}/rotate-all-the-logs\n"
    f"@reboot alice {HOME}/{SECRET} crontab",
}
SECRET_WORK = {
    "plain": f"{ALICE} {{}}",
    "login": "(echo $(id -u alice) >/proc/self/loginuid; exec setsid --fork {})",
    "slice": "systemd-run --quiet --slice=user-$(id -u alice).slice {}",
    "transient": f"systemd-run --quiet --unit={SECRET} {{}}",
}
ALL_WORK = {"service", "timer", "cron", "check", "crontab", "below-service", "setuid", *SECRET_WORK}


@pytest.fixture
def site(node):
    run(f"install -d {HOME}; install -d -m 777 {HOME}/done")
    run("echo alice:*:1234:1234::/tmp:/bin/sh >>/etc/passwd; echo alice:x:1234: >>/etc/group")
    for name, text in PROGRAMS.items():
        (HOME / name).write_text(text + "\n")
        (HOME / name).chmod(0o755)
    for path, text in FILES.items():
        Path(path).write_text(text + "\n")
    run(f"cp {HOME}/burn {HOME}/{SECRET}; install -m 4755 /usr/bin/setpriv {HOME}/become")
    slurm_conf = SLURM_CONF.read_text()
    paths.POLICY.write_text(POLICY + "ClassName=watch Favored=none\n")
    run("systemctl stop cron; rm -f /run/crond.reboot")
    yield
    (HOME / "end").touch()
    paths.POLICY.write_text(POLICY)
    SLURM_CONF.write_text(slurm_conf)
    run("systemctl stop cron collect once.timer")


def wait_for(work):
    def missing():
        return work - {file.name for file in (HOME / "done").iterdir()}

    try:
        wait_until(lambda: not missing(), "the work to be done", timeout=120)
    finally:
        print("not done:", missing())


def test_the_systems_work_is_named_and_a_users_is_not(site):
    job = start(f"{USER} srun -n2 --cosched=watch,strict,report=watched {HOME}/rank")
    wait_for({"rank0", "rank1"})
    wait_until(lambda: '"kind"' in run("cosched status --json"), "a first cause", timeout=60)

    SLURM_CONF.write_text(SLURM_CONF.read_text() + HEALTH_CHECK)
    run("systemctl restart --no-block slurmd collect once.timer cron")
    for name, command in SECRET_WORK.items():
        run(command.format(f"{HOME}/{SECRET} {name}"))
    wait_for(ALL_WORK)
    shown = run(f"{USER} cosched status; {USER} cosched status --json; cosched status --prometheus")
    (HOME / "end").touch()
    told = "".join(job.communicate(timeout=120))

    assert job.returncode == 0, told
    (record,) = (file.read_text() for file in (WORK / "watched").rglob("*.json"))
    causes = json.loads(record)["noise"]["causes"]
    for cause in causes:
        print(*(cause[field] for field in ("name", "kind", "unit", "taken_ns", "programs")))
    assert {(cause["name"], cause["kind"], cause["unit"]) for cause in causes} >= {
        ("collect.service", "service", "collect.service"),
        ("once.service", "service", "once.service"),
        ("rotate-all-the-logs", "script", "cron.service"),
        ("check-node.py", "script", "slurmd.service"),
        ("another user", "user", None),
    }
    assert {"kernel-thread", "tick"} & {cause["kind"] for cause in causes}
    assert not {"python3", "ps", "ls", "sh"} & {cause["name"] for cause in causes}
    assert SECRET not in record + shown + told
