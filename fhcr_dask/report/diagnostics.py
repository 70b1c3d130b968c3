"""The sections on time, calibration, and where the leader goes wrong."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fhcr_dask.report import charts
from fhcr_dask.report.blocks import metric_figure
from fhcr_dask.report.exhibits import Figure, FigureTable, Group, Section, TableCell
from fhcr_dask.report.findings import Standings
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.words import capital, decimals, title_of
from fhcr_dask.significance.results import counted

_HARDEST = 10
_LEVELS = (50, 70, 90)
_HEADINGS = {
    "national": "Result",
    "rmse": "RMSE",
    "national_mae": "National miss",
    "national_error": "Wrong calls, %",
}


def time(standings: Standings) -> Section | None:
    layout, known = standings.layout, standings.results.manifest["configurations"]
    values = layout["value"][:, np.isfinite(layout["value"][0])].mean(1)  # at the leader's N_k
    timings = pd.DataFrame(
        [known[key] for key in layout.heads["configuration"]], columns=["fit_seconds", "predict_seconds"]
    )
    lines = np.flatnonzero(np.isfinite(values) & timings.notna().all(axis=1).to_numpy())
    if not len(lines):
        return None
    fit, predict = timings.to_numpy(float)[lines].T
    names, title = [layout.names[line] for line in lines], f"Mean {title_of(standings.metric)}"
    specs = [charts.frontier(names, seconds, values[lines], title) for seconds in (predict, fit + predict)]
    figures = [
        Figure("time-to-predict", "To predict and score one vote", specs[0]),
        Figure("time-to-fit", "To fit, and then predict one vote", specs[1]),
    ]
    about = (
        "Errors are averaged over N_k. The dashed line joins the configurations that nothing faster beats."
    )
    return Section("Accuracy against time", about, [Group(figures)])


def calibration(found: list[Standings]) -> Section:
    for standings in found:
        rows = standings.contest.rows
        if "coverage_90" in rows and len(rows := rows.dropna(subset="coverage_90")):
            layout = Layout(rows)
            lines = layout.drawn("rmse")
            figures = [
                figure
                for prefix, place in (("", "Regions"), ("national_", "The national result"))
                for figure in (
                    _reliability(layout, lines, prefix, place),
                    metric_figure(
                        f"{prefix}coverage",
                        f"{place}: 90% intervals",
                        layout,
                        lines,
                        f"{prefix}coverage_90",
                        True,
                    ),
                )
            ]
            about = "How often a method's intervals held the truth. Below the dashes, they are too narrow."
            return Section(
                "Calibration", f"{about} {capital(str(standings.contest.design))}.", [Group(figures)]
            )
    return Section("Calibration", "No method in this run gives intervals. Best and Conformal do.")


def _reliability(layout: Layout, lines: list[int], prefix: str, place: str) -> Figure:
    held = {level: np.nanmean(layout[f"{prefix}coverage_{level}"], 1) for level in _LEVELS}
    points = [(layout.names[line], level, held[level][line]) for line in lines for level in _LEVELS]
    spec = charts.agreement(pd.DataFrame(points, columns=["method", "x", "y"]), "Stated, %", "Observed, %")
    return Figure(f"{prefix}calibration", f"{place}: stated and observed", spec, "Averaged over N_k.")


def _of_leader(standings: Standings) -> str:
    return f"For {standings.layout.names[0]} with {counted(standings.middle_n_known, 'region')} known"


def hardest_votes(standings: Standings) -> Section:
    figures = standings.contest.figures("rmse")
    rows = figures.rows
    place = np.flatnonzero(
        (rows["configuration"] == standings.leader) & (rows["n_known"] == standings.middle_n_known)
    )
    votes = standings.results.votes.tail(figures.design.votes)
    votes = votes[[name for name in ("vote", "date", "national") if name in votes]]
    if "date" in votes:
        votes = votes.assign(date=votes["date"].dt.strftime("%Y-%m-%d"))
    for metric in ("rmse", "national_mae", "national_error"):
        if np.isfinite(rows[metric].iloc[place[0]]):
            votes = votes.assign(**{metric: replace(figures, metric=metric).scores(place)[0].mean(0, float)})
    table = _hardest("hardest-votes", "The votes with the largest regional RMSE", votes)
    return Section("The hardest votes", f"{_of_leader(standings)}, over all trials.", [Group([table])])


def regional_error(standings: Standings) -> Section:
    title, results = "Regional error", standings.results
    made = results.manifest["regions"]
    if "failure" in made:
        return Section(
            title, f"The leading method could not be run again for this section. {made['failure']}"
        )
    regions = results.run.table("regions").dropna(subset="rmse")
    exhibits: list[Figure | FigureTable] = []
    about = f"{_of_leader(standings)}, over all test votes and {counted(len(made['trials']), 'trial')}."
    if "x" in regions:
        spec = charts.dot_map(
            regions[["region", "x", "y", "rmse"]].set_axis(["place", "x", "y", "value"], axis=1)
        )
        unit = title_of("rmse", results.manifest["data"]["outcome"] != "quantity")
        exhibits.append(
            Figure("map", f"Each region's {unit}", spec, "Each colour holds a sixth of the regions.")
        )
    else:
        about += " The data have no coordinates, so there is no map."
    listed = regions.drop(columns=["x", "y"], errors="ignore")
    exhibits.append(_hardest("hardest-regions", "The regions with the largest RMSE", listed))
    return Section(title, about, [Group(exhibits)])


def _hardest(name: str, title: str, frame: pd.DataFrame) -> FigureTable:
    """The CSV file holds all rows."""
    frame = frame.sort_values("rmse", ascending=False, kind="stable")
    forms = {column: f".{decimals(frame[column].to_numpy())}f" for column in frame if column in _HEADINGS}
    rows = [
        [TableCell(format(value, forms.get(column, ""))) for column, value in row.items()]
        for row in frame.head(_HARDEST).to_dict("records")
    ]
    header = [_HEADINGS.get(column, capital(column)) for column in frame]
    return FigureTable(name, title, header, rows, frame, len(header) - len(forms))
