"""Process-wide settings that must be made before TensorFlow starts."""

import contextlib
import ctypes
import functools
import gc
import importlib
import mmap
import os
import platform
import subprocess
import sys
from types import ModuleType

import wrapt

from tfdegen import workers
from tfdegen.errors import UserError

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_MADV_HUGEPAGE = 14
_KEPT_BYTES = 2**30
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# Each stream of image batches holds a few hundred megabytes.
MOST_STREAMS = 8
_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
# TensorFlow reads this as 0. The spelling tells it from a user's own 0.
_OFF_BY_DEFAULT = "false"
_TF32, _VISIBLE_GPUS = "NVIDIA_TF32_OVERRIDE", "CUDA_VISIBLE_DEVICES"
_SLURM_BINDINGS = ("SLURM_GPU_BIND", "SLURM_TRES_BIND", "SLURM_TRES_PER_TASK")


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def prepare() -> None:
    """Every command starts with this. A program that uses GPUs should call it first, too."""
    # TensorFlow's start-up notices would bury progress bars and one-line errors.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault(_ONEDNN, _OFF_BY_DEFAULT)
    # TensorFlow would take all of a GPU's memory, though other workers or PyTorch may share it.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    # TF32 keeps 10 bits of a float32's 23. This reaches NVIDIA's libraries under any framework.
    os.environ.setdefault(_TF32, "0")
    # TensorFlow's import makes a million objects that last, and collections would scan them often.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    wrapt.register_post_import_hook(_configure, "tensorflow")
    # A command that shares its work reports a faulty description of the cluster.
    with contextlib.suppress(UserError):
        _take_own_gpus()
    if platform.libc_ver()[0] == "glibc":
        # glibc gives large blocks back to the kernel, so that each step would fault its tensors'
        # pages in afresh. One arena that keeps them avoids that.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
        libc.mallopt(_M_ARENA_MAX, 1)
        _use_huge_pages(libc)


def _use_huge_pages(libc: ctypes.CDLL) -> None:
    """Marks the heap's next gigabyte, which takes no memory until it is used."""
    size = _KEPT_BYTES - 2**24
    libc.malloc.restype = ctypes.c_void_p
    if start := libc.malloc(ctypes.c_size_t(size)):
        page = ctypes.c_void_p(start - start % mmap.PAGESIZE)
        libc.madvise(page, ctypes.c_size_t(size), _MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(start))


def _configure(tensorflow: ModuleType) -> None:
    # Or collecting its modules would add a second to the end of every command.
    gc.freeze()
    # For the kernels that TensorFlow compiles itself.
    tensorflow.config.experimental.enable_tensor_float_32_execution(os.environ[_TF32] != "0")
    # It would announce each strategy's devices, and take several networks for one that retraces.
    tensorflow.get_logger().setLevel("ERROR")


def _take_own_gpus() -> None:
    """Divides a host's GPUs evenly among its workers, unless they have been divided already."""
    worker, visible = workers.on_this_host(), os.environ.get(_VISIBLE_GPUS)
    if worker.count == 1:
        return
    if workers.has_tf_config():
        # Each worker is started by hand, with its own variables.
        is_divided = visible is not None
    else:
        binding = " ".join(os.environ.get(name, "") for name in _SLURM_BINDINGS)
        is_divided = "none" not in binding and bool(
            "gpu" in binding or {"SLURM_GPUS_PER_TASK", "SLURM_GPU_BIND"} & set(os.environ)
        )
    if is_divided:
        return
    if gpus := _all_gpus() if visible is None else list(filter(None, visible.split(","))):
        each = max(len(gpus) // worker.count, 1)
        first = worker.index * each % len(gpus)
        os.environ[_VISIBLE_GPUS] = ",".join(gpus[first : first + each])


def _all_gpus() -> list[str]:
    try:
        command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.check_output(command, text=True, timeout=60).split()
    except OSError, subprocess.SubprocessError:
        return []


def start_tensorflow_with_onednn() -> None:
    """oneDNN's gradients and narrow matrix products are much faster on x86.

    It is otherwise off: it can hang on a convolution of one large image, and it prints a notice
    that no log level hides.
    """
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    if not is_x86 or os.environ.get(_ONEDNN) != _OFF_BY_DEFAULT or "tensorflow" in sys.modules:
        return
    os.environ[_ONEDNN] = "1"
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        importlib.import_module("keras")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)


def expect_streams() -> None:
    """With a stream of batches for each core, splitting each op as well only adds waiting."""
    if cores() <= MOST_STREAMS:
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


def start_tensorflow_for_encoding() -> None:
    """For batches of photographs."""
    expect_streams()
    # On a CPU, VGG16 runs by Winograd's method, which has no convolution op to hang.
    start_tensorflow_with_onednn()
