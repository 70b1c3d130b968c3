"""Who stands where tonight, from the rows of the returns and, where those are silent, from the past."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.evidence import Ballot
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.turnout import sizes
from fhcr_dask.tables.ballots import standing


class Previous(NamedTuple):
    """The election that tonight's is most like."""

    shares: Array  # regions x tonight's parties, with their predecessors; NaN for a new party or region
    valid: Array  # for each region; zero where it had no result


def _most_alike(panel: Panel, parties: list[str]) -> tuple[pd.DataFrame, Array]:
    """Regions x parties, and the valid votes, in the latest election most like one with these parties.

    A party's predecessors are summed under its name. It is NaN where none of them stood.
    """
    if panel.parties is None or not panel.n_votes:
        return pd.DataFrame(index=range(panel.n_regions)), np.zeros(panel.n_regions)
    pairs = [] if panel.predecessors is None else panel.predecessors.tolist()
    heirs = {old: new for new, old in pairs if old not in parties and (new in parties or not parties)}
    names = np.array([heirs.get(party, party) for party in panel.parties.tolist()])
    overlap = np.bincount(panel.column_votes, np.isin(names, parties), panel.n_votes)
    vote = np.flatnonzero(overlap >= 0.6 * overlap.max())[-1]
    columns = panel.column_votes == vote
    shares = pd.DataFrame(panel.values[:, columns].T).groupby(names[columns]).sum(min_count=1).T
    return shares, np.nan_to_num(sizes(panel) if panel.valid is None else panel.valid[:, vote])


def stood_by_group(training: Training) -> bool:
    """Whether parties have stood in whole groups, as they do in data that were read with that setting."""
    panel = training.panel
    stood = ~np.isnan(panel.values)
    left_out = standing(stood, panel.group_of, "group") & ~stood & panel.present[:, panel.column_votes]
    return bool(left_out.sum() <= 0.01 * stood.sum())


def ballot_of(panel: Panel, listed: pd.DataFrame, by_group: bool) -> tuple[Ballot, Previous, Array]:
    """The ballot, its parties' earlier shares, and where it only guesses that a party stands.

    `listed` is regions x parties: whether there is a row. With `by_group`, a party stands in every group in
    which it has one.
    """
    before, valid = _most_alike(panel, listed.columns.tolist())
    has_row = listed.to_numpy(bool)
    is_told = has_row.any(1)
    # A party whose whole area is still silent has not vanished, unless all of tonight's parties are new.
    unheard = before.columns[~before[is_told].notna().any()].difference(listed.columns)
    continues = listed.columns.empty or listed.columns.isin(before.columns).any()
    parties = listed.columns.append(unheard) if continues else listed.columns
    if parties.empty:
        raise InputError(
            "Neither the returns nor the data name a party. Give each party a row with no count."
        )
    before = before.reindex(columns=parties)
    has_row = listed.reindex(columns=parties, fill_value=False).to_numpy(bool)
    stood = before.notna().to_numpy()

    in_group = standing(has_row, panel.group_of, "group")
    if by_group:
        has_row, is_told = in_group, in_group.any(1)
    # Where the returns are silent, a party stands as before; or everywhere, if it is on most new ground.
    new_ground = is_told[:, None] & ~stood
    has_spread = 2 * (has_row & new_ground).sum(0) >= np.maximum(new_ground.sum(0), 1)
    presumed = stood | has_spread | (in_group & ~stood.any(0))
    presumed[~presumed.any(1)] = True
    stands = np.where(is_told[:, None], has_row, presumed)
    is_guessed = stands & ~stood & ~is_told[:, None] & stood.any(1, keepdims=True) & (not by_group)
    was_there = before.notna().to_numpy().any(1, keepdims=True) & stood.any(0)
    previous = np.where(was_there, before.fillna(0).to_numpy(float), np.nan)
    return Ballot(parties.to_numpy(str), stands), Previous(previous, valid), is_guessed
