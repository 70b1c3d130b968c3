"""A grid joined to its data: every figure that the summary will hold, and the keys of its scores."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from fhcr_dask.backtest.protocol import Backtest, Setting, snapshot_votes, tested_votes
from fhcr_dask.catalog.build import Configuration, configure
from fhcr_dask.core.errors import InputError, placed
from fhcr_dask.core.inputs import check_inputs
from fhcr_dask.core.panel import Panel
from fhcr_dask.decisions.seat_law import SeatLaw
from fhcr_dask.grid.expand import Grid
from fhcr_dask.grid.laws import build_law, resolve_law
from fhcr_dask.grid.schema import Block
from fhcr_dask.grid.seats import LawSpec
from fhcr_dask.grid.snapshots import with_snapshots
from fhcr_dask.store.keys import code_hash, digest
from fhcr_dask.store.panels import panel_hash

MOST_CELLS, MOST_SCORES = 10_000_000, 1_000_000_000
SCORING = "fhcr_dask.runner.shards"  # by its imports, all the code between a prediction and its stored score


@dataclass(frozen=True)
class Series:
    """One configuration in one block."""

    block: str
    configuration: Configuration
    setting: Setting
    n_known: tuple[int, ...]
    trials: range
    key: str  # covers the data, the setting, the parameters and the code
    folder: str  # of its shards, shared by all configurations with the same bootstrap


class Study:
    def __init__(self, grid: Grid, panel: Panel) -> None:
        if not grid.blocks:
            raise InputError(f"{grid.path} has no [[grid]] block, so there is nothing to run.")
        panel = with_snapshots(panel, grid)
        self.grid, self.panel, self.data_hash = grid, panel, panel_hash(panel)
        self.backtests: dict[Setting, Backtest] = {}
        self.seats: dict[str, LawSpec] = {}  # of each tested election
        self.blocks: list[Block] = []
        self.series: list[Series] = []
        for block, configurations in grid.blocks:
            with placed(f'{grid.path}, block "{block.name}"'):
                self._add(block, configurations)
        cells = [len(series.n_known) * len(series.trials) for series in self.series]
        scores = sum(
            count * series.setting.test_votes for count, series in zip(cells, self.series, strict=True)
        )
        if sum(cells) > MOST_CELLS or scores > MOST_SCORES:
            raise InputError(
                f"{grid.path} asks for {sum(cells):,} cells (configurations x N_k x trials) and {scores:,} "
                f"predictions. The limits are {MOST_CELLS:,} and {MOST_SCORES:,}: split the grid."
            )

    def _add(self, block: Block, configurations: list[Configuration]) -> None:
        if block.order == "snapshots":  # a recorded night is the same in every trial
            is_default = block.test_votes == Setting.test_votes
            test_votes = len(snapshot_votes(self.panel)) if is_default else block.test_votes
            block = block.model_copy(update={"trials": 1, "first_trial": 1, "test_votes": test_votes})
        call_at = self.grid.file.forecast.call_at
        setting = Setting(block.test_votes, block.seed, block.order, block.retrain, call_at, block.until)
        laws = self._laws(setting)
        if setting not in self.backtests:
            self.backtests[setting] = Backtest(self.panel, setting, laws)
        n_known = self.backtests[setting].checked_n_known(block.n_known)
        self.blocks.append(block.model_copy(update={"n_known": list(n_known)}))
        trials = range(block.first_trial, block.first_trial + block.trials)
        seats = [(replace(law, coalitions={}, known_parties=())) for law in laws.values()]
        ground = digest(self.data_hash, code_hash(SCORING), asdict(setting), seats)
        for named in configurations:
            configuration = configure(
                self.grid.catalog, replace(named.recipe, outcome=self.panel.outcome.name)
            )
            model = configuration.model
            check_inputs(configuration.label, model, self.panel)
            self.backtests[setting].check_history(configuration.label, model)
            folder = f"scores/{ground}/{digest(getattr(model, 'bootstrap', model))}"
            key = digest(ground, model)
            self.series.append(Series(str(block.name), configuration, setting, n_known, trials, key, folder))

    def _laws(self, setting: Setting) -> dict[str, SeatLaw]:
        grid, panel, laws = self.grid, self.panel, {}
        if grid.file.seats is not None:
            for vote in panel.votes[tested_votes(panel, setting)].tolist():
                self.seats[vote] = resolve_law(grid.file.seats, grid.catalog, panel, vote, grid.folder)
                laws[vote] = build_law(self.seats[vote], grid.catalog, panel)
                laws[vote].check_parties()
        return laws

    @property
    def tested(self) -> Panel:
        """The votes that any block tests on."""
        return self.panel.select(np.unique(np.concatenate([one.tested for one in self.backtests.values()])))

    @cached_property
    def by_key(self) -> dict[str, Series]:
        """One series for each distinct configuration and setting."""
        return {series.key: series for series in reversed(self.series)}
