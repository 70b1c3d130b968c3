"""A plug-in that does as a test tells it, where the two share no folder."""

import os
import time
from urllib.request import urlopen

import numpy as np

from fhcr_dask import Method


class Ordered(Method):
    """The mean of the known regions, once the server at $ORDERS says "go"."""

    def predict(self, training, evidence):
        while "ORDERS" in os.environ and (order := _ask()) != "go":
            if order == "eat":
                _eat()
            time.sleep(0.2)
        return np.tile(evidence.values.mean(0), (evidence.n_regions, 1))


def _eat():
    """Dask would stop a worker just short of the limit. Only the kernel counts the ballast."""
    with os.fdopen(os.memfd_create("ballast"), "wb") as ballast:
        ballast.write(bytes(2**28))
        np.ones(2**28)  # 2 GiB


def _ask():
    with urlopen(f"{os.environ['ORDERS']}/{os.environ['HOSTNAME']}") as reply:
        return reply.read().decode()
