"""A plug-in that lets a test stop the world at a known point of a run, and two that break."""

import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fhcr_dask import Method


@dataclass(frozen=True)
class Paced(Method):
    """The mean of the known regions. While the folder $GATE exists, a process stops at its third call."""

    shift: float = 0.0

    def predict(self, training, evidence):
        gate = Path(os.environ.get("GATE", "no gate"))
        if gate.is_dir():
            calls = gate / f"calls-{os.getpid()}"
            with calls.open("a") as file:
                file.write(".")
            if calls.stat().st_size >= 3:
                (gate / f"waiting-{os.getpid()}").touch()
                while gate.is_dir():
                    time.sleep(0.02)
        return np.tile(evidence.values.mean(0) + self.shift, (evidence.n_regions, 1))


@dataclass(frozen=True)
class Broken(Method):
    """Fails once more than one region is known. It shares its tasks with the bootstrap's other users."""

    bootstrap: Method
    how: str = "raise"

    def fit(self, training):
        if self.how == "crash-in-fit":
            os.kill(os.getpid(), signal.SIGKILL)
        return {"nothing": np.zeros(1)}

    def predict(self, training, evidence):
        mean = training.shared(self.bootstrap, evidence).mean.copy()
        if len(evidence.known) > 1:
            if self.how == "raise":
                raise ZeroDivisionError("no regions left")
            if self.how == "exit":
                sys.exit(0)
            if self.how == "interrupt":
                raise KeyboardInterrupt
            if self.how == "nan":
                return mean * np.nan
            os.kill(os.getpid(), signal.SIGKILL)
        return mean
