"""The contract that every method keeps, as a check that anyone can run on their own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fhcr_dask.backtest.protocol import Backtest, Setting
from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import Count, reveal
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.outcome import COMPOSITION, QUANTITY, SHARE
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import Level, Prediction
from fhcr_dask.core.totals import Totals
from fhcr_dask.sources.synthetic import synthetic_country
from fhcr_dask.sources.synthetic_election import synthetic_election

_REGIONS, _VOTES, _TEST_VOTES = 80, 44, 2
_N_KNOWN = (0, 1, 12, 70)
_OVERSHOOT, _ROUNDING = 1.0, 1e-4
_LEVELS: tuple[Level, ...] = ("nation", "groups", "regions")


def check_method(method: Method) -> None:
    """Raise AssertionError, naming the rule, if the method breaks one on small synthetic data.

    On plain, awkward and unbounded data, from no known region to nearly all: changing hidden values changes
    no prediction, the training votes and the evidence are left as they were, every value is finite, and
    shares need little clipping. In an election they sum to one, in every region and draw. It looks at what
    the method itself returns.
    """
    if SHARE.name in method.outcomes or QUANTITY.name in method.outcomes:
        _check_single_values(method)
    if COMPOSITION.name in method.outcomes:
        _check_elections(method)


def _check_single_values(method: Method) -> None:
    for name, make in _DATA.items():
        panel = make(_country())
        if panel.outcome.name not in method.outcomes:
            continue
        training = _training(panel)
        for n_known in _N_KNOWN:
            _check(method, panel, training, n_known, f"on {name} data at N_k = {n_known}")

    panel = _country()
    draw = np.random.default_rng(0).random(_REGIONS)
    values = panel.values.copy()
    values[np.argsort(draw)[12:], -_TEST_VOTES:] = 0.5 * draw[12:, None]
    changed = replace(panel, values=values, official=None)
    first, second = (_predict(method, _training(data), _evidence(data, 12)).mean for data in (panel, changed))
    _require(np.array_equal(first, second), "its predictions depend on hidden values or on chance")


def _check(method: Method, panel: Panel, training: Training, n_known: int, where: str) -> None:
    evidence, untouched = _evidence(panel, n_known), _evidence(panel, n_known)
    mean = _predict(method, training, evidence, where).mean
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


def _check_elections(method: Method) -> None:
    """After the shortest history that it takes and a longer one; one party is new, and one is regional."""
    fewest = max(method.fewest_votes, 1)
    panel = synthetic_election(_REGIONS, max(fewest, 3) + 1)
    truth, order = panel.select(slice(-1, None)), np.random.default_rng(0).permutation(_REGIONS)
    for history in {fewest, panel.n_votes - 1}:
        earlier = panel.select(slice(-1 - history, -1))
        training = Training(earlier)
        for n_known in _N_KNOWN:
            where = f"in an election after {history} earlier, at N_k = {n_known}"
            mean = _check_election(method, training, reveal(truth, order[:n_known]), where)
    again = _predict(method, Training(earlier), reveal(truth, order[:n_known]).evidence).mean
    _require(np.array_equal(mean, again), "its predictions of an election depend on chance")


def _check_election(method: Method, training: Training, count: Count, where: str) -> Array:
    evidence, shape = count.evidence, count.values.shape
    prediction = _predict(method, training, evidence, where)
    mean = prediction.mean
    _require(mean.shape == shape, f"it gives the shape {mean.shape}, not regions x parties {shape}, {where}")
    _require(np.isfinite(mean[evidence.unknown]).all(), f"a prediction is not finite {where}")
    _require(_sum_to_one(mean[evidence.unknown]), f"a region's shares do not sum to one {where}")
    if prediction.uncertainty is not None:
        totals = Totals(training, count, training.predict(method, evidence))
        for level in _LEVELS:
            total = totals.at(level)
            drawn = prediction.uncertainty.draws(level, total.open_mean).value
            is_open = total.places(count.is_open) > 0
            _require(_sum_to_one(drawn[:, is_open]), f"a draw's shares ({level}) do not sum to one {where}")
    return mean


def _sum_to_one(shares: Array) -> np.bool_:
    return (np.abs(shares.sum(-1) - 1) < _ROUNDING).all()


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise AssertionError(f"The method breaks the contract: {fault}.")


def _training(panel: Panel) -> Training:
    return Training(panel.select(slice(-_TEST_VOTES)))


def _evidence(panel: Panel, n_known: int) -> Evidence:
    draw = np.random.default_rng(0).random(_REGIONS)
    return next(Backtest(panel, Setting(_TEST_VOTES)).cases(_training(panel), draw, [n_known])).evidence


def _predict(method: Method, training: Training, evidence: Evidence, where: str = "") -> Prediction:
    try:
        result = method.predict(training, evidence)
    except ValueError as error:
        _require("read-only" not in str(error), f"it changes its evidence or the training votes {where}")
        raise
    return result if isinstance(result, Prediction) else Prediction(np.asarray(result))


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
