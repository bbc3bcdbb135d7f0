"""The allocator settings that keep a long-running process at the size of what it holds."""

import ctypes
import platform

# The options of `mallopt`, from malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Makes all threads allocate from one heap.

    Glibc gives each thread a heap and keeps what it frees there, so a process grows to the sum of their peaks.

    Large arrays stay out of the heap: NumPy asks for huge pages for them, which would outlast them there.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_ARENA_MAX, 1)
        libc.mallopt(M_MMAP_THRESHOLD, 4 * 2**20)
        libc.mallopt(M_TRIM_THRESHOLD, 16 * 2**20)
