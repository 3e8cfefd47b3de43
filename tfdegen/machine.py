"""Process-wide settings that must be made before TensorFlow starts."""

import ctypes
import importlib
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
# Each stream of image batches holds a few hundred megabytes.
MOST_STREAMS = 8
_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
# TensorFlow reads this as 0. The spelling tells it from a user's own 0.
_OFF_BY_DEFAULT = "false"


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def prepare() -> None:
    # TensorFlow's start-up notices would bury progress bars and one-line errors.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault(_ONEDNN, _OFF_BY_DEFAULT)
    if platform.libc_ver()[0] == "glibc":
        # glibc gives large blocks back to the kernel, so that each step would fault its tensors'
        # pages in afresh. One arena that keeps them avoids that.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(_M_ARENA_MAX, 1)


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


def start_tensorflow_for_encoding() -> None:
    """With a stream of batches for each core, splitting each op as well only adds waiting."""
    if cores() <= MOST_STREAMS:
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    # On a CPU, VGG16 runs by Winograd's method, which has no convolution op to hang.
    start_tensorflow_with_onednn()
