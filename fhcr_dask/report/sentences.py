"""The verdict in words: who wins, by how much, and whether that is real."""

from collections.abc import Iterator

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.report.findings import Standings
from fhcr_dask.report.words import capital, decimals, listed, stages, unit_of
from fhcr_dask.significance.metrics import PERCENT, described


def headline(standings: Standings) -> str:
    names, lead, metric = standings.layout.names, standings.lead, described(standings.metric).title
    if len(names) == 1:
        return f"{names[0]} is the only configuration that has a figure for {metric}."
    if not len(lead.rivals):
        return "There is no winner, because no two configurations share an N_k."
    if lead.gap[0] < 0:
        return f"There is no winner on {metric}: each is beaten by another at the N_k that they share."
    if lead.gap[0] == 0:
        return f"{names[0]} and {names[lead.rivals[0]]} are level on {metric}."
    unit = unit_of(standings.metric, standings.results.in_points).replace(PERCENT, "percentage points")
    amount = f"{lead.gap[0]:,.{_places(standings)}f} {unit}".strip()
    share = 100 * lead.gap[0] / _means(standings)[1]
    percent = f"{share:.0f}%" if share >= 1 else "under 1%"
    margin = f"on {metric}, {amount} ({percent}) better than {names[lead.rivals[0]]}"
    if np.isnan(lead.margin).any():
        return f"{names[0]} leads {margin}. One vote in one order cannot show whether that is real."
    if not lead.is_beaten.all():
        return f"{names[0]} leads {margin}, but its lead may be luck."
    tested = standings.results.tested(standings.league.design)
    if len(tested) == 1:
        return f"{names[0]} wins this one vote {margin}. That is not the luck of the order."
    if "date" in tested and tested["date"].notna().all() and tested["date"].nunique() == 1:
        return f"{names[0]} wins this one voting day {margin}. Other days may differ."
    return f"{names[0]} wins {margin}, and its lead is real."


def reasons(standings: Standings) -> Iterator[str]:
    layout, lead, places = standings.layout, standings.lead, _places(standings)
    names = np.array(layout.names, object)
    if not len(lead.rivals):
        value = layout["value"][0, layout.n_known == standings.middle_n_known][0]
        yield f"{capital(standings.at(standings.middle_n_known))}, {names[0]} scores {value:,.{places}f}."
        return
    own, other = _means(standings)
    steps = stages(layout.n_known[_shared(standings)])
    yield f"On average over {steps}, the two score {own:,.{places}f} and {other:,.{places}f}."
    if (votes := standings.league.design.votes) > 1:
        yield f"The leader is ahead in {lead.votes_won:,} of the {votes:,} votes."
    if not np.isnan(lead.margin).any():
        low, high = lead.gap[0] - lead.margin[0], lead.gap[0] + lead.margin[0]
        yield f"The 95% interval of their difference is {low:,.{places}f} to {high:,.{places}f}."
        if close := names[lead.rivals[~lead.is_beaten]].tolist():
            yield f"{names[0]} cannot be told from {listed(close)}."
        if len(lead.rivals) > 1 and (beaten := int(lead.is_beaten.sum())):
            some = "all" if lead.is_beaten.all() else f"{beaten:,} of"
            yield f"It is clearly ahead of {some} its {len(lead.rivals):,} rivals."
    best, is_behind = layout["is_baseline"] == 1, layout["tied"][0] == 0
    for line in np.flatnonzero((best & is_behind).any(1))[:3]:
        steps = stages(layout.n_known[best[line] & is_behind])
        yield f"But at {steps}, {names[line]} is clearly better."
    if unmet := np.delete(names, [0, *lead.rivals]).tolist():
        yield f"It shares no N_k with {listed(unmet)}, and so is not compared there."


def _shared(standings: Standings) -> Array:
    """The N_k that the leader and the runner-up both have."""
    values = standings.layout["value"]
    return np.isfinite(values[0] + values[standings.lead.rivals[0]])


def _means(standings: Standings) -> list[float]:
    return standings.layout["value"][[0, standings.lead.rivals[0]]][:, _shared(standings)].mean(1).tolist()


def _places(standings: Standings) -> int:
    """Enough that a lead does not read as zero."""
    usual, gaps = decimals(standings.layout["value"]), standings.lead.gap[:1]
    return max([usual, *(min(-int(np.floor(np.log10(gap))), usual + 3) for gap in gaps[gaps > 0])])
