"""`fhcr-dask watch`."""

from __future__ import annotations

import signal
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fhcr_dask.cli.app import GridArgument, StorageOption, app
from fhcr_dask.cli.commands.predict import BeforeOption, MethodOption, RuleOption, forecaster_of

if TYPE_CHECKING:
    from fhcr_dask.live.watch import Watcher


@app.command()
def watch(
    grid: GridArgument,
    feed: Annotated[
        str,
        typer.Option(metavar="URL_OR_PATH", help="A feed, a returns file, or a folder to replay."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the page, the JSON and snapshots.")] = Path(
        "live"
    ),
    interval: Annotated[
        float | None, typer.Option(help="Seconds between polls. [default: 30; none in a replay]")
    ] = None,
    polls: Annotated[int | None, typer.Option(min=1, help="Stop after this many. [default: Ctrl-C]")] = None,
    method: MethodOption = None,
    rule: RuleOption = None,
    before: BeforeOption = None,
    storage: StorageOption = None,
) -> None:
    """Follow a count, and keep a page and a JSON file up to date. Run it again to resume."""
    forecaster = forecaster_of(grid, method, rule, before, storage)

    from fhcr_dask.live import watch as watching
    from fhcr_dask.report.live.site import PAGE

    print(f"Page: {out / PAGE}", file=sys.stderr)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the page says that it has stopped
    watching.watch(
        forecaster, feed, out=out, interval=interval, polls=polls, on_news=partial(_print_news, set())
    )


def _print_news(noted: set[str], watcher: Watcher) -> None:
    from fhcr_dask.live.text import headline

    board = watcher.board
    if watcher.problem:
        kept = f" Keeping the forecast of {board.data_time}." if board.votes else ""
        print(f"{watcher.problem}{kept}", file=sys.stderr)
        return
    for note in board.notes:
        if note not in noted:
            print(note, file=sys.stderr)
    noted.update(board.notes)
    for vote in board.votes:
        flagged = f"; {len(vote['flags'])} flagged" if vote["flags"] else ""
        print(f"{board.data_time}  {headline(vote)}{flagged}", flush=True)
