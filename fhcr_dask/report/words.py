"""How metrics, numbers and users' names are written."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.significance.metrics import POINTS, described

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def unit_of(metric: str, in_points: bool) -> str:
    unit = described(metric).unit
    return "" if unit == POINTS and not in_points else unit


def title_of(metric: str, in_points: bool = False) -> str:
    """With its unit; that of an error only if the data are shares."""
    return ", in ".join(filter(None, [described(metric).title, unit_of(metric, in_points)]))


def metric_option(metric: str) -> str:
    return capital(described(metric).title)


def listed(names: Sequence[str], most: int = 3) -> str:
    names = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def stages(n_known: Iterable[int]) -> str:
    """Some N_k in a sentence."""
    steps = [f"{n:,}" for n in n_known]
    return (
        f"N_k = {listed(steps, 8)}" if len(steps) <= 8 else f"{len(steps)} N_k from {steps[0]} to {steps[-1]}"
    )


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def decimals(values: Array) -> int:
    """Two, or more for a quantity so small that two would show nothing."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    usual = np.quantile(sizes, 0.75) if len(sizes) else 1
    return 2 if usual >= 0.5 else 2 - int(np.floor(np.log10(usual)))


def one_line(text: object) -> str:
    """Without line breaks and control characters, which XML forbids and which would end a table's row."""
    return _UNPRINTABLE.sub(" ", str(text))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
