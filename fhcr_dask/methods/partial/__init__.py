"""Partly counted regions as evidence, in referendums and elections. See docs/partial-counts.md."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence, PartialCounts
from fhcr_dask.core.method import Training
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.core.turnout import expected_turnout, usual_turnout
from fhcr_dask.methods.partial.belief import Belief, Updatable
from fhcr_dask.methods.partial.course import Course
from fhcr_dask.methods.partial.lean import Column, Leans, Outstanding
from fhcr_dask.methods.partial.readings import read, votes_per_weight
from fhcr_dask.methods.partial.remainder import remainder
from fhcr_dask.methods.partial.spread import PartialSpread

_MANY_CELLS, _NEGLIGIBLE = 25_000, 0.03  # regions x columns; of the votes in the complete regions


def with_unsure_as_partial(evidence: Evidence) -> Evidence:
    """Where a source does not say which regions are done, only the fullest are taken to be."""
    if not len(evidence.unsure) or evidence.valid is None:
        return evidence
    is_unsure, partial = np.isin(evidence.known, evidence.unsure), evidence.partial
    rows = evidence.known[is_unsure]
    more = PartialCounts(
        rows, evidence.values[is_unsure], evidence.valid[is_unsure], np.full(len(rows), np.nan)
    )
    return replace(
        evidence,
        known=evidence.known[~is_unsure],
        values=evidence.values[~is_unsure],
        valid=evidence.valid[~is_unsure],
        eligible=None if evidence.eligible is None else evidence.eligible[~is_unsure],
        partial=more if partial is None else partial.joined(more),
        provisional=np.setdiff1d(evidence.provisional, rows),
    )


def with_partial_counts(training: Training, evidence: Evidence, prediction: Prediction) -> Prediction:
    """Update a prediction that was made from the complete regions alone."""
    panel = training.panel
    if not panel.outcome.is_bounded or not _is_worth_reading(training, evidence):
        return prediction
    assert isinstance(prediction.uncertainty, Updatable)
    belief = prediction.uncertainty.belief()
    expected = expected_turnout(evidence, training) if prediction.weights is None else prediction.weights
    scale = votes_per_weight(panel, evidence, expected)
    remainders, courses, late_spreads = [], [], []
    for vote, of_vote in enumerate(np.broadcast_to(scale * expected, (panel.n_regions, evidence.n_votes)).T):
        readings = read(panel, evidence, vote, of_vote)
        remainders.append(remainder(readings, of_vote))
        late_spreads.append(remainders[-1].log_spread * readings.is_provisional)
        courses.append(Course(readings, remainders[-1].out, evidence.earlier, vote))

    columns = list(_columns(evidence, courses, prediction.mean, belief))
    mean = np.column_stack([column.mean for column in columns])
    out = np.column_stack([each.out for each in remainders])
    correlation = np.eye(len(columns))
    if evidence.ballot is not None:
        remainders *= len(columns)
        shares = np.average(mean, 0, out[:, 0] + 1e-9)
        correlation = _rivalry(shares) if belief.correlation is None else belief.correlation
    unit = scale if evidence.valid is None else 1  # that of the ledger
    return Prediction(
        mean,
        weights=np.column_stack([course.final for course in courses]) / unit,
        offset=prediction.offset,
        uncertainty=PartialSpread(
            columns, remainders, np.maximum(panel.group_of, 0), correlation, belief.national
        ),
        out=out / unit,
        out_spread=np.column_stack(late_spreads),
    )


def _is_worth_reading(training: Training, evidence: Evidence) -> bool:
    """Among thousands of precincts a few always look short, which is no reason to double an update's time."""
    partial = evidence.partial
    if len(evidence.provisional) or partial is None:
        return bool(len(evidence.provisional))
    if (
        np.isfinite(partial.part).any()
        or len(evidence.unsure)
        or evidence.n_regions * evidence.n_columns < _MANY_CELLS
    ):
        return True
    usual = training.once(usual_turnout)
    return bool(usual[partial.rows].sum() >= _NEGLIGIBLE * usual[evidence.known].sum())


def _columns(
    evidence: Evidence, courses: list[Course], predicted: Array, belief: Belief
) -> Iterator[Outstanding]:
    ballot, partial, earlier = evidence.ballot, evidence.partial, evidence.earlier
    prior = predicted.copy()
    prior[evidence.known] = evidence.values
    counted = prior.copy()
    if partial is not None:
        counted[partial.rows] = np.where(np.isnan(partial.values), prior[partial.rows], partial.values)
    stands = np.ones(prior.shape, bool) if ballot is None else ballot.standing
    is_duel = ballot is not None and evidence.n_columns == 2 and np.array_equal(*stands.T)
    for j in range(evidence.n_columns):
        course = courses[j if ballot is None else 0]
        before = np.empty(0) if earlier is None else earlier.values[course.chosen, j]
        column = Column(
            counted[:, j], before, stands[:, j], prior[:, j], belief.loadings(j), belief.own[:, j]
        )
        yield (outstanding := Leans(course, column).outstanding())
        if is_duel:  # the second party mirrors the first
            yield replace(outstanding, mean=1 - outstanding.mean)
            return


def _rivalry(shares: Array) -> Array:
    """The correlation of a multinomial draw: what one party gains, the others lose in proportion."""
    odds = np.sqrt(shares / np.maximum(1 - shares, 1e-9))
    return np.eye(len(shares)) * (1 + odds**2) - np.outer(odds, odds)
