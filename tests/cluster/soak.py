"""`make soak`: a thousand mixed steps with random kills.

The daemon of n1 lives through all of it, and is measured. That of n2 is killed again and again.
"""

import os
import random
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from jobs import OURS, QUICK, assert_next_step_works, named, status, wait_for
from lab import wait_until

STEPS, ROUNDS = 1000, 10
OPTIONS = ["quick", "quick,strict", "quick,detached", "quick,io=auto", "mild", "other", "x", "off"]
THREADS = "[threading.Thread(target=time.sleep, args=[0.2]).start() for _ in range(50)]"
PROGRAMS = [
    "true",
    "witness doze 0.3",
    "witness spin 0.05",
    "sh -c 'sleep 0.1 & sleep 0.2 & wait'",
    "cosched detached -- sleep 0.1",
    "sh -c 'sleep 0.1; kill -9 $$'",
    f"{sys.executable} -c 'import threading, time; {THREADS}'",
]


def usage(thread):
    """Its descriptors, and its private memory in KiB."""
    folder = Path(f"/proc/{thread.pid}")
    memory = folder.joinpath("status").read_text().split("RssAnon:")[1].split()[0]
    return len(os.listdir(folder / "fd")), int(memory)


def test_a_thousand_steps(lab):
    lab.policy(QUICK + "ClassName=mild Favored=rr:5 Unfavored=nice:19 Period=200ms Duty=70\n")
    lab.policy(lab.policy_path.read_text() + "ClassName=other\n")
    lab.start("srun -w n1 --oversubscribe --mpi=none --cosched=quick tail -f /dev/null")
    wait_for(lab, "tail")
    jobs = {}
    for user in ("alice", "bob"):
        granted = lab.run("salloc -N2 --oversubscribe --no-shell", user=user, check=True)
        jobs[user] = granted.stderr.split()[-1]
    measured = [wait_for(lab, comm) for comm in OURS]
    chance, history = random.Random(1), []

    def kill_something():
        host, names = chance.choice([("n1", ["witness", "sleep", "python3"]), ("n2", OURS)])
        for victim in named(lab, chance.choice(names), host)[:1]:
            with suppress(ProcessLookupError):
                os.kill(victim.pid, signal.SIGKILL)

    for _ in range(ROUNDS):
        running = []
        for _ in range(STEPS // ROUNDS):
            user, option, program = map(chance.choice, (list(jobs), OPTIONS, PROGRAMS))
            srun = f"srun --jobid={jobs[user]} -N2 --overlap --mpi=none --cosched={option}"
            running.append(lab.start(f"exec {srun} {program}", user=user))
            if chance.random() < 0.3:
                kill_something()
            if len(running) == 4:
                running.pop(0).communicate(timeout=60)
        for step in running:
            step.communicate(timeout=60)
        wait_until(lambda: len(status(lab)["steps"]) == 1, "the steps to leave")
        time.sleep(0.2)
        history.append([usage(thread) for thread in measured])
        print(dict(zip(OURS, history[-1])))

    for (descriptors, _), (last_descriptors, _) in zip(history[1], history[-1]):
        assert last_descriptors == descriptors
    # The tables of tasks have a fixed size, but some hundred steps pass before all pages are used.
    for (_, memory), (_, last_memory) in zip(history[ROUNDS // 2 - 1], history[-1]):
        assert last_memory <= memory + 160
    assert lab.syslog("n2").count("started") > ROUNDS
    lab.run("scancel --partition=lab", user="root")
    for node in lab.nodes:
        wait_until(lambda node=node: all(t.uid == 0 for t in lab.threads(node)), "the jobs to end")
        assert {t.comm for t in lab.threads(node) if t.realtime} <= set(OURS)
    assert_next_step_works(lab)
