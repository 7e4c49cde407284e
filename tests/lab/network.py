"""The lab's only network: a bridge inside the head's namespace, with no way out."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence

from lab import paths
from lab.errors import require_success
from lab.host import Host

MAX_HOSTS = 254


def address(index: int) -> str:
    return f"10.77.0.{index + 1}"


def write_hosts_file(names: Sequence[str]) -> None:
    lines = ["127.0.0.1 localhost", *(f"{address(i)} {name}" for i, name in enumerate(names))]
    (paths.ETC / "hosts").write_text("\n".join(lines) + "\n")


def _ip(host: Host, commands: Sequence[str]) -> None:
    # Only the network namespace is entered, so that "netns PID" takes the ids that we know.
    done = subprocess.run(
        ["nsenter", f"--target={host.pid}", "--net", "ip", "-batch", "-"],
        input="\n".join(commands) + "\n",
        env={"PATH": paths.SYSTEM_PATH},
        capture_output=True,
        text=True,
    )
    require_success(done)


def connect(head: Host, hosts: Sequence[Host]) -> None:
    """Give each host an eth0. The head's is a veth too, since a bridge cannot stamp PTP packets."""
    # Without a querier, a snooping bridge would forget who listens to PTP's multicast.
    switch = ["link add switch type bridge mcast_snooping 0", "link set switch addrgenmode none"]
    for host in hosts:
        port = f"to-{host.name}"
        switch += [
            f"link add {port} type veth peer name eth0 netns {host.pid}",
            f"link set {port} addrgenmode none",
            f"link set {port} master switch up",
        ]
    # With ARP on, the bridge would answer for the address of the head's eth0. A promiscuous one
    # forwards copies: the packet itself would be stamped again, which ptp4l takes for a fault.
    _ip(head, [*switch, "link set switch arp off promisc on up"])
    for host in hosts:
        _ip(
            host,
            [
                "link set lo up",
                "link set eth0 addrgenmode none",
                f"address add {host.address}/24 dev eth0",
                "link set eth0 up",
            ],
        )
