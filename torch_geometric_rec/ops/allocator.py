"""Keeps glibc from returning the memory that the next step will need."""

import ctypes
import os
import platform

# glibc hands freed memory back at once, so each training step pays a page fault
# for every 4 KB of its tensors: up to a third of its time.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_MAX_BLOCK, _MAX_KEPT = 2**25, 2**29
_MIN_BLOCK = 2**20

_is_set = False


def expect_blocks(num_bytes: int) -> None:
    """On the first large tensor, lets the process keep some freed memory,
    unless its allocator has been configured.
    """
    global _is_set
    if _is_set or not _MIN_BLOCK <= num_bytes < _MAX_BLOCK:
        return
    _is_set = True
    if platform.libc_ver()[0] != 'glibc' or any(
        name.startswith(('MALLOC_TRIM', 'MALLOC_MMAP', 'GLIBC_TUNABLES'))
        for name in os.environ
    ):
        return
    mallopt = ctypes.CDLL(None).mallopt
    # Either setting ends glibc's own adjustment of both.
    if mallopt(_MMAP_THRESHOLD, _MAX_BLOCK):
        mallopt(_TRIM_THRESHOLD, _MAX_KEPT)
