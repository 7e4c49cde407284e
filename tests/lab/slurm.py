"""The configuration of the lab's Slurm and MPI."""

from __future__ import annotations

from collections.abc import Mapping

from lab import cgroups, paths

SLURM_CONF = {
    "ClusterName": "lab",
    "SlurmctldHost": "head",
    "SlurmUser": "root",
    "AuthType": "auth/munge",
    "StateSaveLocation": "/run/slurmctld",
    "SlurmctldPidFile": "/run/slurmctld.pid",
    "SlurmdPidFile": "/run/slurmd.pid",
    "SlurmdSpoolDir": f"{paths.SPOOL}/%n",
    "SlurmctldLogFile": f"{paths.LOG}/head.slurmctld",
    "SlurmdLogFile": f"{paths.LOG}/%n.slurmd",
    "MailProg": "/bin/true",
    "MpiDefault": "pmix",
    "ProctrackType": "proctrack/cgroup",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core",
    # Each slurmd sees all of the machine's CPUs, and would bind tasks to the first ones. Left
    # alone, tasks inherit the node's CPUs from slurmd.
    "SlurmdParameters": "config_overrides",
    "TaskPlugin": "task/none",
    "PropagateResourceLimits": "NONE",
    "ReturnToService": "2",
    # Start waiting jobs at once, and end cancelled ones soon.
    "SchedulerType": "sched/builtin",
    "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
    "KillWait": "2",
}

# Naming the transports spares MPI_Init the search for fabrics. mpirun must not bind, for the same
# reason as Slurm.
MPI_ENVIRONMENT = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader,tcp",
    "OMPI_MCA_btl_tcp_if_include": "eth0",
    "OMPI_MCA_oob_tcp_if_include": "eth0",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


def _lines(settings: Mapping[str, str]) -> str:
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def configure(
    nodes: int, cpus_per_node: int, slurm_conf: Mapping[str, str], cgroup_conf: Mapping[str, str]
) -> None:
    layout = {
        "NodeName": f"n[1-{nodes}] Sockets=1 CoresPerSocket={cpus_per_node} ThreadsPerCore=1",
        "PartitionName": "lab Nodes=ALL Default=YES OverSubscribe=YES:32",
    }
    tracking = {"CgroupPlugin": f"cgroup/v{cgroups.version()}"}
    if cgroups.version() == 2:
        tracking["IgnoreSystemd"] = "yes"

    folder = paths.PLUGSTACK.parent
    folder.mkdir()
    (folder / "slurm.conf").write_text(_lines({**SLURM_CONF, **layout, **slurm_conf}))
    (folder / "cgroup.conf").write_text(_lines({**tracking, **cgroup_conf}))
