"""Dates and times as people and spreadsheets write them."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress
from operator import ne

import numpy as np
from dateutil import parser

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables.table import Table

LEADING_DATE = re.compile(r"\d{4}-\d\d-\d\d(?!\d)")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?\d\d(\d\d)?\b")
_SERIAL = re.compile(r"\d{5}(\.\d+)?")  # a spreadsheet's count of days
_DAY = 86_400
_NO_DATE = dt.datetime(2400, 1, 1)  # gives what a cell leaves out, such as the day of a bare time


def read_dates(table: Table, role: str) -> Array:
    """Days, NaT where the cell is empty. A title may follow an ISO date."""
    labels = table.labels(role)
    texts = [found[0] if (found := LEADING_DATE.match(text)) else text for text in labels.names]
    days = [moment and moment.date() for moment in _moments(table, role, texts)]
    dates = np.array([*days, None], "datetime64[D]")[labels.codes]
    table.refuse(dates >= np.datetime64(_NO_DATE), lambda row: f'"{labels.at(row)}" has no year.')
    return dates


def dates_in_ids(votes: Sequence[str]) -> Array:
    """The day with which each vote's id starts, or NaT."""
    return np.array(list(map(_day_in_id, votes)), "datetime64[D]")


def _day_in_id(vote: str) -> dt.date | None:
    with suppress(ValueError):
        return dt.date.fromisoformat(found[0]) if (found := LEADING_DATE.match(vote)) else None
    return None


def read_times(table: Table, role: str) -> Array:
    """Seconds since 1970, NaN where the cell is empty. A time without a zone counts as UTC."""
    labels = table.labels(role)
    texts = labels.names
    if all(text.replace(".", "", 1).isdecimal() for text in texts) and not all(map(_SERIAL.fullmatch, texts)):
        return labels.spread(map(float, texts), np.nan)  # ranks or seconds: only their order matters
    zoned = (when and when.replace(tzinfo=when.tzinfo or dt.UTC) for when in _moments(table, role, texts))
    seconds = np.array([when.timestamp() if when else np.nan for when in zoned])
    if len(seconds) and seconds.min() >= _NO_DATE.replace(tzinfo=dt.UTC).timestamp() - _DAY:
        # Bare times may run past midnight. A count starts after the longest pause of the day.
        clock = np.sort(seconds)
        start = clock[np.diff(clock, prepend=clock[-1] - _DAY).argmax()]
        seconds[seconds < start] += _DAY
    return labels.spread(seconds, np.nan)


def _moments(table: Table, role: str, texts: list[str]) -> list[dt.datetime | None]:
    """The whole column has the day first, or the month: whichever fits all of its cells."""
    labels, order = table.labels(role), table.reading.date_order
    if not order and not any(date[2] != "." for date in map(_DAY_AND_MONTH.match, texts) if date):
        order = "day-first"
    orders = [order] if order else ["day-first", "month-first"]
    readings = [[_parse(text, order == "day-first") for text in texts] for order in orders]
    moments = min(readings, key=lambda found: found.count(None))

    def refuse(wrong: list[bool], cause: str) -> None:
        table.refuse(
            labels.spread(wrong, False), lambda row: f"{table.cell(table.need(role)[0], row)} {cause}"
        )

    example = "2024-03-31 14:05" if role == "time" else "2024-03-31"
    refuse([moment is None for moment in moments], f"is not a {role}. Write it as {example}.")
    if None not in readings[-1]:
        cure = 'Say which under [data]: date_order = "day-first" or "month-first".'
        refuse(list(map(ne, moments, readings[-1])), f"may start with the day or the month. {cure}")
    return moments


def _parse(text: str, day_first: bool) -> dt.datetime | None:
    try:
        if _SERIAL.fullmatch(text):
            return dt.datetime(1899, 12, 30) + dt.timedelta(seconds=round(float(text) * _DAY))
        if LEADING_DATE.match(text) and text[-1].isdigit():
            return dt.datetime.fromisoformat(text)
        date = _DAY_AND_MONTH.match(text)
        if date and int(date[3 if day_first else 1]) > 12:  # the parser would swap them for this date alone
            return None
        return parser.parse(text, default=_NO_DATE, dayfirst=bool(date) and day_first)
    except (ValueError, OverflowError):
        return None
