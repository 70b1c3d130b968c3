"""Progress on standard error: a bar on a terminal, plain lines elsewhere."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def show_progress() -> Iterator[Callable[[float, float], None]]:
    with ExitStack() as stack:
        yield _Display(stack).update


class _Display:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._show: Callable[[float, str], None] | None = None
        self._began, self._printed = 0.0, -math.inf
        self._first: tuple[float, float] | None = None

    def update(self, done: float, total: float) -> None:
        if self._show is None:
            self._began, self._show = time.monotonic(), self._bar() if sys.stderr.isatty() else self._line
        share, elapsed = done / total, time.monotonic() - self._began
        left = ""
        if self._first is None and share > 0:
            self._first = share, elapsed  # the pace is measured from here, as fitting comes before
        elif self._first and self._first[0] < share < 1:
            pace = (elapsed - self._first[1]) / (share - self._first[0])
            left = f", about {timedelta(seconds=round(pace * (1 - share)))} left"
        self._show(share, f"{share:.0%} after {timedelta(seconds=round(elapsed))}{left}")

    def _line(self, share: float, text: str) -> None:
        if share == 1 or time.monotonic() - self._printed >= _SECONDS_BETWEEN_LINES:
            self._printed = time.monotonic()
            print(f"Scoring: {text}", file=sys.stderr, flush=True)

    def _bar(self) -> Callable[[float, str], None]:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn

        columns = SpinnerColumn(), "Scoring", BarColumn(), "{task.description}"
        bar = self._stack.enter_context(
            Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
        )
        task = bar.add_task("", total=1)
        return lambda share, text: bar.update(task, completed=share, description=text)
