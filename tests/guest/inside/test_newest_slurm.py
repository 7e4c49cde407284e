"""Settings that only recent releases of Slurm have."""

from contextlib import contextmanager
from pathlib import Path

from guest.inside.node import POLICY, USER, find, restart_slurm, run, start
from jobs import spans
from lab import paths

SLURM_CONF = Path("/etc/slurm/slurm.conf")
NAMESPACE = """
defaults:
  auto_base_path: true
  base_path: "/run/namespaces"
  dirs: "/dev/shm"
  clone_ns_flags: ["CLONE_NEWPID"]
"""


@contextmanager
def slurm_with(lines):
    before = SLURM_CONF.read_text()
    SLURM_CONF.write_text(before + lines)
    restart_slurm("")
    try:
        yield
    finally:
        SLURM_CONF.write_text(before)
        paths.POLICY.write_text(POLICY)


def told(command):
    return start(f"{USER} srun {command}").communicate(timeout=200)[1]


def test_core_spec_by_the_prologs_word(node):
    paths.POLICY.write_text(POLICY + "ClassName=whole Exclusive=yes\n")
    with slurm_with("AllowSpecResourcesUsage=yes\n"):
        assert spans(run(f"{USER} srun --core-spec=1 --cosched=whole,strict witness doze 3"))
        assert "use --exclusive" in told("--cosched=whole true")


def test_run_in_job_is_named_as_the_cause(node):
    paths.POLICY.write_text(POLICY + "ClassName=ours AllowAccounts=physics DefaultFor=all\n")
    with slurm_with("PrologFlags=RunInJob\n"):
        assert "PrologFlags=RunInJob" in told("-A physics --cosched=ours true")
        assert "PrologFlags=RunInJob" in start("cosched doctor").communicate()[0]


def test_no_daemon_starts_in_a_jobs_pid_namespace_and_no_id_crosses_it(node):
    Path("/etc/slurm/namespace.yaml").write_text(NAMESPACE)
    paths.POLICY.write_text(POLICY + "ClassName=noisy AllowNoise=yes\n")
    with slurm_with("PrologFlags=Contain\nNamespaceType=namespace/linux\n"):
        run("coschedd --stop")
        assert run(f"{USER} srun cat /proc/1/comm") == "slurmstepd\n"
        assert "enable coschedd.service" in told("--cosched=class90 true")

        daemon = start("exec coschedd")
        find("cosched-clerk")
        assert spans(run(f"{USER} srun --cosched=class90,strict witness doze 3"))
        assert "PID namespace of its own" in told(
            "--cosched=noisy --cosched-noise=10Hz:1ms:hard true"
        )
        daemon.terminate()
