"""Chooses the devices and machines that train."""

import functools
import logging

import tensorflow as tf

from tfdegen import workers
from tfdegen.errors import UserError

# A strategy would otherwise announce its devices, and that CPUs have no NCCL.
tf.get_logger().setLevel(logging.ERROR)


def create(num_replicas: int | None = None) -> tf.distribute.Strategy:
    """Mirrors over all GPUs or the first `num_replicas`; with none, over logical CPU devices.

    With `TF_CONFIG`, or under Slurm, it mirrors over all the workers' devices.
    """
    if workers.current().count > 1:
        if num_replicas:
            raise UserError("several workers use all their devices; leave out --num_replicas")
        return _over_workers()
    if tf.config.list_physical_devices("GPU"):
        devices = tf.config.list_logical_devices("GPU")
    else:
        devices = _logical_cpus(num_replicas or 1)
    if num_replicas and num_replicas > len(devices):
        raise UserError(f"--num_replicas={num_replicas}, but there are {len(devices)} GPUs")
    return _mirrored(tuple(device.name for device in devices[:num_replicas]))


@functools.cache
def _mirrored(devices: tuple[str, ...]) -> tf.distribute.Strategy:
    """A second strategy would reuse the first's collective keys, for tensors of other shapes."""
    return tf.distribute.MirroredStrategy(devices)


@functools.cache
def _over_workers() -> tf.distribute.Strategy:
    """A process can join its cluster only once."""
    resolvers = tf.distribute.cluster_resolver
    if workers.has_tf_config():
        return tf.distribute.MultiWorkerMirroredStrategy(resolvers.TFConfigClusterResolver())
    # Slurm itself decides which GPUs a task sees, so the resolver must not divide them again.
    resolver = resolvers.SlurmClusterResolver(gpus_per_node=0, gpus_per_task=0, auto_set_gpu=False)
    cluster, worker = resolver.cluster_spec(), workers.current()
    gpus = {"GPU": len(tf.config.list_physical_devices("GPU"))}
    return tf.distribute.MultiWorkerMirroredStrategy(
        resolvers.SimpleClusterResolver(cluster, "", "worker", worker.index, "", gpus, "grpc")
    )


def _logical_cpus(count: int) -> list[tf.config.LogicalDevice]:
    cpu = tf.config.list_physical_devices("CPU")[0]
    if count > len(tf.config.get_logical_device_configuration(cpu) or [cpu]):
        try:
            tf.config.set_logical_device_configuration(
                cpu, [tf.config.LogicalDeviceConfiguration()] * count
            )
        except RuntimeError:
            raise UserError(
                f"TensorFlow has started, so the CPU cannot be split into {count} replicas; "
                "train in a new process"
            ) from None
    return tf.config.list_logical_devices("CPU")[:count]
