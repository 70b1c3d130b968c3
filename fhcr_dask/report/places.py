"""The sections on where the leader goes wrong: in which groups, and in which regions."""

import pandas as pd

from fhcr_dask.core.plurals import counted
from fhcr_dask.report import charts
from fhcr_dask.report.blocks import LABELS
from fhcr_dask.report.diagnostics import HARDEST, hardest, names_of
from fhcr_dask.report.exhibits import Figure, FigureTable, Group, Section, TableCell
from fhcr_dask.report.findings import Standings
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.words import capital, decimals


def group_error(standings: Standings) -> Section | None:
    if not standings.league.has("group_mae"):
        return None
    rows, keys = standings.league.rows, ["block", *LABELS]
    own = standings.results.run.table("groups").merge(
        rows.loc[rows["configuration"] == standings.leader, keys]
    )
    errors = own[own["n_known"].isin(standings.own_n_known)].pivot_table("mae", "group", "n_known")
    errors = errors.loc[errors.mean(axis=1).sort_values(ascending=False, kind="stable").index]
    leader, places = standings.layout.names[0], decimals(errors.to_numpy())
    cells = [
        [TableCell(group), *(TableCell.of(error, places) for error in line)]
        for group, line in zip(errors.index, errors.to_numpy().tolist(), strict=True)
    ]
    title = f"{capital(standings.title('group_mae'))}, for {leader}"
    header = ["Group", *(standings.layout.headings[n] for n in errors.columns)]
    table = FigureTable("groups", title, header, cells, own, 1, standings.protocol)
    return Section(
        "Error by group", f"How far {leader} missed each group, the hardest first.", [Group([table])]
    )


def regional_error(standings: Standings) -> Section:
    title, results = "Regional error", standings.results
    made = results.manifest["regions"]
    if "failure" in made:
        return Section(
            title, f"The leading method could not be run again for this section. {made['failure']}"
        )
    regions = results.run.table("regions").dropna(subset="rmse")
    regions = regions.sort_values("rmse", ascending=False, kind="stable", ignore_index=True)
    # The stored table says whom it is about, which in an older run need not be today's leader.
    summary = results.summary
    [method] = Layout.of(results, summary[summary["configuration"] == made["configuration"]][:1]).names
    whose = f"for {method}, {standings.at(made['n_known'])}"
    about, measure = (
        f"Over all test votes and {counted(len(made['trials']), 'trial')}.",
        standings.title("rmse"),
    )
    listed = regions.drop(columns=["x", "y"], errors="ignore")
    table = hardest(
        "hardest-regions", f"The regions with the largest RMSE {whose}", listed, {"rmse": measure}
    )
    if "x" not in regions or regions.empty:
        return Section(title, f"{about} The data have no coordinates, so there is no map.", [Group([table])])
    names = names_of(regions)
    points = pd.DataFrame({"place": names, "x": regions["x"], "y": regions["y"], "value": regions["rmse"]})
    worst = ", ".join(f"({rank}) {name}" for rank, name in enumerate(names[:HARDEST], 1))
    note = f"Each colour holds a sixth of the regions. The worst are ringed: {worst}."
    figure = Figure("map", f"Each region's RMSE {whose}", charts.dot_map(points, measure, HARDEST), note)
    return Section(title, about, [Group([figure, table])])
