"""The report's first section: who wins, with the figures behind that."""

from collections.abc import Iterator

import numpy as np

from fhcr_dask.report import charts, glossary, sentences
from fhcr_dask.report.blocks import lines_table
from fhcr_dask.report.exhibits import METRIC, TEST, Figure, FigureTable, Group, Section, TableCell
from fhcr_dask.report.findings import Standings
from fhcr_dask.report.words import capital, decimals, metric_option

_OF_ELECTIONS = ("wrong_winners", "seat_error")


def verdict(found: list[Standings]) -> Section:
    if not found:
        return Section("Verdict", "", [Group([], headline="No configuration has figures.")])
    groups = []
    for place, first in enumerate(found, 1):
        league, suffix = first.league, f"-{place}" if place > 1 else ""
        groups.append(_group(first, suffix, _tab(first, found)))
        for metric in dict.fromkeys([*league.shown[1:], *filter(league.has, _OF_ELECTIONS)]):
            if metric != first.metric:
                groups.append(_group(Standings(league, metric), f"{suffix}-{metric}", _tab(first, found)))
    return Section("Verdict", "", groups)


def _group(standings: Standings, suffix: str, test: str) -> Group:
    layout = standings.layout
    lines = layout.drawn("value", np.arange(len(layout.heads)))
    exhibits = [*_figures(standings, lines, suffix), _by_n_known(standings, suffix)]
    if len(layout.heads) > 1:
        exhibits.append(_differences(standings, suffix))
    named = layout.heads.iloc[sorted({*lines, *standings.lead.rivals[:3]})]
    resampled = standings.results.resampled(standings.league.design)
    return Group(
        exhibits,
        {TEST: test, METRIC: metric_option(standings.metric)},
        sentences.headline(standings),
        " ".join([*sentences.reasons(standings), standings.protocol, resampled]),
        glossary.metric_terms(standings.metric) | glossary.method_terms(standings.results, named),
    )


def _tab(standings: Standings, found: list[Standings]) -> str:
    """The design, less what all designs share."""
    designs = [str(each.league.design).split(", ") for each in found]
    own = str(standings.league.design).split(", ")
    return ", ".join(part for part in own if not all(part in design for design in designs))


def _figures(standings: Standings, lines: list[int], suffix: str) -> Iterator[Figure | FigureTable]:
    layout, title = standings.layout, capital(standings.title(standings.metric))
    points = layout.curves(lines, "value", "value_low", "value_high")
    note = f"{charts.on_bands(points)} {standings.protocol}"
    spec = charts.curves(points, title)
    yield Figure(f"leaders{suffix}", "Error of the leading methods", spec, note)
    if len(lines) > 1:
        near = lines[:-1] if len(lines) > 2 and layout.heads["method"].iloc[lines[-1]] == "BIAS" else lines
        points = layout.curves(near, "difference", "low", "high")
        note = f"{charts.on_bands(points)} Where one reaches zero, the method cannot be told from the best."
        yield Figure(
            f"gaps{suffix}",
            "Distance from the best at each N_k",
            charts.curves(points, title, 0),
            f"{note} {standings.protocol}" if points["low"].lt(points["high"]).any() else standings.protocol,
        )


def _by_n_known(standings: Standings, suffix: str) -> FigureTable:
    layout = standings.layout
    values, low, high, tied = (layout[name] for name in ("value", "value_low", "value_high", "tied"))
    places, rows = decimals(values), []
    for column, line in enumerate((layout["is_baseline"] == 1).argmax(0)):
        at, others = (line, column), np.isfinite(values[:, column]).sum() - 1
        texts = [
            layout.stages[layout.n_known[column]],
            layout.names[line],
            f"{values[at]:.{places}f}",
            f"{low[at]:.{places}f} to {high[at]:.{places}f}" if np.isfinite(low[at]) else "-",
            f"{(tied[:, column] == 1).sum() - 1:,} of {others:,}",
        ]
        rows.append([TableCell(text) for text in texts])
    metric = capital(standings.title(standings.metric))
    header = ["N_k", "Best", metric, "95% interval", "Tied with it"]
    best = layout.rows[layout.rows["is_baseline"]].sort_values("n_known").loc[:, :"value_high"]
    best["others_tied"] = (tied == 1).sum(0) - 1
    note = "Tied: the other configurations that cannot be told from the best."
    return FigureTable(f"verdict{suffix}", "The best at each N_k", header, rows, best, 2, note)


def _differences(standings: Standings, suffix: str) -> FigureTable:
    layout = standings.layout
    return lines_table(
        f"differences{suffix}",
        f"Paired differences from the best: {standings.title(standings.metric)}",
        layout,
        layout.differences(),
        np.arange(len(layout.heads)),
        layout.rows,
        "The best of a column shows its own value. The 95% intervals of the whole table hold together, "
        "so each is a stricter test than the verdict's single one.",
    )
