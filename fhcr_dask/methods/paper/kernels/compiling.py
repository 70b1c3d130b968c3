"""Compiling kernels, and keeping them for the next run."""

import warnings
import zlib
from pathlib import Path
from typing import Any

from numba import njit

# Numba's cache watches a kernel's own file, but not the intrinsics that it uses. So its name carries those.
_INTRINSICS = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("lanes.py", "lane_math.py"))


def kernel(function: Any) -> Any:
    function.__qualname__ += f"_{zlib.crc32(_INTRINSICS):08x}"
    compiled = njit(nogil=True, error_model="numpy")(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # neither the package nor the home folder can be written
        warnings.warn("Kernels are compiled in every run. Set NUMBA_CACHE_DIR to a folder.", stacklevel=1)
    return compiled
