"""A live forecast as plain text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from fhcr_dask.counting.flags import SLIPPED, SWAPPED, TOO_FEW, TOO_MANY, UNKNOWN
from fhcr_dask.report.terminal import aligned

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_RANGE = ("estimate", "low", "high")
_IN_HEADLINE = 3  # parties
Record = dict[str, Any]


def forecast_text(votes: list[Record], with_regions: bool = False) -> str:
    """From `Forecast.records()`."""
    data = f"Data: {votes[0]['data']}. " if votes[0]["data"] else ""
    parts = [f"{data}Method: {votes[0]['method']}. Intervals hold 90%."]
    for vote in votes:
        parts += _election(vote) if "parties" in vote else _referendum(vote)
        parts += [_regions(vote)] * with_regions + [_flags(vote)] * bool(vote["flags"])
    return _CONTROL.sub(" ", "\n\n".join(parts))


def headline(vote: Record) -> str:
    national = vote["national"]
    result = _leading_parties(vote) if "parties" in vote else _result(vote)
    text = f"{vote['vote']}: {result}; {national['counted']:,} of {national['regions']:,} regions"
    if not national["final"] and national.get("tally") is not None:
        text += f", tally {figure(national['tally'], vote['unit'], 2)}"
    if national.get("called") and not national["final"]:
        text += f"; called for {national['called']}"
    return _CONTROL.sub(" ", text)


def _result(vote: Record) -> str:
    national, unit = vote["national"], vote["unit"]
    estimate, low, high = (figure(national[key], unit, 2) for key in _RANGE)
    text = (
        estimate
        + "% yes" * (unit == "percent")
        + (" (final)" if national["final"] else f" ({low} to {high})")
    )
    if (p_pass := national["p_pass"]) is None:
        return text
    in_force = national.get("p_in_force")
    if not national["final"]:
        rivalled = "" if in_force is None else f", to come into force {chance(in_force)}"
        return f"{text}, chance to pass {chance(p_pass)}{rivalled}"
    if p_pass < 0.5:
        return f"{text}, rejected"
    return f"{text}, accepted" + (", but beaten in the tie-break" if in_force == 0 else "")


def _leading_parties(vote: Record) -> str:
    def party(row: Record) -> str:
        return f"{row['party']} {row['estimate']:.1f}%" + (
            f" ({row['seats']:g} seats)" if "seats" in row else ""
        )

    return ", ".join(map(party, vote["parties"][:_IN_HEADLINE])) + " (final)" * vote["national"]["final"]


def _referendum(vote: Record) -> Iterator[str]:
    national, lines = vote["national"], [headline(vote)]
    if "p_groups" in national:
        people, groups = (chance(national[key], national["final"]) for key in ("p_popular", "p_groups"))
        lines.append(
            f"It needs a {national['rule_text']}. People: {people}. Groups: {groups}, "
            f"with {national['groups_for']:g} of {national['groups_total']:g} in favour."
        )
    yield "\n".join(lines)
    if vote["groups"]:
        rows = [
            [row["name"], *_figures(vote, row), _counted(row), _standing(row, "p_yes")]
            for row in vote["groups"]
        ]
        header = ["group", *_RANGE, "counted", "in favour"]
        yield aligned([row if vote["unit"] == "percent" else row[:-1] for row in [header, *rows]], 1)


def _election(vote: Record) -> Iterator[str]:
    national, final = vote["national"], vote["national"]["final"]
    has_seats = "seats_total" in national
    yield headline(vote) + (
        f"\nA majority is {national['majority']} of {national['seats_total']} seats." if has_seats else ""
    )

    def seats(row: Record) -> list[str]:
        return [
            *(f"{row[key]:g}" for key in ("seats", "seats_low", "seats_high")),
            chance(row["p_majority"], final),
        ]

    seat_titles = ["seats", "low", "high", "majority"]
    rows = [
        [row["party"], *_figures(vote, row, (*_RANGE, "tally")), chance(row["p_first"], final)]
        + ([*seats(row), chance(row["p_threshold"], final)] if has_seats else [])
        for row in vote["parties"]
    ]
    yield aligned(
        [["party", *_RANGE, "tally", "first", *([*seat_titles, "threshold"] if has_seats else [])], *rows], 1
    )
    if vote["coalitions"]:
        yield aligned(
            [["coalition", *seat_titles], *([row["coalition"], *seats(row)] for row in vote["coalitions"])], 1
        )
    if leaders := _leaders(vote["groups"], "group"):
        rows = [
            [
                row["name"],
                row["party"],
                *_figures(vote, row),
                _counted(row),
                _standing(row, "p_first"),
            ]
            for row in leaders
        ]
        yield aligned([["group", "leader", *_RANGE, "counted", "first"], *rows], 2)


def _leaders(rows: list[Record], key: str) -> list[Record]:
    """Each group's or region's row for its largest party."""
    leaders: dict[str, Record] = {}
    for row in rows:
        if (row["estimate"] or 0) > (leaders.setdefault(row[key], row)["estimate"] or 0):
            leaders[row[key]] = row
    return list(leaders.values())


def _regions(vote: Record) -> str:
    labels = ["region", "name", "status", *(["party"] * ("parties" in vote))]
    rows = [
        [*(row[key] for key in labels), *_figures(vote, row)] for row in _leaders(vote["regions"], "region")
    ]
    return aligned([[*labels, *_RANGE], *rows], len(labels))


def _flags(vote: Record) -> str:
    rows = [
        [
            flag["name"],
            _suspicion(flag),
            "as reported" if flag["in_totals"] else "as predicted",
            *_figures(vote, flag, ("reported", "expected")),
        ]
        for flag in vote["flags"]
    ]
    return aligned([["flagged", "why", "counts", "reported", "expected"], *rows], 3)


def _suspicion(flag: Record) -> str:
    if flag["flag"] == TOO_MANY:
        return f"{flag['valid']:,.0f} votes, but only {flag['eligible']:,.0f} voters"
    if flag["flag"] in (SLIPPED, TOO_FEW):
        cause = "a digit may have slipped" if flag["flag"] == SLIPPED else "it seems partly counted"
        usual = (
            "" if flag["expected_valid"] is None else f", and about {flag['expected_valid']:,.0f} expected"
        )
        return f"{cause}: {flag['valid']:,.0f} votes{usual}"
    if flag["flag"] == UNKNOWN:
        return "large, and not in the data: it may be a subtotal"
    if flag["flag"] != SWAPPED:
        return "far from what similar regions suggest"
    if "party" in flag:
        return f"{flag['party']} may have another party's votes"
    return "yes and no may be swapped" + " in the whole group" * (not flag["region"])


def _figures(vote: Record, row: Record, keys: Sequence[str] = _RANGE) -> list[str]:
    return [figure(row[key], vote["unit"]) for key in keys]


def _standing(row: Record, key: str) -> str:
    return (
        f"called: {row['called']}"
        if row.get("called") and not row["final"]
        else chance(row[key], row["final"])
    )


def _counted(row: Record) -> str:
    return f"{row['counted']:,}/{row['regions']:,}"


def figure(value: float | None, unit: str, digits: int = 1) -> str:
    if value is None:
        return "-"
    if unit != "percent":
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    # Near one half, more digits show on which side a share is.
    while value != 50 and round(value, digits) == 50 and digits < 4:
        digits += 1
    return f"{value:.{digits}f}"


def chance(probability: float | None, final: bool = False) -> str:
    """Never 0% or 100% while the count goes on."""
    if probability is None:
        return "-"
    if final:
        return "yes" if probability == 1 else "no" if probability == 0 else "tied"
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"
