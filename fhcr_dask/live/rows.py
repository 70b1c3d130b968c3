"""A vote's forecast as columns: for the nation, the parties, the groups, the regions and the flags."""

from typing import Any

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import State
from fhcr_dask.core.outcome import SHARE
from fhcr_dask.core.panel import NO_GROUP
from fhcr_dask.core.prediction import Level
from fhcr_dask.core.totals import INTERVAL, members
from fhcr_dask.counting.flags import SWAPPED, TOO_FEW
from fhcr_dask.decisions.majorities import HALF
from fhcr_dask.decisions.winners import first_chances
from fhcr_dask.live.comparison import earlier_result, turnout
from fhcr_dask.live.vote import VoteForecast
from fhcr_dask.tables.labels import natural

Columns = dict[str, Any]
_STATUS = np.array(["predicted", "partial", "counted", "absent"], object)  # by `State`
_MOST_SHORT = 25  # returns with too few votes; more are a count in instalments, and not listed as flags


def _shown(vote: VoteForecast, values: Array) -> Array:
    outcome = vote.totals.outcome
    return np.round(outcome.factor * values, 10) if outcome.is_bounded else values


def _chance(vote: VoteForecast, chance: Array) -> Array:
    return chance if vote.totals.outcome == SHARE else np.full_like(chance, np.nan)


def _figures(vote: VoteForecast, level: Level) -> Columns:
    """Sums x columns."""
    totals = vote.totals
    if level == "regions":
        estimate = totals.final_values(totals.open_mean)
        low, high = totals.region_quantiles(INTERVAL, np.arange(len(estimate)))
        tally = np.where(totals.count.has_votes[:, None], totals.count.values, np.nan)
    else:
        total = totals.at(level)
        estimate, (low, high), tally = total.estimate, total.quantiles(INTERVAL), total.tally
    values = {
        "estimate": estimate,
        "low": np.minimum(low, estimate),
        "high": np.maximum(high, estimate),
        "tally": tally,
    }
    if level == "nation" and vote.is_final and vote.question.official is not None:
        values = dict.fromkeys(values, np.full((1, 1), vote.question.official))
    figures = {name: _shown(vote, cells) for name, cells in values.items()}
    return figures | {"p_first": first_chances(totals, level)} if vote.is_election else figures


def _progress(vote: VoteForecast, level: Level) -> Columns:
    count, total = vote.totals.count, vote.totals.at(level)
    may_change = count.is_open | vote.totals.ledger.out.any(1)
    for doubt in vote.totals.doubts:
        may_change |= doubt.change.any(1)
    return {
        "counted": total.places(count.state == State.COMPLETE),
        "regions": total.places(count.state != State.ABSENT),
        "percent_counted": np.round(100 * (1 - total.part_out[:, 0]), 4),
        "final": [vote.is_final] if level == "nation" else total.places(may_change) == 0,
    }


def _calls(vote: VoteForecast, level: Level) -> Columns:
    return {} if vote.calls is None else vote.calls.columns(level)


def _long(
    vote: VoteForecast, level: Level, labels: Columns, figures: Columns, more: Columns, order: Array
) -> Columns:
    """A row for each of the sums in `order` or, in an election, for each party that stands in it."""
    count = vote.totals.count
    if count.ballot is None:
        rows, column, party = order, np.zeros(len(order), int), {}
    else:
        standing = np.vstack([count.ballot.standing, ~(count.values[count.n_regions :] == 0)])
        if level != "regions":
            standing = members(level, count.group, len(labels.get("group", ()))) @ standing > 0
        place, column = np.nonzero(standing[order])
        rows, party = order[place], {"party": count.ballot.parties[column]}
    calls = {name: cells[rows] for name, cells in _calls(vote, level).items()}
    if party:  # a call stands in the row of its winner alone
        is_winner = calls["called"] == party["party"]
        calls |= {name: np.where(is_winner, calls[name], np.array(None)) for name in ("called", "called_at")}
    return {
        **{name: cells[rows] for name, cells in labels.items()},
        **party,
        **{name: cells[rows, column] for name, cells in figures.items()},
        **{name: np.asarray(cells)[rows] for name, cells in more.items()},
        **calls,
    }


