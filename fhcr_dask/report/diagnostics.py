"""The sections on one stage of the count, on time, and on the hardest votes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fhcr_dask.report import charts
from fhcr_dask.report.blocks import FEW_ROWS, LABELS, MOST_STAGES, offered_metrics
from fhcr_dask.report.exhibits import STAGE, Figure, FigureTable, Group, Section, TableCell
from fhcr_dask.report.findings import Standings
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.words import capital, decimals, stages

HARDEST = 10
_BY_VOTE = ("rmse", "national_mae", "national_error", "wrong_winners", "seat_error")


def _choices(standings: Standings) -> list[int]:
    """The N_k from which the reader can choose."""
    own = standings.own_n_known
    return sorted({standings.middle_n_known, *(own[at] for at in charts.spaced(len(own), MOST_STAGES))})


def _at_stage(standings: Standings, n_known: int, table: FigureTable) -> Group:
    is_middle = n_known == standings.middle_n_known
    named = table if is_middle else replace(table, name=f"{table.name}-{n_known}")
    return Group([named], {STAGE: standings.layout.stages[n_known]}, is_first=is_middle)


def one_stage(standings: Standings) -> Section:
    layout = Layout.of(standings.results, standings.league.rows)
    metrics, groups = offered_metrics(standings.results, layout), []
    header = ["Configuration", *(capital(standings.title(metric)) for metric in metrics)]
    places, marks = [*map(layout.places, metrics)], [*map(layout.is_best, metrics)]
    for n_known in _choices(standings):
        column = layout.n_known.searchsorted(n_known)
        lines = np.argsort(layout[standings.metric][:, column], kind="stable")
        lines = lines[np.isfinite(layout["rmse"][lines, column])]
        rows = [[TableCell(layout.names[line])] for line in lines[:FEW_ROWS]]
        for metric, digits, is_best in zip(metrics, places, marks, strict=True):
            for row, line in zip(rows, lines, strict=False):
                row.append(TableCell.of(layout[metric][line, column], digits, is_best[line, column]))
        data = layout.rows.loc[layout.rows["n_known"] == n_known, [*LABELS, *metrics]]
        note = f"The best {FEW_ROWS} of {len(lines):,}. " * (len(lines) > FEW_ROWS) + standings.protocol
        title = f"Every metric {standings.at(n_known)}"
        groups.append(
            _at_stage(standings, n_known, FigureTable("metrics", title, header, rows, data, 1, note))
        )
    return Section("One stage of the count", "All metrics side by side, at the N_k of your choice.", groups)


def time(standings: Standings) -> Section | None:
    layout, known = standings.layout, standings.results.manifest["configurations"]
    has_all = np.isfinite(layout["value"][[0, *standings.lead.rivals[:1]]]).all(0)
    values = layout["value"][:, has_all].mean(1)
    timings = pd.DataFrame(
        [known[key] for key in layout.heads["configuration"]], columns=["fit_seconds", "predict_seconds"]
    )
    lines = np.flatnonzero(np.isfinite(values) & timings.notna().all(axis=1).to_numpy())
    if not len(lines):
        return None
    fit, predict = timings.to_numpy(float)[lines].T
    names, title = [layout.names[line] for line in lines], capital(standings.title(standings.metric))
    specs = [charts.frontier(names, seconds, values[lines], title) for seconds in (predict, fit + predict)]
    steps = stages(layout.n_known[has_all])
    note = f"Averaged over {steps}. The dashed line joins the configurations that nothing faster beats."
    figures = [
        Figure("time-to-predict", "Time to predict and score one vote", specs[0], note),
        Figure("time-to-fit", "Time to fit, and then predict one vote", specs[1], note),
    ]
    return Section("Accuracy against time", "What each configuration's accuracy costs.", [Group(figures)])


def hardest_votes(standings: Standings) -> Section:
    figures, leader = standings.league.figures("rmse"), standings.layout.names[0]
    rows, choices = figures.rows, _choices(standings)
    places = np.flatnonzero((rows["configuration"] == standings.leader) & rows["n_known"].isin(choices))
    votes = standings.results.tested(figures.design).filter(["vote", "name", "date", "winner", "national"])
    if "date" in votes:
        votes = votes.assign(date=votes["date"].dt.strftime("%Y-%m-%d"))
    metrics = [name for name in _BY_VOTE if name in rows and rows[name].iloc[places].notna().any()]
    scores = {name: replace(figures, metric=name).scores(places).mean(1, float) for name in metrics}
    headings = {"national": "Winner's share" if "winner" in votes else "Result"}
    headings |= {name: capital(standings.title(name)) for name in metrics}
    groups = []
    for at in np.argsort(rows["n_known"].to_numpy()[places]):
        n_known = int(rows["n_known"].iloc[places[at]])
        frame = votes.assign(**{name: scores[name][at] for name in metrics})
        title = f"The votes with the largest RMSE for {leader}, {standings.at(n_known)}"
        groups.append(_at_stage(standings, n_known, hardest("hardest-votes", title, frame, headings)))
    return Section("The hardest votes", f"Where {leader} missed most, over all trials.", groups)


def names_of(frame: pd.DataFrame) -> list[str]:
    """Each row's name or, where it has none, its id in the first column."""
    ids = frame[frame.columns[0]].tolist()
    names = frame["name"].tolist() if "name" in frame else ids
    return [name if isinstance(name, str) and name else str(id) for name, id in zip(names, ids, strict=True)]


def hardest(name: str, title: str, frame: pd.DataFrame, headings: dict[str, str]) -> FigureTable:
    """`headings` names the columns of figures, which come last. The CSV file holds all rows and their ids."""
    frame = frame.sort_values("rmse", ascending=False, kind="stable")
    texts, worst = [column for column in frame if column not in ("name", *headings)], frame.head(HARDEST)
    columns = [[TableCell(label) for label in names_of(worst)]]
    columns += [[TableCell("-" if pd.isna(text) else str(text)) for text in worst[key]] for key in texts[1:]]
    for key in headings:
        places = decimals(values := frame[key].to_numpy())
        columns.append([TableCell.of(value, places) for value in values[:HARDEST]])
    header = [*map(capital, texts), *headings.values()]
    return FigureTable(name, title, header, [*zip(*columns, strict=True)], frame, len(texts))
