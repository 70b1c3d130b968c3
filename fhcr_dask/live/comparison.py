"""What sets an election in context: its turnout, and how the parties did last time."""

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.count import State
from fhcr_dask.core.totals import INTERVAL
from fhcr_dask.live.vote import VoteForecast


def turnout(vote: VoteForecast) -> Arrays:
    """In valid votes and, where the electorate is known, in percent of it."""
    totals = vote.totals
    expected = totals.at("nation").weight[0, 0]
    low, high = np.quantile(totals.draws("nation").weight[:, 0, 0], INTERVAL)
    votes = {"votes_counted": totals.ledger.counted.sum(), "votes_expected": expected}
    rates = {"turnout": expected, "turnout_low": min(low, expected), "turnout_high": max(high, expected)}
    electorate = _electorate(vote)
    return {name: np.array([round(number)]) for name, number in votes.items()} | {
        name: np.round([100 * number / electorate], 4) for name, number in rates.items()
    }


def _electorate(vote: VoteForecast) -> float:
    """As the returns give it and otherwise the last vote; NaN if those leave many regions out."""
    totals, eligible = vote.totals, vote.screened.places.eligible.copy()
    panel = totals.training.panel
    if panel.eligible is not None and panel.n_votes:
        regions = eligible[: panel.n_regions]
        np.copyto(regions, panel.eligible[:, -1], where=np.isnan(regions))
    is_known = (eligible > 0) & (totals.count.state != State.ABSENT)
    votes = (totals.ledger.counted + totals.ledger.out)[:, 0]
    covered = votes[is_known].sum() / votes.sum()
    return eligible[is_known].sum() / covered if covered > 0.95 else np.nan


def earlier_result(vote: VoteForecast) -> dict[str, Array]:
    """Each party's national share in the election most like this one, with its predecessors'."""
    assert vote.screened.places.previous is not None
    shares, valid = vote.screened.places.previous
    national = 100 * valid @ np.nan_to_num(shares) / max(valid.sum(), 1)
    return {"previous": np.where(np.isnan(shares).all(0), np.nan, national.round(10))}
