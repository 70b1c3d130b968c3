"""Who leads a run: what the verdict says, and whom the closer looks are about."""

from dataclasses import dataclass
from functools import cached_property

from fhcr_dask.report.layout import Layout
from fhcr_dask.significance.compare import Contest, contests
from fhcr_dask.significance.results import RunResults


@dataclass(frozen=True, eq=False)
class Standings:
    """A contest with its comparison to the best. The first line is the leader."""

    contest: Contest
    layout: Layout

    @property
    def results(self) -> RunResults:
        return self.contest.runs[0]

    @cached_property
    def metric(self) -> str:
        return self.layout.rows["metric"].iloc[0]

    @cached_property
    def leader(self) -> str:
        """Its key."""
        return self.layout.rows["configuration"].iloc[0]

    @cached_property
    def middle_n_known(self) -> int:
        own = self.layout.rows.loc[self.layout.rows["configuration"] == self.leader, "n_known"]
        return int(own.iloc[(len(own) - 1) // 2])


def standings_of(results: RunResults) -> list[Standings]:
    """One for each design that has any figures, the one with the most scores first."""
    tables = [(contest, contest.standings()) for contest in contests([results])]
    found = [Standings(contest, Layout(table)) for contest, table in tables if len(table)]
    return sorted(
        found, key=lambda standings: -len(standings.layout.heads) * len(standings.contest.design.trials)
    )
