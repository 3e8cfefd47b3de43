"""Two worker processes on the loopback interface."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import tensorflow as tf
import yaml

from tests.toys import toy_config, weights_in
from tfdegen.formats import schema
from tfdegen.jobs.train import train
from tfdegen.store.runs import Run
from tfdegen.training import checkpoints, strategies

CONFIG = toy_config(
    "model.train_dropout=0.2",
    "training={steps: 40, batch_size: 24, evaluate_every: 4, patience: null}",
)


def by_tf_config():
    with socket.socket() as first, socket.socket() as second:
        for each in (first, second):
            each.bind(("127.0.0.1", 0))
        addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]
    described = (
        {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": n}} for n in (0, 1)
    )
    return [{"TF_CONFIG": json.dumps(each)} for each in described]


def by_slurm():
    """As `srun --ntasks=2` sets them."""
    step = {
        "SLURM_JOB_ID": str(os.getpid()),
        "SLURM_STEP_ID": "0",
        "SLURM_STEP_NUM_TASKS": "2",
        "SLURM_STEP_NODELIST": "127.0.0.1",
        "SLURM_STEP_TASKS_PER_NODE": "2",
        "SLURM_NODEID": "0",
    }
    return [step | {"SLURM_PROCID": rank, "SLURM_LOCALID": rank} for rank in "01"]


@contextlib.contextmanager
def cluster(arguments, variables):
    command = [sys.executable, "-m", "tfdegen", *arguments]
    processes = [subprocess.Popen(command, env=os.environ | each) for each in variables]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_two_workers_match_one_even_after_one_is_killed(toy_data, tmp_path):
    (tmp_path / "toy.yaml").write_text(yaml.safe_dump(schema.as_document(CONFIG)))
    run = Run(tmp_path / "two", CONFIG, toy_data, {})
    arguments = [
        "train",
        f"--config={tmp_path / 'toy.yaml'}",
        f"--workdir={run.folder}",
        f"--data_dir={toy_data}",
    ]
    with cluster(arguments, by_tf_config()) as (chief, other):
        deadline = time.monotonic() + 300
        while not run.last_checkpoint.exists():
            assert chief.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.01)
        other.kill()
        assert chief.wait(300) == 2
    assert checkpoints.load(run.last_checkpoint, {}).step < 40
    with cluster(arguments, by_slurm()) as processes:
        assert [process.wait(300) for process in processes] == [0, 0]

    # One event file for each start: only the chief writes.
    assert len(list((run.tensorboard / "validation").iterdir())) == 2
    train(CONFIG, tmp_path / "one", toy_data)
    ours = weights_in(run.last_checkpoint)
    for name, expected in weights_in(Run.open(tmp_path / "one").last_checkpoint).items():
        np.testing.assert_allclose(ours[name], expected, atol=1e-4, err_msg=name)


def test_strategies_on_different_devices_share_a_process():
    devices = strategies.create(2).extended.worker_devices
    for size, chosen in enumerate([devices, devices[::-1]], 2):
        strategy = strategies._mirrored(tuple(f"/{each.split('/')[-1]}" for each in chosen))

        def add(size=size):
            return tf.distribute.get_replica_context().all_reduce("SUM", tf.ones(size))

        summed = tf.function(strategy.run, autograph=False)(add)
        assert strategy.experimental_local_results(summed)[0].numpy().tolist() == [2] * size
