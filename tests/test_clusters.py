"""Each worker's place, address and GPUs. Training on two workers is in `training/`."""

import json
import os
import subprocess

import pytest

from tfdegen import machine, workers
from tfdegen.errors import UserError


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {"PATH": ""})
    return os.environ


def slurm(node, local, rank, job="77"):
    """Two tasks on node9 and one on node10."""
    return {
        "SLURM_JOB_ID": job,
        "SLURM_STEP_ID": "0",
        "SLURM_STEP_NUM_TASKS": "3",
        "SLURM_STEP_NODELIST": "node[9-10]",
        "SLURM_STEP_TASKS_PER_NODE": "2,1",
        "SLURM_NODEID": str(node),
        "SLURM_LOCALID": str(local),
        "SLURM_PROCID": str(rank),
    }


def tf_config(index, **jobs):
    cluster = {"worker": ["a:1", "b:1", "a:2"], **jobs}
    return {
        "TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
    }


@pytest.mark.parametrize("ranks", [(0, 1, 2), (0, 2, 1)], ids=["block", "cyclic"])
def test_each_task_has_an_address_of_its_own_on_its_own_host(environment, ranks):
    own = []
    for (node, local), rank in zip([(0, 0), (0, 1), (1, 0)], ranks, strict=True):
        environment.update(slurm(node, local, rank))
        own.append(workers.addresses()[workers.current().index])
    assert [address.split(":")[0] for address in own] == ["node9", "node9", "node10"]
    assert own == workers.addresses()
    assert len(set(own)) == 3
    environment.update(slurm(0, 0, 0, job="78"))
    assert not set(own) & set(workers.addresses())


@pytest.mark.parametrize(
    ("hostlist", "expected"),
    # From `scontrol show hostnames`.
    [
        ("b,a", "b a"),
        ("n[098-101,7],x-1", "n098 n099 n100 n101 n7 x-1"),
        ("r[1-2]n[9-10]", "r1n9 r1n10 r2n9 r2n10"),
    ],
)
def test_hosts_are_in_slurms_order(hostlist, expected):
    assert workers.expand_hosts(hostlist) == expected.split()


def test_a_parameter_server_is_refused(environment):
    environment.update(tf_config(0, ps=["c:1"]))
    with pytest.raises(UserError, match="`ps` job"):
        workers.current()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (slurm(0, 1, 1) | {"CUDA_VISIBLE_DEVICES": "2,3,4,5,6"}, "4,5"),
        (slurm(1, 0, 2) | {"CUDA_VISIBLE_DEVICES": "0,1"}, "0,1"),
        (slurm(0, 1, 1) | {"CUDA_VISIBLE_DEVICES": "3"}, "3"),
        (slurm(0, 1, 1) | {"CUDA_VISIBLE_DEVICES": ""}, ""),
        (slurm(0, 1, 1) | {"CUDA_VISIBLE_DEVICES": "2,3", "SLURM_GPUS_PER_TASK": "2"}, "2,3"),
        (tf_config(2), "GPU-b"),
        (tf_config(1), None),
        (tf_config(2) | {"CUDA_VISIBLE_DEVICES": "2,3"}, "2,3"),
    ],
)
def test_workers_on_one_host_divide_its_gpus(environment, monkeypatch, variables, expected):
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: "GPU-a\nGPU-b\n")
    environment.update(variables)
    machine.prepare.__wrapped__()
    assert environment.get("CUDA_VISIBLE_DEVICES") == expected
    assert environment["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"


def test_tf32_is_off_whenever_tensorflow_comes_to_be_imported():
    # The tests are prepared as a command is, before TensorFlow is imported.
    import tensorflow as tf

    assert not tf.config.experimental.tensor_float_32_execution_enabled()
    assert os.environ["NVIDIA_TF32_OVERRIDE"] == "0"
