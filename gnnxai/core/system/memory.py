"""Handing freed memory back to the system."""

import ctypes
import platform


def release() -> None:
    """glibc keeps what many small tensors have freed, and cannot use it for a large one."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
