"""The allocator settings that keep a long-running process at the size of what it holds."""

import ctypes
import platform
import time

from workers.runtime.supervisor import StopToken

# The options of `mallopt`, from malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8

IDLE = 0.25  # A process is idle once it has hardly worked for so many seconds.
SPELL_OF_WORK = 0.3  # seconds of the processor

_IS_GLIBC = platform.libc_ver()[0] == "glibc"


def share_one_heap() -> None:
    """Makes all threads allocate from one heap.

    Glibc gives each thread a heap and keeps what it frees there, so a process grows to the sum of their peaks.

    Large arrays stay out of the heap: NumPy asks for huge pages for them, which would outlast them there.
    """
    if _IS_GLIBC:
        libc = ctypes.CDLL(None)
        libc.mallopt(M_ARENA_MAX, 1)
        libc.mallopt(M_MMAP_THRESHOLD, 4 * 2**20)
        libc.mallopt(M_TRIM_THRESHOLD, 16 * 2**20)


def shrink() -> None:
    """Returns the heap's free pages to the system. By itself, glibc returns only those at the heap's end."""
    if _IS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def shrink_when_idle(stop: StopToken) -> None:
    """The loop that does so after each spell of work."""
    shrunk = before = 0.0
    while stop.running():
        stop.wait(IDLE)
        now = time.process_time()
        if now - before < IDLE / 4 and now - shrunk > SPELL_OF_WORK:
            shrink()
            shrunk = now
        before = now
