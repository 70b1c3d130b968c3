"""Scoring many methods on a block of trials. A worker and a serial run call this same code."""

import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fhcr_dask.backtest.protocol import Backtest, Case
from fhcr_dask.backtest.scores import score
from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.errors import WorkError
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.orders import trial_draws
from fhcr_dask.counting.doubts import doubted_totals

_MOST_RECALLED = 20_000


class Answer(NamedTuple):
    scores: Arrays
    by_group: Array
    seconds: float


@dataclass
class Cell:
    """One method's scores at one N_k in one trial, for every test vote."""

    votes: int
    scores: Arrays = field(default_factory=dict)
    by_group: list[Array] = field(default_factory=list)
    seconds: float = 0.0

    def add(self, columns: Array, answer: Answer) -> None:
        for name, values in answer.scores.items():
            if name not in self.scores:
                self.scores[name] = np.full(self.votes, np.nan)
            self.scores[name][columns] = values
        self.by_group.append(answer.by_group)
        self.seconds += answer.seconds

    def group_errors(self) -> Array:
        """Each group's mean absolute error over the votes in which it took part."""
        errors = np.hstack(self.by_group)
        with np.errstate(invalid="ignore"):
            return np.nansum(errors, 1) / np.isfinite(errors).sum(1)


Cells = dict[tuple[str, int, int], Cell]  # by method key, N_k and trial


def run_trials(
    backtest: Backtest,
    trained_on: Callable[[int], Training],
    methods: Mapping[str, tuple[Method, Collection[int]]],
    trials: Collection[int],
) -> tuple[Cells, dict[str, str]]:
    """Score each method at its N_k. One that raises is left out whole, and returned with the cause."""
    cells: Cells = defaultdict(lambda: Cell(backtest.setting.test_votes))
    failures: dict[str, str] = {}
    n_known = sorted({n for _, wanted in methods.values() for n in wanted})
    draws = list(trial_draws(backtest.setting.seed, backtest.panel.n_regions, trials))
    # Those with a bootstrap go first, so that its time is measured before anything has cached its parts.
    queue = sorted(methods.items(), key=lambda item: not hasattr(item[1][0], "bootstrap"))
    bootstraps = {getattr(method, "bootstrap", None) for method, _ in methods.values()}
    for training in map(trained_on, backtest.batches):
        for trial, draw in draws:
            for case in backtest.cases(training, draw, n_known):
                for key, (method, wanted) in queue:
                    if case.n_known in wanted and key not in failures:
                        shared = method if method in bootstraps else getattr(method, "bootstrap", None)
                        try:
                            answer = _recalled(backtest, training, method, shared, case)
                            cells[key, case.n_known, trial].add(case.batch.columns, answer)
                        except WorkError:
                            raise
                        except (Exception, SystemExit) as error:
                            failures[key] = _cause(error)
                case.evidence.forget()
    return {place: cell for place, cell in cells.items() if place[0] not in failures}, failures


def _recalled(
    backtest: Backtest, training: Training, method: Method, bootstrap: Method | None, case: Case
) -> Answer:
    """A question that an earlier trial asked of the method, in any task of this process, is not put again."""
    asked = method, case.question
    answer = backtest.answers.get(asked) or _answer(training, method, bootstrap, case)
    if case.question is not None and len(backtest.answers) < _MOST_RECALLED:
        backtest.answers[asked] = answer
    return answer


def _answer(training: Training, method: Method, bootstrap: Method | None, case: Case) -> Answer:
    seconds = case.evidence.once(_bootstrap_seconds, training, bootstrap) if bootstrap else 0.0
    began = time.thread_time()
    if case.screened is None:
        prediction = (training.shared if method is bootstrap else training.predict)(method, case.evidence)
        scores = score(training, case, prediction)
    else:
        totals = doubted_totals(training, method, case.screened)
        scores = score(training, case, totals.prediction, totals.doubts)
    return Answer(*scores, seconds + time.thread_time() - began)


def _bootstrap_seconds(evidence: Evidence, training: Training, bootstrap: Method) -> float:
    """A shared bootstrap counts in full towards the time of every method that uses it."""
    began = time.thread_time()
    training.shared(bootstrap, evidence)
    return time.thread_time() - began


def _cause(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({frame.filename.rpartition('/')[2]}, line {frame.lineno})"
