"""Replaying held-out training votes, to see how much wider or narrower the intervals must be."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.method import Training
from fhcr_dask.core.orders import Counting
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.totals import Totals, summed
from fhcr_dask.methods.best.model import Model, Widening
from fhcr_dask.methods.best.spread import Spread, student_quantiles
from fhcr_dask.methods.shared.rehearsal import Rehearsal, in_orders

_ORDERS = ((0, 0), (1.5, 0), (3, 0), (1, 2))
_LEVEL = 0.9
_TRUST = 15  # votes at which the replay and the model's own spread count equally
# The settings were tuned on the replayed votes. That flatters totals, which give only one error a vote.
_OPTIMISM = np.array([[1], [1.03], [1.1]])
_DOUBT = np.array([[0], [0.25], [0.5]])  # is added to that for one replayed vote, and falls with their number


def calibrate(
    trials: Iterable[tuple[Model, Training, Panel]], counting: Counting, known: Array, limit: float
) -> Widening:
    """Each trial is a model without widening or offset, its training, and votes that it has not seen."""
    errors: dict[tuple[int, int], list[Array]] = defaultdict(list)
    votes = 0
    for model, training, later in trials:
        votes += later.n_votes
        for _, rung, day in in_orders(later, counting, known, _ORDERS):
            totals = Totals(training, day.count, model.predict(day.evidence, limit))
            with np.errstate(divide="ignore", invalid="ignore"):
                for kind, error in enumerate(_standard_errors(totals, day)):
                    errors[kind, rung].append(error)

    nominal = student_quantiles(np.array((1 + _LEVEL) / 2))
    logs = np.zeros((3, len(known)))
    for kind, rung in np.ndindex(logs.shape):
        rungs = (rung - 1, rung, rung + 1) if kind else (rung,)  # totals are too few for one rung's quantile
        sizes = np.abs(np.concatenate([[], *(part.ravel() for near in rungs for part in errors[kind, near])]))
        if len(sizes := sizes[np.isfinite(sizes)]):
            logs[kind, rung] = np.log(max(np.quantile(sizes, _LEVEL) / nominal, 0.1))
    # Few votes are reason enough to widen, but not to narrow.
    trusted = np.where(logs < 0, logs * votes**2 / (votes**2 + _TRUST**2), logs)
    return Widening(known, (_OPTIMISM + _DOUBT / max(votes, 1)) * np.exp(trusted))


def _standard_errors(totals: Totals, day: Rehearsal) -> Iterator[Array]:
    """Of regions, groups and the nation, in spreads. Not finite where the open votes cannot explain one."""
    spread = totals.prediction.uncertainty
    assert isinstance(spread, Spread)
    to_model = spread.scale.to_model
    yield (to_model(day.answers) - to_model(spread.mean[day.rows])) / spread.of_regions(day.rows)
    for level in ("groups", "nation"):
        total = totals.at(level)
        needed = total.open_mean + total.open_error(summed(day.truth, level).value[0])
        needed[needed != totals.outcome.clipped(needed)] = np.nan
        yield (to_model(needed) - to_model(total.open_mean)) / spread.of_sums(level, total.open_mean)
