"""How many cores this process may really use."""

import math
import os
from contextlib import suppress
from pathlib import Path

MOST_THREADS = 8


def usable_cores(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that it may run on, or its container's quota if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:  # in version 2, and in version 1
        with suppress(OSError, ValueError):  # Without a quota, it reads "max" or -1.
            quota, period = map(int, " ".join((cgroups / name).read_text() for name in files).split())
            return min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def decoding_threads() -> int:
    """How many photos to work on at once. With two at least, one is decoded while the encoder has another."""
    return max(2, min(usable_cores(), MOST_THREADS))
