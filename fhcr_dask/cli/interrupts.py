"""Ctrl-C must survive a finaliser, such as a Dask future's, in which Python drops any exception."""

import os
import signal
import sys
import threading
from typing import Any

_PAUSE = 0.05  # seconds, for the finaliser to end


def repeat_lost_interrupts() -> None:
    report = sys.unraisablehook

    def hook(lost: Any) -> None:
        if issubclass(lost.exc_type, KeyboardInterrupt):
            threading.Timer(_PAUSE, os.kill, (os.getpid(), signal.SIGINT)).start()
        else:
            report(lost)

    sys.unraisablehook = hook
