"""The protocol: which votes train, which regions are known, and which are scored."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fhcr_dask.backtest.nights import Night
from fhcr_dask.core.arrays import Array, Memo
from fhcr_dask.core.count import Count, State, reveal
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.inputs import check_history
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.orders import lent_arrivals, recorded_votes, reveal_order
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import Level
from fhcr_dask.core.totals import Result, true_result
from fhcr_dask.counting.screened import Screened
from fhcr_dask.decisions.calls import CALL_AT
from fhcr_dask.decisions.seat_law import SeatLaw

_TIMED_ORDERS = ("recorded", "lent")
_USUAL_N_KNOWN = (1, 5, 10, 50, 100, 500, 1000)


@dataclass(frozen=True)
class Setting:
    """All of a protocol that a score depends on, besides its N_k and trial."""

    test_votes: int = 50
    seed: int = 123
    order: str = "random"
    retrain: str = "never"
    call_at: float = CALL_AT
    until: str | None = None  # the last day to test, as an ISO date


@dataclass(frozen=True, eq=False)
class Batch(Memo):
    """Test votes in which the same regions take part and report in the same order."""

    columns: Array  # places among the test votes
    truth: Panel  # of these votes alone
    setting: Setting
    law: SeatLaw | None = None
    night: Night | None = None  # in the order of snapshots, whose numbers then stand for N_k

    @cached_property
    def present(self) -> Array:
        return self.truth.present[:, 0]

    def result(self, level: Level) -> Result:
        return self.once(_result, level)

    @property
    def most_known(self) -> int:
        """The last tenth of the regions, rounded up, is kept for scoring."""
        return int(self.present.sum()) * 9 // 10


def _result(batch: Batch, level: Level) -> Result:
    return true_result(batch.truth, level)


@dataclass(frozen=True, eq=False)
class Case:
    """One question: the evidence for a method, and the regions on which it is scored."""

    batch: Batch
    n_known: int
    truth: Panel  # the batch's, as the training sees it
    known: Array
    evaluated: Array
    screened: Screened | None = None  # of a snapshot

    @cached_property
    def count(self) -> Count:
        return reveal(self.truth, self.known) if self.screened is None else self.screened.count

    @cached_property
    def answers(self) -> Array:
        """Evaluated x votes."""
        return self.truth.values[self.evaluated]

    @cached_property
    def question(self) -> Hashable | None:
        """The same in any trial that asks the same, as trials in a recorded order often do; else None."""
        if self.batch.setting.order not in _TIMED_ORDERS:
            return None
        role = np.zeros(self.truth.n_regions, np.int8)
        role[self.known], role[self.evaluated] = 1, 2
        return self.batch, hashlib.sha256(role.tobytes()).digest()

    @property
    def evidence(self) -> Evidence:
        return self.count.evidence


def tested_votes(panel: Panel, setting: Setting) -> Array:
    """The last votes up to `until` or, in recorded order, the last of those that have arrivals."""
    votes = np.arange(panel.n_votes)
    if setting.until is not None:
        if panel.dates is None:
            raise InputError("until needs a date for each vote.")
        votes = votes[panel.dates <= np.datetime64(setting.until)]
        if len(votes) < setting.test_votes:
            raise InputError(
                f"test_votes = {setting.test_votes}, but {len(votes)} votes were held until {setting.until}."
            )
    if setting.order == "recorded":
        votes = np.intersect1d(votes, recorded_votes(panel))
        if len(votes) < setting.test_votes:
            raise InputError(
                f'order = "recorded" needs arrivals, which {len(votes)} votes have, '
                f"but test_votes = {setting.test_votes}."
            )
    if setting.order == "snapshots":
        votes = np.intersect1d(votes, snapshot_votes(panel))
        if len(votes) < setting.test_votes:
            raise InputError(f"test_votes = {setting.test_votes}, but {len(votes)} votes have snapshots.")
    return votes[-setting.test_votes :]


def snapshot_votes(panel: Panel) -> Array:
    if panel.snapshots is None:
        raise InputError('order = "snapshots" needs snapshots under [data], or arrivals and sum_regions.')
    return np.unique(panel.snapshots.vote)


class Backtest:
    def __init__(self, panel: Panel, setting: Setting, laws: Mapping[str, SeatLaw] | None = None) -> None:
        """`laws` say, by vote, how the seats of an election are filled."""
        self.panel, self.setting = panel, setting
        self.tested = tested_votes(panel, setting)
        self.answers: dict[Hashable, Any] = {}  # by method and `Case.question`
        self._check_inputs()
        if setting.order == "lent":
            panel = replace(panel, arrivals=lent_arrivals(panel, self.tested))
        alike: dict[tuple[int, bytes], list[int]] = defaultdict(list)
        present, snapshots = panel.present, panel.snapshots if setting.order == "snapshots" else None
        for vote in self.tested.tolist():
            is_alone = panel.parties is not None or snapshots is not None
            pattern = bytes(str(vote), "ascii") if is_alone else present[:, vote].tobytes()
            if setting.order in _TIMED_ORDERS and panel.arrivals is not None:
                pattern += panel.arrivals[:, vote].tobytes()
            alike[self._training_votes(vote), pattern].append(vote)
        self.batches: dict[int, list[Batch]] = defaultdict(list)  # by the number of training votes
        for (n_train, _), votes in alike.items():
            truth, law = panel.select(np.array(votes)), (laws or {}).get(str(panel.votes[votes[0]]))
            night = None if snapshots is None else Night(snapshots, votes[0], truth)
            self.batches[n_train].append(
                Batch(np.searchsorted(self.tested, votes), truth, setting, law, night)
            )
        self.nights = [batch.night for some in self.batches.values() for batch in some if batch.night]

    def _check_inputs(self) -> None:
        panel, setting = self.panel, self.setting
        if setting.test_votes > panel.n_votes:
            raise InputError(f"test_votes = {setting.test_votes}, but the data hold {panel.n_votes} votes.")
        if setting.retrain == "each-day" and panel.dates is None:
            raise InputError('retrain = "each-day" needs a date for each vote.')
        if setting.order == "lent" and not len(recorded_votes(panel)):
            raise InputError('order = "lent" needs arrivals for at least one vote.')
        if setting.order == "small-first" and panel.weights is None and panel.valid is None:
            raise InputError('order = "small-first" needs region weights or yes and no counts.')
        if setting.order == "clustered" and panel.groups is None and panel.coordinates is None:
            raise InputError('order = "clustered" needs region groups or coordinates.')

    def _training_votes(self, vote: int) -> int:
        """Nothing of a test vote's own day trains."""
        first = vote if self.setting.retrain == "each-day" else int(self.tested[0])
        return first if self.panel.dates is None else self.panel.votes_before(self.panel.dates[first])

    def check_history(self, label: str, method: Method) -> None:
        cause = f"test_votes = {self.setting.test_votes}, but the data hold {self.panel.n_votes} votes"
        check_history(label, method, min(self.batches), cause)

    def checked_n_known(self, asked: Sequence[int] | None) -> tuple[int, ...]:
        """The N_k to run: those asked for, or else the paper's ladder as far as these data allow."""
        if self.nights:
            return self._checked_stages(asked)
        tightest = min(
            (batch for some in self.batches.values() for batch in some), key=lambda b: b.most_known
        )
        most = tightest.most_known
        if asked is None:
            return (*(n for n in _USUAL_N_KNOWN if n < most), most)
        if max(asked) > most:
            present, vote = tightest.present.sum(), tightest.truth.votes[0]
            raise InputError(
                f'n_known = {max(asked)} overlaps the evaluation regions: vote "{vote}" has '
                f"{present} regions, of which the last {present - most} are scored. Use at most {most}."
            )
        return tuple(sorted(set(asked)))

    def _checked_stages(self, asked: Sequence[int] | None) -> tuple[int, ...]:
        last = max(map(len, self.nights))
        if asked is not None and not 1 <= min(asked) <= max(asked) <= last:
            raise InputError(f'with order = "snapshots", n_known numbers the snapshots, from 1 to {last}.')
        return tuple(range(1, last + 1) if asked is None else sorted(set(asked)))

    def progress(self, stage: int) -> dict[str, Any]:
        """How far the count has come at a snapshot: the last vote's time, and means over the votes."""
        if not (each := [night.progress(stage) for night in self.nights]):
            return {}
        means = {name: np.mean([one[name] for one in each]) for name in ("percent_counted", "complete")}
        return each[-1] | means

    def cases(self, training: Training, draw: Array, n_known: Sequence[int]) -> Iterator[Case]:
        """One trial's questions for the votes that this training precedes."""
        for batch in self.batches[training.panel.n_votes]:
            if batch.night is not None:
                yield from (_snapshot_case(batch, n, batch.night.screened(training, n)) for n in n_known)
                continue
            truth = batch.truth.after(training.panel)
            arrivals = None if truth.arrivals is None else truth.arrivals[:, 0]
            order = reveal_order(self.setting.order, training, draw, arrivals)
            order = order[batch.present[order]]
            evaluated = order[batch.most_known :]
            if self.setting.order in _TIMED_ORDERS:
                evaluated = np.sort(evaluated)  # so that equal questions get the same scores, to the bit
            for n in n_known:
                yield Case(batch, n, truth, order[:n], evaluated)


def _snapshot_case(batch: Batch, stage: int, screened: Screened) -> Case:
    """The regions that are not complete are scored; once there is none, all are."""
    is_open = batch.present & (screened.count.state[: len(batch.present)] != State.COMPLETE)
    evaluated = np.flatnonzero(is_open if is_open.any() else batch.present)
    return Case(batch, stage, batch.truth, screened.count.evidence.known, evaluated, screened)
