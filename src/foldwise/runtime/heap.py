"""Gives freed memory back to the system."""

import ctypes
import sys


def trim_heap() -> None:
    """glibc keeps much of what threads have freed, and does not use it for large arrays."""
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
