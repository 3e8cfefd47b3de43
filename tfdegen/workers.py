"""This process's place among several that share a job and a file system. No TensorFlow."""

import dataclasses
import itertools
import json
import os
import re
import time
import zlib
from collections.abc import Callable, Sequence

from tfdegen.errors import UserError

# Below the ports that Linux gives to outgoing connections, with room for the tasks.
_PORTS = range(10_000, 32_000)


@dataclasses.dataclass(frozen=True)
class Worker:
    index: int = 0
    count: int = 1

    @property
    def is_chief(self) -> bool:
        return self.index == 0

    def share[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.count]


def has_tf_config() -> bool:
    return bool(os.environ.get("TF_CONFIG", "").strip("{} "))


def current() -> Worker:
    """From `TF_CONFIG` or, failing that, from the variables that Slurm's `srun` sets."""
    if has_tf_config():
        index, found = _from_tf_config()
        return Worker(index, len(found))
    count = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))
    if count == 1:
        return Worker()
    if {"SLURM_STEP_TASKS_PER_NODE", "SLURM_NODEID", "SLURM_LOCALID"} <= set(os.environ):
        # Node by node, as the addresses are: `--distribution=cyclic` numbers the tasks otherwise.
        before = sum(_tasks_on_each_node()[: int(os.environ["SLURM_NODEID"])])
        return Worker(before + int(os.environ["SLURM_LOCALID"]), count)
    return Worker(int(_slurm("SLURM_PROCID")), count)


def on_this_host() -> Worker:
    """This process's place among the workers that share its machine."""
    worker = current()
    if worker.count == 1:
        return worker
    hosts = [address.rpartition(":")[0] for address in addresses()]
    own = hosts[worker.index]
    return Worker(hosts[: worker.index].count(own), hosts.count(own))


def addresses() -> list[str]:
    """Each worker's `host:port`, in their order.

    Under Slurm the ports follow from the job and step, so that jobs can share a node.
    """
    if has_tf_config():
        return _from_tf_config()[1]
    step = f"{os.environ.get('SLURM_JOB_ID')}.{os.environ.get('SLURM_STEP_ID')}"
    port = _PORTS[zlib.crc32(step.encode()) % len(_PORTS)]
    hosts, tasks = expand_hosts(_slurm("SLURM_STEP_NODELIST")), _tasks_on_each_node()
    if len(hosts) != len(tasks) or sum(tasks) != current().count:
        raise UserError("Slurm's variables disagree about the step's tasks; start them with srun")
    each_task = (host for host, count in zip(hosts, tasks, strict=True) for _ in range(count))
    return [f"{host}:{port + index}" for index, host in enumerate(each_task)]


def expand_hosts(hostlist: str) -> list[str]:
    """Slurm's short form of a list of hosts, in Slurm's order.

    >>> expand_hosts("node[9-10],gpu[08,11]")
    ['node9', 'node10', 'gpu08', 'gpu11']
    """
    hosts: list[str] = []
    for pattern in re.findall(r"(?:\[.*?\]|[^,\[])+", hostlist):
        # The odd pieces were in brackets.
        pieces = re.split(r"[\[\]]", pattern)
        choices = [_numbers(piece) if n % 2 else [piece] for n, piece in enumerate(pieces)]
        hosts += map("".join, itertools.product(*choices))
    return hosts


def wait_for[Item](items: Sequence[Item], is_done: Callable[[Item], bool]) -> None:
    """Until the other workers have done theirs. One that died can be started again meanwhile."""
    from tfdegen import progress

    with progress.bar(None, "waiting for other workers", total=len(items), delay=1) as bar:
        for item in items:
            while not is_done(item):
                bar.update(0)
                time.sleep(0.2)
            bar.update()


def _numbers(ranges: str) -> list[str]:
    ends = (each.split("-") for each in ranges.split(","))
    return [str(n).zfill(len(end[0])) for end in ends for n in range(int(end[0]), int(end[-1]) + 1)]


def _tasks_on_each_node() -> list[int]:
    """Slurm writes three nodes of two tasks and a node of one as `2(x3),1`."""
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", _slurm("SLURM_STEP_TASKS_PER_NODE"))
    return [int(tasks) for tasks, nodes in groups for _ in range(int(nodes or 1))]


def _slurm(variable: str) -> str:
    if variable not in os.environ:
        raise UserError(f"SLURM_STEP_NUM_TASKS is set and {variable} is not; start tasks with srun")
    return os.environ[variable]


def _from_tf_config() -> tuple[int, list[str]]:
    try:
        described = json.loads(os.environ["TF_CONFIG"])
        cluster, task = described["cluster"], described["task"]
        if cluster.get("ps"):
            raise UserError(
                "TF_CONFIG has a `ps` job, which the workers would wait for; tfdegen uses no "
                "parameter servers, so list only `chief` and `worker`"
            )
        tasks = {
            (kind, n): str(address)
            for kind in ("chief", "worker")
            for n, address in enumerate(cluster.get(kind, ()))
        }
        return list(tasks).index((task["type"], int(task["index"]))), list(tasks.values())
    except ValueError, KeyError, TypeError, AttributeError:
        raise UserError(
            "TF_CONFIG names no chief or worker of its cluster; write it as "
            '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'
        ) from None
