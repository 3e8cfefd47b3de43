"""Process-wide settings that must be made before TensorFlow starts."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def prepare() -> None:
    # TensorFlow's start-up notices would bury progress bars and one-line errors.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # With oneDNN, a convolution of a single large image can hang on two cores.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    if platform.libc_ver()[0] == "glibc":
        # glibc gives large blocks back to the kernel, so that each step would fault its tensors'
        # pages in afresh. One arena that keeps them avoids that.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(_M_ARENA_MAX, 1)
