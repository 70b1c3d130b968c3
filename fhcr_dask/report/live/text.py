"""A live forecast as plain text."""

import re
from collections.abc import Iterator
from typing import Any

from fhcr_dask.report.live import words
from fhcr_dask.report.terminal import aligned

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
Record = dict[str, Any]


def forecast_text(votes: list[Record], with_regions: bool = False) -> str:
    """From `Forecast.records()`."""
    data = f"Data: {votes[0]['data']}. " if votes[0]["data"] else ""
    parts = [f"{data}Method: {votes[0]['method']}. Intervals hold 90%."]
    for vote in votes:
        parts += _parts(vote, with_regions)
    return _CONTROL.sub(" ", "\n\n".join(parts))


def headline(vote: Record) -> str:
    national, unit = vote["national"], vote["unit"]
    estimate, low, high, tally = (
        words.figure(national[key], unit, 2) for key in ("estimate", "low", "high", "tally")
    )
    final, sign = words.is_final(national), "% yes" if unit == "percent" else ""
    text = f"{vote['vote']}: {estimate}{sign} " + ("(final)" if final else f"({low} to {high})")
    if national["p_pass"] is not None:
        outcome = "accepted" if national["p_pass"] > 0.5 else "rejected"
        text += f", {outcome if final else 'chance to pass ' + words.chance(national['p_pass'])}"
    text += f"; {national['counted']:,} of {national['regions']:,} regions"
    return _CONTROL.sub(" ", text if final or national["tally"] is None else f"{text}, tally {tally}")


def _parts(vote: Record, with_regions: bool) -> Iterator[str]:
    national, unit = vote["national"], vote["unit"]

    def figures(item: Record, keys: tuple[str, ...] = ("estimate", "low", "high")) -> list[str]:
        return [words.figure(item[key], unit) for key in keys]

    lines = [headline(vote)]
    if "p_groups" in national:
        people, groups = (
            words.chance(national[key], words.is_final(national)) for key in ("p_popular", "p_groups")
        )
        lines.append(
            f"It needs a {national['rule_text']}. People: {people}. Groups: {groups}, "
            f"with {national['groups_for']:g} of {national['groups_total']:g} in favour."
        )
    yield "\n".join(lines)
    if vote["groups"]:
        rows = [
            [
                g["name"],
                *figures(g),
                f"{g['counted']:,}/{g['regions']:,}",
                words.chance(g["p_yes"], words.is_final(g)),
            ]
            for g in vote["groups"]
        ]
        header = ["group", "estimate", "low", "high", "counted", "in favour"]
        yield aligned([row if unit == "percent" else row[:-1] for row in [header, *rows]], 1)
    if with_regions:
        rows = [[r["region"], r["name"], r["status"], *figures(r)] for r in vote["regions"]]
        yield aligned([["region", "name", "status", "estimate", "low", "high"], *rows], 3)
    if vote["flags"]:
        rows = [
            [
                f["name"],
                words.suspicion(f),
                "as reported" if f["in_totals"] else "as predicted",
                *figures(f, ("reported", "expected")),
            ]
            for f in vote["flags"]
        ]
        yield aligned([["flagged", "why", "counts", "reported", "expected"], *rows], 3)
