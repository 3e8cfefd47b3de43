"""Chooses the devices and machines that train."""

import contextlib
import functools
from collections.abc import Iterator

import tensorflow as tf

from tfdegen import workers
from tfdegen.errors import UserError


def create(num_replicas: int | None = None, alone: bool = False) -> tf.distribute.Strategy:
    """Mirrors over all GPUs or the first `num_replicas`; with none, over logical CPU devices.

    With `TF_CONFIG`, or under Slurm, it mirrors over all the workers' devices, unless this worker
    trains `alone`.
    """
    has_gpus = bool(tf.config.list_physical_devices("GPU"))
    if has_gpus:
        # A resumed run must equal an unbroken one. On a CPU our ops are deterministic anyway.
        tf.config.experimental.enable_op_determinism()
    if workers.current().count > 1 and not alone:
        if num_replicas:
            raise UserError("several workers use all their devices; leave out --num_replicas")
        return _over_workers()
    devices = (
        tf.config.list_logical_devices("GPU") if has_gpus else _logical_cpus(num_replicas or 1)
    )
    if num_replicas and num_replicas > len(devices):
        raise UserError(f"--num_replicas={num_replicas}, but there are {len(devices)} GPUs")
    return _mirrored(tuple(device.name for device in devices[:num_replicas]))


@contextlib.contextmanager
def reporting_lost_workers() -> Iterator[None]:
    try:
        yield
    except tf.errors.UnavailableError, tf.errors.AbortedError:
        raise UserError("a worker was lost; start all the workers again to resume") from None


@functools.cache
def _mirrored(devices: tuple[str, ...]) -> tf.distribute.Strategy:
    class Mirrored(tf.distribute.MirroredStrategy):
        # Every strategy counts its collective keys from here. TensorFlow's own tests keep two in
        # one process apart in this way, and it has no public one.
        _collective_key_base = 100_000 * _mirrored.cache_info().currsize

    return Mirrored(devices)


@functools.cache
def _over_workers() -> tf.distribute.Strategy:
    """A process can join its cluster only once."""
    resolvers = tf.distribute.cluster_resolver
    addresses, index = workers.addresses(), workers.current().index
    if workers.has_tf_config():
        resolver = resolvers.TFConfigClusterResolver()
    else:
        cluster = tf.train.ClusterSpec({"worker": addresses})
        gpus = {"GPU": len(tf.config.list_physical_devices("GPU"))}
        resolver = resolvers.SimpleClusterResolver(cluster, "", "worker", index, "", gpus, "grpc")
    try:
        return tf.distribute.MultiWorkerMirroredStrategy(resolver)
    except tf.errors.UnknownError as error:
        if "gRPC server" not in error.message:
            raise
        raise UserError(
            f"cannot listen at {addresses[index]}, whose port may be in use; choose another in "
            "TF_CONFIG, or run srun again"
        ) from None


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
