"""How metrics, numbers and users' names are written."""

import re

import numpy as np

from fhcr_dask.core.arrays import Array

_TITLES = {
    "rmse": "RMSE",
    "national_mae": "national mean absolute error",
    "national_error": "wrong national calls, in percent",
    "group_mae": "mean absolute error of groups",
    "coverage_90": "coverage of regions' 90% intervals, in percent",
    "national_coverage_90": "coverage of the national 90% interval, in percent",
    "width_90": "width of regions' 90% intervals",
    "national_width_90": "width of the national 90% interval",
    "crps": "CRPS",
    "national_crps": "national CRPS",
    "brier": "Brier score",
}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def title_of(metric: str, is_share: bool = False) -> str:
    """With `is_share`, also the unit."""
    title = _TITLES.get(metric, metric)
    return f"{title}, in points" if is_share and metric != "brier" and "percent" not in title else title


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
