"""Who leads a run: what the verdict says, and whom the closer looks are about."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fhcr_dask.core.plurals import counted
from fhcr_dask.report.layout import Layout
from fhcr_dask.report.words import capital, title_of
from fhcr_dask.significance.compare import League, leagues
from fhcr_dask.significance.lead import Lead, lead_of
from fhcr_dask.significance.results import RunResults


@dataclass(frozen=True, eq=False)
class Standings:
    """A league on one metric, with its comparison to the best. The first line is the leader."""

    league: League
    metric: str

    @property
    def results(self) -> RunResults:
        return self.league.runs[0]

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.results, self.league.standings(self.metric))

    @cached_property
    def lead(self) -> Lead:
        figures = self.league.figures(self.metric)
        keys = pd.Index(self.layout.heads["configuration"])
        return lead_of(figures, keys.get_indexer(pd.Index(figures.rows["configuration"])))

    @property
    def leader(self) -> str:
        """Its key."""
        return self.layout.rows["configuration"].iloc[0]

    @cached_property
    def own_n_known(self) -> list[int]:
        return self.layout.n_known[np.isfinite(self.layout["value"][0])].tolist()

    @property
    def middle_n_known(self) -> int:
        return self.own_n_known[(len(self.own_n_known) - 1) // 2]

    @property
    def protocol(self) -> str:
        return f"{capital(str(self.league.design))}."

    def at(self, n_known: int) -> str:
        if self.layout.progress is not None:
            return f"at {self.layout.stages.get(n_known, f'snapshot {n_known}')}"
        return f"with {counted(n_known, 'region')} known"

    def title(self, metric: str) -> str:
        return title_of(metric, self.results.in_points)


def standings_of(results: RunResults) -> list[Standings]:
    """One for each design that has any figures, on its first metric; the one with the most scores first."""
    found = [Standings(league, league.shown[0]) for league in leagues([results]) if len(league.rows)]
    return sorted(
        found, key=lambda standings: -len(standings.layout.heads) * len(standings.league.design.trials)
    )