def national(vote: VoteForecast) -> Columns:
    decision, totals, title = vote.decision, vote.totals, {"title": [vote.question.title]}
    if vote.is_election:
        size = (
            {}
            if vote.seats is None
            else {"seats_total": [vote.seats.size], "majority": [vote.seats.size // 2 + 1]}
        )
        return _progress(vote, "nation") | turnout(vote) | size | _calls(vote, "nation") | title
    return {
        **{name: cells[:, 0] for name, cells in _figures(vote, "nation").items()},
        **_progress(vote, "nation"),
        "p_pass": _chance(vote, decision.chance(totals.draws)),
        **decision.details(totals.draws, totals.estimates),
        **({} if vote.p_in_force is None else {"p_in_force": [vote.p_in_force]}),
        **_calls(vote, "nation"),
        "rule": [decision.name],
        "rule_text": [decision.about],
        **title,
    }


def parties(vote: VoteForecast) -> Columns:
    """The largest first."""
    if (ballot := vote.totals.count.ballot) is None:
        return {}
    figures = {name: cells[0] for name, cells in _figures(vote, "nation").items()}
    columns = {"party": ballot.parties} | figures | ({} if vote.seats is None else vote.seats.parties())
    order = np.argsort(-figures["estimate"], kind="stable")
    return {name: cells[order] for name, cells in (columns | earlier_result(vote)).items()}


def coalitions(vote: VoteForecast) -> Columns:
    return {} if vote.seats is None else vote.seats.coalitions()


def groups(vote: VoteForecast) -> Columns:
    labels, more = vote.totals.training.panel.group_names, _progress(vote, "groups")
    if not vote.is_election:
        draws = vote.totals.draws("groups").value[:, :, 0]
        more["p_yes"] = _chance(vote, np.where(np.isnan(draws[0]), np.nan, (draws > HALF).mean(0)))
    order = np.array(
        sorted(np.flatnonzero(labels != NO_GROUP).tolist(), key=lambda row: natural(str(labels[row]))), int
    )
    names = {"group": labels, "name": vote.screened.places.group_names}
    return _long(vote, "groups", names, _figures(vote, "groups"), more, order)


def regions(vote: VoteForecast) -> Columns:
    totals, places, flag = vote.totals, vote.screened.places, vote.screened.screening.flag
    state, ledger = totals.count.state, totals.ledger
    has_counts = totals.count.valid is not None or totals.training.panel.valid is not None
    votes = np.where(has_counts, [ledger.counted[:, 0], (ledger.counted + ledger.out)[:, 0]], np.nan).round()
    is_flagged = (flag != "") & ((flag != TOO_FEW) | (state != State.PARTIAL))
    labels = {"region": places.region, "name": places.name, "group": _group_labels(vote)[places.group]}
    more = {
        "votes_counted": votes[0],
        "votes_expected": votes[1],
        "status": np.where(is_flagged, "flagged", _STATUS[state]),
        "flag": flag,
    }
    return _long(vote, "regions", labels, _figures(vote, "regions"), more, np.arange(len(flag)))


def _group_labels(vote: VoteForecast) -> Array:
    """With an empty one last, for the index -1."""
    return np.append(vote.totals.training.panel.group_names, "").astype(object)


def flags(vote: VoteForecast) -> Columns:
    """A row for each flagged group, with no region, and then for each other flagged region."""
    places, found, count = vote.screened.places, vote.screened.screening, vote.totals.count
    swapped = np.array(found.swapped_groups, int)
    is_listed = (found.flag != "") & ~(np.isin(places.group, swapped) & (found.flag == SWAPPED))
    if (found.flag == TOO_FEW).sum() > _MOST_SHORT:
        is_listed &= found.flag != TOO_FEW
    rows = np.flatnonzero(is_listed)
    column = np.nan_to_num(places.values[rows] - found.if_swapped[rows]).argmax(1)  # the party that gained
    tally, unknown = vote.totals.at("groups").tally[swapped, 0], np.full(len(swapped), np.nan)
    is_named = count.ballot is not None and found.flag[rows] == SWAPPED
    return {
        "region": np.concatenate([np.full(len(swapped), ""), places.region[rows]]),
        "name": np.concatenate([places.group_names[swapped], places.name[rows]]),
        "group": _group_labels(vote)[np.concatenate([swapped, places.group[rows]])],
        **({} if count.ballot is None else {"party": np.where(is_named, count.ballot.parties[column], "")}),
        "flag": np.concatenate([np.full(len(swapped), SWAPPED), found.flag[rows]]),
        "reported": _shown(vote, np.r_[tally, places.values[rows, column]]),
        "expected": _shown(vote, np.r_[1 - tally, found.expected[rows, column]]),
        "valid": np.r_[unknown, places.valid[rows]],
        "expected_valid": np.r_[unknown, found.expected_valid[rows].round()],
        "eligible": np.r_[unknown, places.eligible[rows]],
        "in_totals": np.r_[np.ones(len(swapped), bool), count.has_votes[rows]],
    }


def draws(vote: VoteForecast, level: Level) -> Columns:
    values, ballot = vote.totals.draws(level).value, vote.totals.count.ballot
    draw, place, column = np.indices(values.shape).reshape(3, -1)
    return {
        "draw": draw,
        **({"group": _group_labels(vote)[place]} if level == "groups" else {}),
        **({} if ballot is None else {"party": ballot.parties[column]}),
        "value": _shown(vote, values.ravel()),
        **({"seats": vote.seats.draws.seats.ravel()} if vote.seats and level == "nation" else {}),
    }
