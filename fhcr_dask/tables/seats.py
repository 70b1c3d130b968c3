"""A table of the seats that each group or region fills, in every vote or in each."""

from pathlib import Path

import numpy as np

from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.files import read_table
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.spec import Reading

Seats = dict[str | None, dict[str, int]]  # by vote, or under None for any vote; then by district


def read_seats(path: Path, per: str | None, most: int) -> tuple[str, Seats]:
    """What the rows stand for ("nation", "group" or "region"), and their seats."""
    table = read_table(path, Reading(), ["seats"])
    role = next((role for role in (per, "group", "region") if role and table.has(role)), "nation")
    if per not in (None, "nation", role):
        raise InputError(f'{table.name} has no column "{per}", which per = "{per}" needs.')
    key = table.need("seats")[0]
    seats = read_numbers(table, key, "count")
    is_sound = (seats >= 0) & (seats <= most) & (np.nan_to_num(seats) % 1 == 0)
    table.refuse(~is_sound, lambda row: f"{table.cell(key, row)} is not a whole number from 0 to {most:,}.")
    blank = np.full(len(table), "")
    districts = blank if role == "nation" else table.labels(role).texts()
    if role != "nation":
        table.refuse(districts == "", f"the {role} is empty.")
    votes = table.labels("vote").texts() if table.has("vote") else blank
    keys = np.unique(np.column_stack([districts, votes]), axis=0, return_inverse=True)[1].ravel()
    table.refuse_repeats(keys, np.arange(len(table)), lambda row: f'{role} "{districts[row]}"')
    found: Seats = {}
    for vote, district, number in zip(votes.tolist(), districts.tolist(), seats.tolist(), strict=True):
        found.setdefault(vote or None, {})[district] = int(number)
    return role, found
