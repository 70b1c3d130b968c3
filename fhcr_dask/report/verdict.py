"""The report's first section: who leads, and by how much."""

from collections.abc import Iterator

import numpy as np

from fhcr_dask.report import charts
from fhcr_dask.report.blocks import lines_table
from fhcr_dask.report.exhibits import Figure, FigureTable, Group, Section, TableCell
from fhcr_dask.report.findings import Standings
from fhcr_dask.report.words import capital, decimals, title_of
from fhcr_dask.significance.results import counted


def verdict(found: list[Standings]) -> Section:
    if not found:
        return Section("Verdict", "", headline="No configuration has figures.")
    groups = []
    for place, standings in enumerate(found, 1):
        suffix = f"-{place}" if place > 1 else ""
        exhibits = [*_figures(standings, suffix), _by_n_known(standings, suffix)]
        if len(standings.layout.heads) > 1:
            exhibits.append(_differences(standings, suffix))
        groups.append(Group(exhibits, _tab(standings, found)))
    about = f"{_sentence(found[0])} {capital(str(found[0].contest.design))}."
    return Section("Verdict", about, groups, _headline(found[0]))


def _tab(standings: Standings, found: list[Standings]) -> str:
    """The design, less what all designs share."""
    designs = [str(each.contest.design).split(", ") for each in found]
    own = str(standings.contest.design).split(", ")
    return ", ".join(part for part in own if not all(part in design for design in designs))


def _headline(standings: Standings) -> str:
    layout, metric = standings.layout, title_of(standings.metric).removesuffix(", in percent")
    if len(layout.heads) == 1:
        return f"{layout.names[0]} is the only configuration."
    if rivals := _rivals(standings):
        return f"{layout.names[0]} leads on {metric}, but {counted(rivals, 'other')} may be as good."
    return f"{layout.names[0]} leads on {metric}."


def _rivals(standings: Standings) -> int:
    """Those that are never shown to be behind the best."""
    return int((standings.layout["tied"][1:] != 0).all(1).sum())


def _sentence(standings: Standings) -> str:
    layout, n_known = standings.layout, standings.middle_n_known
    values, tied = layout["value"], layout["tied"][0]
    value = f"{values[0, layout.n_known == n_known][0]:.{decimals(values)}f}"
    at_middle = f"With {counted(n_known, 'region')} known, it scores {value}."
    if len(layout.heads) == 1:
        return at_middle
    behind = ", ".join(map(str, layout.n_known[tied == 0]))
    return (
        f"Of {len(layout.heads):,} configurations, it is nearest to the best on average over N_k. "
        + (
            f"Another is clearly better at N_k = {behind}. "
            if behind
            else "None is clearly better at any N_k. "
        )
        + at_middle
    )


def _figures(standings: Standings, suffix: str) -> Iterator[Figure | FigureTable]:
    layout = standings.layout
    title = capital(title_of(standings.metric, standings.results.manifest["data"]["outcome"] != "quantity"))
    lines = layout.drawn("value", np.arange(len(layout.heads)))
    points = layout.curves(lines, "value", "value_low", "value_high")
    note = f"Bands are 95% intervals. {standings.results.resampled(standings.contest.design)}"
    yield Figure(f"leaders{suffix}", "Error of the leading methods", charts.curves(points, title), note)
    if len(lines) > 1:
        near = lines[:-1] if len(lines) > 2 and layout.heads["method"].iloc[lines[-1]] == "BIAS" else lines
        yield Figure(
            f"gaps{suffix}",
            "Their distance from the best at each N_k",
            charts.curves(layout.curves(near, "difference", "low", "high"), "Paired difference", 0),
            "Where a band reaches zero, the method cannot be told from the best. Bands are corrected for all "
            "comparisons.",
        )


def _by_n_known(standings: Standings, suffix: str) -> FigureTable:
    layout = standings.layout
    values, low, high, tied = (layout[name] for name in ("value", "value_low", "value_high", "tied"))
    places, rows = decimals(values), []
    for column, line in enumerate((layout["is_baseline"] == 1).argmax(0)):
        at, others = (line, column), np.isfinite(values[:, column]).sum() - 1
        texts = [
            f"{layout.n_known[column]:,}",
            layout.names[line],
            f"{values[at]:.{places}f}",
            f"{low[at]:.{places}f} to {high[at]:.{places}f}" if np.isfinite(low[at]) else "-",
            f"{(tied[:, column] == 1).sum() - 1:,} of {others:,}",
        ]
        rows.append([TableCell(text) for text in texts])
    metric = capital(title_of(standings.metric))
    header = ["N_k", "Best", metric, "95% interval", "Tied with it"]
    best = layout.rows[layout.rows["is_baseline"]].sort_values("n_known").loc[:, :"value_high"]
    best["others_tied"] = (tied == 1).sum(0) - 1
    note = "Tied: the other configurations that cannot be told from the best."
    return FigureTable(f"verdict{suffix}", "The best at each N_k", header, rows, best, 2, note)


def _differences(standings: Standings, suffix: str) -> FigureTable:
    layout = standings.layout
    return lines_table(
        f"differences{suffix}",
        f"Paired differences from the best: {title_of(standings.metric)}",
        layout,
        layout.differences(),
        np.arange(len(layout.heads)),
        layout.rows,
        "The best of a column shows its own value. The 95% intervals of the whole table hold together.",
    )
