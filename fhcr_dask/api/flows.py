"""The voter flows that `Transfers` fits."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fhcr_dask.core.count import Count, reveal
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.grid.expand import Grid, read_grid
from fhcr_dask.live.forecaster import Forecaster
from fhcr_dask.methods.elections.transfers import Transfers

if TYPE_CHECKING:
    from fhcr_dask.live.forecaster import ReturnsSource


def voter_flows(
    grid: str | Path | Grid,
    returns: ReturnsSource | None = None,
    *,
    vote: str | None = None,
    storage: str | Path | None = None,
) -> pd.DataFrame:
    """The percent of each earlier party's voters (rows) that goes to each party (columns).

    They are fitted to the complete regions of `returns` or, without any, to a vote of the data: by default
    the last. `attrs` has the `data`, the `earlier` vote, the `vote`, and the number of `regions` fitted to.
    """
    forecaster = Forecaster.from_grid(
        grid if isinstance(grid, Grid) else read_grid(grid), "Transfers", storage=storage
    )
    if returns is None:
        vote, training, count = _past_vote(forecaster.panel, vote)
    else:
        totals = {each.vote: each.totals for each in forecaster.update(returns).votes}
        vote = _chosen(vote, list(totals), "the returns")
        training, count = totals[vote].training, totals[vote].count
    evidence, method = count.evidence, forecaster.method
    if not len(evidence.known):
        raise InputError(f'No region is complete in "{vote}", so there are no flows to fit yet.')
    assert isinstance(method, Transfers)
    earlier, [(flows, _)] = method.flows(training, evidence)
    parties = earlier.parties if evidence.ballot is None else evidence.ballot.parties
    table = pd.DataFrame(100 * flows, pd.Index(earlier.parties, name="from"), pd.Index(parties, name="to"))
    table = table.iloc[
        np.argsort(-earlier.national, kind="stable"), np.argsort(-earlier.national @ flows, kind="stable")
    ]
    table.attrs = {
        "data": training.panel.label,
        "earlier": str(training.panel.votes[earlier.vote]),
        "vote": vote,
        "regions": len(evidence.known),
    }
    return table


def _chosen(vote: str | None, votes: list[str], where: str) -> str:
    if vote is not None and vote not in votes:
        raise InputError(f'There is no vote "{vote}" in {where}.{suggest(vote, votes)}')
    return vote or votes[-1]


def _past_vote(panel: Panel, vote: str | None) -> tuple[str, Training, Count]:
    votes = panel.votes.tolist()
    place = votes.index(_chosen(vote, votes, "the data")) if votes else 0
    earlier = place if panel.dates is None or not votes else panel.votes_before(panel.dates[place])
    if not earlier:
        raise InputError("Flows need an earlier vote to start from. Name a later vote, or give returns.")
    truth = panel.select(np.array([place]))
    return votes[place], Training(panel.select(slice(earlier))), reveal(truth, np.flatnonzero(truth.present))
