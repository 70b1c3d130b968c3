"""Looking into a grid's link sets and fitted trees. Only training votes are read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fhcr_dask.catalog.build import DEFAULT_LINKS, Configuration, Recipe, configure
from fhcr_dask.catalog.link_names import parse_links
from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, placed
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.inputs import check_inputs
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.grid.expand import Grid, read_grid
from fhcr_dask.methods.links.autocorrelation import moran_and_geary
from fhcr_dask.methods.network.tree import HasRules

if TYPE_CHECKING:
    import pandas as pd

_HELD_OUT = 30


def link_autocorrelation(
    grid: str | Path,
    links: str | Sequence[str] = (),
    *,
    storage: str | Path | None = None,
    panel: Panel | None = None,
) -> pd.DataFrame:
    """One row for each link set that the grid names, or for each of `links`.

    `moran` and `geary` are means over the training votes. Links by correlation were chosen on those votes,
    and look good there even in noise. So `moran_held_out` and `geary_held_out` are means over the last of
    them, with the links chosen on the others. `attrs` holds the data's label and both counts of votes.
    """
    checked = read_grid(grid, panel is not None)
    names = [links] if isinstance(links, str) else links
    names = names or [name for block, built in checked.blocks for name in block.links or _links_of(built)]
    link_sets = dict(parse_links(checked.catalog, name) for name in names or [DEFAULT_LINKS])

    import pandas as pd

    training = _training(checked, storage, panel)
    earlier, values = training.earlier(_HELD_OUT), training.panel.values
    held_out, rows = values[:, earlier.panel.n_votes :], []
    for name, link_set in link_sets.items():
        check_inputs(name, link_set, training.panel)
        # Not `training.graph`, which would keep every link set in memory.
        graph, older = (Graph.from_table(some.obtain(link_set)) for some in (training, earlier))
        statistics = *moran_and_geary(graph, values), *moran_and_geary(older, held_out)
        rows.append((name, len(graph.neighbour), int((graph.strength == 0).sum()), *map(_mean, statistics)))
    columns = ["links", "edges", "isolated", "moran", "geary", "moran_held_out", "geary_held_out"]
    frame = pd.DataFrame(rows, columns=columns)
    frame.attrs = {"data": training.panel.label, "votes": values.shape[1], "held_out": held_out.shape[1]}
    return frame


def tree_rules(
    grid: str | Path,
    method: str | None = None,
    *,
    storage: str | Path | None = None,
    panel: Panel | None = None,
) -> pd.DataFrame:
    """One row for each leaf of the grid's trees: `configuration`, `condition`, `cases` and `value`.

    `method` picks one, with its defaults if the grid does not hold it. For PCT and NCLUS the cases are
    regions, and the value is how far they usually are above the mean of all regions. For TreeICA they are
    training examples, and the value is added to the bootstrap. Shares are fractions.
    """
    checked = read_grid(grid, panel is not None)
    trees = _trees(checked, method)

    import pandas as pd

    training, rows = _training(checked, storage, panel), []
    for label, configuration in trees.items():
        check_inputs(label, configuration.model, training.panel)
        assert isinstance(configuration.model, HasRules)
        rows += [{"configuration": label, **asdict(rule)} for rule in configuration.model.rules(training)]
    frame = pd.DataFrame(rows)
    frame.attrs = {"data": training.panel.label, "votes": training.panel.n_votes}
    return frame


def _links_of(configurations: list[Configuration]) -> list[str]:
    return [configuration.links for configuration in configurations if configuration.links]


def _trees(grid: Grid, method: str | None) -> dict[str, Configuration]:
    found = [configuration for _, configurations in grid.blocks for configuration in configurations]
    if method is not None:
        found = [one for one in found if method in (one.label, one.method)] or _named(grid, found, method)
    if trees := {one.label: one for one in found if isinstance(one.model, HasRules)}:
        return trees
    cause = f"{grid.path} holds no tree" if method is None else f"{method} is not a single tree"
    raise InputError(f"{cause}. Name the method PCT, NCLUS or TreeICA.")


def _named(grid: Grid, configurations: list[Configuration], name: str) -> list[Configuration]:
    default = configure(grid.catalog, Recipe(name))
    return [one for one in configurations if one.method.partition(" (")[0] == default.method] or [default]


def _training(grid: Grid, storage: str | Path | None, panel: Panel | None) -> Training:
    """The votes that no block of the grid tests on."""
    from fhcr_dask.backtest.protocol import Backtest, Setting
    from fhcr_dask.sources.load import load_panel
    from fhcr_dask.store.models import StoredTraining
    from fhcr_dask.store.storage import Storage

    store = Storage(storage)
    panel = panel or load_panel(grid.file.data, grid.folder, store)
    test_votes = max((block.test_votes for block, _ in grid.blocks), default=grid.file.protocol.test_votes)
    with placed(grid.path):
        backtest = Backtest(panel, Setting(test_votes))
        backtest.check_history("an inspection", Method())
        return StoredTraining(panel.before(min(backtest.batches)), store)


def _mean(by_vote: Array) -> float:
    defined = by_vote[np.isfinite(by_vote)]
    return float(defined.mean()) if len(defined) else np.nan
