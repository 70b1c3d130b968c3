"""A vote's forecast as columns: for the nation, the groups, the regions and the flags."""

from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import State
from fhcr_dask.core.outcome import SHARE
from fhcr_dask.core.prediction import Level
from fhcr_dask.core.totals import INTERVAL
from fhcr_dask.decisions.majorities import HALF
from fhcr_dask.live.vote import VoteForecast
from fhcr_dask.tables.labels import natural

Columns = dict[str, Any]
_STATUS = np.array(["predicted", "partial", "counted", "absent"], object)  # by `State`


def _shown(vote: VoteForecast, values: Array) -> Array:
    outcome = vote.totals.outcome
    return np.round(outcome.factor * values, 10) if outcome.is_bounded else values


def _chance(vote: VoteForecast, chance: Array) -> Array:
    return chance if vote.totals.outcome == SHARE else np.full_like(chance, np.nan)


def _sums(vote: VoteForecast, level: Level) -> Columns:
    total, state = vote.totals.at(level), vote.count.state
    low, high = total.quantiles(INTERVAL)
    values = {"estimate": total.estimate, "low": low, "high": high, "tally": total.tally}
    if level == "nation" and vote.is_final and vote.question.official is not None:
        values = dict.fromkeys(values, np.full((1, 1), vote.question.official))
    return {name: _shown(vote, cells[:, 0]) for name, cells in values.items()} | {
        "counted": total.places(state == State.COMPLETE),
        "regions": total.places(state != State.ABSENT),
        "percent_counted": np.round(100 * (1 - total.part_out[:, 0]), 4),
        "final": total.places(vote.count.is_open) == 0,
    }


def national(vote: VoteForecast) -> Columns:
    decision, totals = vote.decision, vote.totals
    return {
        **_sums(vote, "nation"),
        "p_pass": _chance(vote, decision.chance(totals.draws)),
        **decision.details(totals.draws, totals.estimates),
        "rule": [decision.name],
        "rule_text": [decision.about],
        "title": [vote.question.title],
    }


def groups(vote: VoteForecast) -> Columns:
    labels, draws = vote.training.panel.group_names, vote.totals.draws("groups").value[:, :, 0]
    p_yes = np.where(np.isnan(draws[0]), np.nan, (draws > HALF).mean(0))
    columns = {"group": labels, "name": vote.places.group_names, **_sums(vote, "groups")}
    order = sorted(range(len(labels)), key=lambda row: natural(str(labels[row])))
    return {name: cells[order] for name, cells in (columns | {"p_yes": _chance(vote, p_yes)}).items()}


def regions(vote: VoteForecast) -> Columns:
    totals, places, flag = vote.totals, vote.places, vote.screening.flag
    low, high = totals.region_quantiles(INTERVAL, np.arange(len(flag)))
    values = {"estimate": totals.final_values(totals.open_mean), "low": low, "high": high}
    return {
        "region": places.region,
        "name": places.name,
        "group": np.append(vote.training.panel.group_names, "")[places.group],
        **{name: _shown(vote, cells[:, 0]) for name, cells in values.items()},
        "status": np.where(flag == "", _STATUS[vote.count.state], "flagged"),
        "flag": flag,
    }


def flags(vote: VoteForecast) -> Columns:
    places, screening = vote.places, vote.screening
    rows = np.flatnonzero(screening.flag != "")
    return {
        "region": places.region[rows],
        "name": places.name[rows],
        "flag": screening.flag[rows],
        "reported": _shown(vote, places.values[rows, 0]),
        "expected": _shown(vote, screening.expected[rows]),
        "valid": places.valid[rows],
        "expected_valid": screening.expected_valid[rows].round(),
        "eligible": places.eligible[rows],
        "in_totals": vote.count.has_votes[rows],
    }
