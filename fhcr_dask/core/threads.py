"""One BLAS thread wherever models are fitted or used.

The thread count changes the bits, the host's cores are not the container's, and the separate thread pools of
NumPy and SciPy slow each other down severalfold.
"""

import importlib
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[object]:
    """Takes effect at once, and lasts until the end of its `with`, if any."""
    return _pools().limit(limits=1)


@cache
def _pools() -> ThreadpoolController:
    importlib.import_module("scipy.linalg")  # its BLAS must be loaded to be found
    return ThreadpoolController()
