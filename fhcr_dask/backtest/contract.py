"""The contract that every method keeps, as a check that anyone can run on their own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fhcr_dask.backtest.protocol import Backtest, Setting
from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.outcome import QUANTITY
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.sources.synthetic import synthetic_country

_REGIONS, _VOTES, _TEST_VOTES = 80, 44, 2
_N_KNOWN = (0, 1, 12, 70)
_OVERSHOOT = 1.0


def check_method(method: Method) -> None:
    """Raise AssertionError, naming the rule, if the method breaks one on small synthetic data.

    On plain, awkward and unbounded data, from no known region to nearly all: changing hidden values changes
    no prediction, the training votes and the evidence are left as they were, every value is finite, and
    shares need little clipping. It looks at what the method itself returns.
    """
    for name, make in _DATA.items():
        panel = make(_country())
        training = _training(panel)
        for n_known in _N_KNOWN:
            _check(method, panel, training, n_known, f"on {name} data at N_k = {n_known}")

    panel = _country()
    draw = np.random.default_rng(0).random(_REGIONS)
    values = panel.values.copy()
    values[np.argsort(draw)[12:], -_TEST_VOTES:] = 0.5 * draw[12:, None]
    changed = replace(panel, values=values, official=None)
    first, second = (_predict(method, _training(data), _evidence(data, 12)) for data in (panel, changed))
    _require(np.array_equal(first, second), "its predictions depend on hidden values or on chance")


def _check(method: Method, panel: Panel, training: Training, n_known: int, where: str) -> None:
    evidence, untouched = _evidence(panel, n_known), _evidence(panel, n_known)
    try:
        mean = _predict(method, training, evidence)
    except ValueError as error:
        _require("read-only" not in str(error), f"it changes its evidence or the training votes {where}")
        raise
    _require(np.array_equal(evidence.known, untouched.known), f"known regions change {where}")
    _require(np.array_equal(evidence.values, untouched.values), f"it changes its evidence {where}")
    shape = (panel.n_regions, _TEST_VOTES)
    _require(mean.shape == shape, f"it gives the shape {mean.shape}, not regions x votes {shape}, {where}")
    mean, truth = mean[untouched.unknown], panel.values[untouched.unknown, -_TEST_VOTES:]
    _require(np.isfinite(mean).all(), f"a prediction is not finite {where}")
    # A linear method overshoots a unanimous region a little, which the caller clips.
    excess = np.abs(mean - panel.outcome.clipped(mean))
    _require(excess.max() < _OVERSHOOT and np.median(excess) == 0, f"a share leaves [0, 1] {where}")
    if not panel.outcome.is_bounded and n_known > 1:
        miss = np.nanmedian(np.abs(mean - truth))
        _require(miss < 10 * np.nanstd(panel.values), f"it seems to assume shares {where}")


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise AssertionError(f"The method breaks the contract: {fault}.")


def _training(panel: Panel) -> Training:
    return Training(panel.select(slice(-_TEST_VOTES)))


def _evidence(panel: Panel, n_known: int) -> Evidence:
    draw = np.random.default_rng(0).random(_REGIONS)
    return next(Backtest(panel, Setting(_TEST_VOTES)).cases(_training(panel), draw, [n_known])).evidence


def _predict(method: Method, training: Training, evidence: Evidence) -> Array:
    result = method.predict(training, evidence)
    return np.asarray(result.mean if isinstance(result, Prediction) else result)


def _country() -> Panel:
    chain = np.arange(_REGIONS - 10)  # the last regions have no link of the user's own
    edges = Graph.from_edges(_REGIONS, chain, chain + 1, np.ones(len(chain)))
    return replace(synthetic_country(_REGIONS, _VOTES), edges=edges)


def _awkward(panel: Panel) -> Panel:
    """Gaps, a late region, one with no history, constant and unanimous ones, constant features, an island."""
    assert panel.coordinates is not None
    values, coordinates = panel.values.copy(), panel.coordinates.copy()
    history = values[:, :-_TEST_VOTES]
    history[np.random.default_rng(1).random(history.shape) < 0.15] = np.nan
    values[0, :30] = values[1, :-_TEST_VOTES] = values[2, 20:] = np.nan
    values[3], values[4], values[5] = 0.5, 0, 1
    coordinates[6] += 5000
    region_features, vote_features = panel.region_features.copy(), panel.vote_features.copy()
    region_features[:, 0], vote_features[:, 0] = 0.1, 0.1
    region_features[:, 1] = np.arange(_REGIONS) == 7
    return replace(
        panel,
        values=values,
        coordinates=coordinates,
        region_features=region_features,
        vote_features=vote_features,
    )


_DATA: dict[str, Callable[[Panel], Panel]] = {
    "plain": lambda panel: panel,
    "awkward": _awkward,
    "unbounded": lambda panel: replace(
        panel, values=3e3 * panel.values - 1e6, outcome=QUANTITY, official=None
    ),
}
