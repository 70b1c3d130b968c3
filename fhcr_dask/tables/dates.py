"""Dates and times as people and spreadsheets write them."""

import datetime as dt
import re

import numpy as np
from dateutil import parser

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables.labels import Labels
from fhcr_dask.tables.table import Table

LEADING_DATE = re.compile(r"\d{4}-\d\d-\d\d(?!\d)")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?\d\d(\d\d)?\b")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_SERIAL = re.compile(r"\d{5}(\.\d+)?")
_SPREADSHEET_EPOCH = dt.datetime(1899, 12, 30)
_NO_DATE = dt.datetime(2400, 1, 1)  # gives what a cell leaves out, such as the day of a bare time


def read_dates(table: Table, role: str) -> Array:
    """Days, NaT where the cell is empty. A title may follow an ISO date."""
    labels = table.labels(role)
    texts = [found[0] if (found := LEADING_DATE.match(text)) else text for text in labels.names]
    moments = _moments(table, role, Labels(labels.codes, texts))
    dates = np.array([*(moment and moment.date() for moment in moments), None], "datetime64[D]")[labels.codes]
    yearless = dates.astype("datetime64[Y]") == np.datetime64(_NO_DATE, "Y")
    table.refuse(yearless, lambda row: f"{table.cell(table.need(role)[0], row)} has no year.")
    return dates


def read_times(table: Table, role: str) -> Array:
    """Seconds since 1970, NaN where the cell is empty. A time without a zone counts as UTC."""
    labels = table.labels(role)
    if all(map(_NUMBER.fullmatch, labels.names)) and not all(map(_SERIAL.fullmatch, labels.names)):
        # Ranks or seconds: only their order matters.
        return labels.spread(map(float, labels.names), np.nan)
    zoned = (
        moment and moment.replace(tzinfo=moment.tzinfo or dt.UTC) for moment in _moments(table, role, labels)
    )
    return labels.spread((moment.timestamp() if moment else np.nan for moment in zoned), np.nan)


def _moments(table: Table, role: str, labels: Labels) -> list[dt.datetime | None]:
    key = table.need(role)[0]
    day_first = _day_first(table, key, labels)
    moments = [_parse(text, day_first) for text in labels.names]
    table.refuse(
        labels.spread((moment is None for moment in moments), False),
        lambda row: (
            f"{table.cell(key, row)} is not a {role}. Write it as 2024-03-31{' 14:05' * (role == 'time')}."
        ),
    )
    return moments


def _day_first(table: Table, key: str, labels: Labels) -> bool:
    if table.reading.date_order:
        return table.reading.date_order == "day-first"
    found = [_DAY_AND_MONTH.match(text) for text in labels.names]
    if any(date and (int(date[1]) > 12 or date[2] == ".") for date in found):
        return True
    if not any(date and int(date[3]) > 12 for date in found):
        table.refuse(
            labels.spread((bool(date and int(date[1]) != int(date[3])) for date in found), False),
            lambda row: (
                f"{table.cell(key, row)} may start with the day or the month. "
                'Say which under [data]: date_order = "day-first" or "month-first".'
            ),
        )
    return False


def _parse(text: str, day_first: bool) -> dt.datetime | None:
    try:
        if _SERIAL.fullmatch(text):
            return _SPREADSHEET_EPOCH + dt.timedelta(seconds=round(float(text) * 86400))
        if LEADING_DATE.match(text) and text[-1].isdigit():
            return dt.datetime.fromisoformat(text)
        date = _DAY_AND_MONTH.match(text)
        if date and int(date[3 if day_first else 1]) > 12:  # the parser would swap them for this date alone
            return None
        return parser.parse(text, default=_NO_DATE, dayfirst=bool(date) and day_first)
    except (ValueError, OverflowError):
        return None
