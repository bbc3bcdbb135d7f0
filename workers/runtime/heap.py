"""Keeps a long-running process at the size of what it holds."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def share_one_heap() -> None:
    """Glibc gives each thread a heap and keeps what it frees there, so a process grows to the sum of their peaks.

    Large arrays stay out of the heap: NumPy asks for huge pages for them, which would outlast them there.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, value in (M_ARENA_MAX, 1), (M_MMAP_THRESHOLD, 4 * 2**20), (M_TRIM_THRESHOLD, 16 * 2**20):
            ctypes.CDLL(None).mallopt(option, value)
