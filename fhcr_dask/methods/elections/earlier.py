"""What earlier votes say about tonight's parties."""

from typing import NamedTuple

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.turnout import usual_turnout


def region_votes(training: Training) -> Array:
    """Each region's usual number of votes, above zero."""
    usual = training.once(usual_turnout)
    return np.maximum(usual, 1e-6 * usual.mean())


def group_means(panel: Panel, values: Array, weights: Array) -> Array:
    """For each region, the mean values of its group, or of all regions if its group has none."""
    given = np.where(np.isnan(values), 0, weights[:, None])
    amounts, group = given * np.nan_to_num(values), np.maximum(panel.group_of, 0)
    sums, totals = np.zeros((2, group.max() + 1, values.shape[1]))
    np.add.at(sums, group, amounts)
    np.add.at(totals, group, given)
    overall = sums.sum(0) / np.maximum(totals.sum(0), 1e-300)
    return np.where(totals > 0, sums / np.maximum(totals, 1e-300), overall)[group]


def filled_values(training: Training) -> Array:
    """The panel's values with no gap. A party that did not stand has zero; a region that took no part has its
    group's result."""
    panel = training.panel
    present = panel.present[:, panel.column_votes]
    values = np.where(present, np.nan_to_num(panel.values), np.nan)
    if present.all():
        return values
    return np.where(present, values, group_means(panel, values, training.once(region_votes)))


class Lineage(NamedTuple):
    """Which of the panel's columns tonight's parties continue."""

    continues: Array  # columns x parties: the part of the column's voters that the party starts with
    reference: int  # the earlier vote most like tonight's; -1 without one
    source: Array  # for each party, the vote that it starts from; -1 for a new party


def lineage(training: Training, parties: tuple[str, ...]) -> Lineage:
    """A party continues itself and its predecessors. Heirs of the same party share its voters equally."""
    panel = training.panel
    if not panel.n_votes:
        return Lineage(np.zeros((0, len(parties))), -1, np.full(len(parties), -1))
    assert panel.parties is not None
    continues = (panel.parties[:, None] == np.array(parties)).astype(float)
    for heir, predecessor in [] if panel.predecessors is None else panel.predecessors:
        if heir in parties:
            continues[panel.parties == predecessor, parties.index(heir)] = 1
    continues /= np.maximum(continues.sum(1, keepdims=True), 1)

    in_vote = panel.column_votes == np.arange(panel.n_votes)[:, None]
    stood = in_vote @ continues > 0
    # A presidential round between two elections of a chamber is a poor start for the second of those.
    is_alike = stood.sum(1) >= stood.sum(1).max() / 2
    reference = int(np.flatnonzero(is_alike)[-1])
    latest = np.where(stood.any(0), panel.n_votes - 1 - stood[::-1].argmax(0), -1)
    return Lineage(continues, reference, np.where(stood[reference], reference, latest))


def inheritance(training: Training, parties: tuple[str, ...], back: int = 0) -> Array:
    """`continues`, for the vote that each party starts from or one further `back`."""
    continues, _, source = training.once(lineage, parties)
    return continues * (training.panel.column_votes[:, None] == source - back)


def last_shares(training: Training, parties: tuple[str, ...]) -> Array:
    """Regions x parties: what each party and its predecessors last won; zero for a new party."""
    return training.once(filled_values) @ inheritance(training, parties)
