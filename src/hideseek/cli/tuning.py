"""Settings of the whole process that make training faster. They take effect only before NumPy and torch load."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h
MEGABYTE = 2**20


def tune_process() -> None:
    # We start our own threads; NumPy's would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # torch keeps code for each shape of matrix product, and ours change every update: 1,024 of them take 1 GB.
    for cache in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "256")
    # glibc hands each large tensor's pages back when it is freed, and the next tensor faults them in again.
    if platform.libc_ver()[0] == "glibc":
        for option, megabytes in ((M_TRIM_THRESHOLD, 1024), (M_TOP_PAD, 64), (M_MMAP_THRESHOLD, 32)):
            ctypes.CDLL(None).mallopt(option, megabytes * MEGABYTE)
