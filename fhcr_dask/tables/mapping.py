"""Whether the columns that a grid names exist."""

from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.tables.labels import fold
from fhcr_dask.tables.parties import is_long, party_of_rows
from fhcr_dask.tables.spec import PROGRESS_ROLES, Reading
from fhcr_dask.tables.spelling import near_spelling
from fhcr_dask.tables.table import Table, spanning


def check_mapping(reading: Reading, tables: list[Table], has_results: bool) -> None:
    """Each column that the grid names is in some table, unless it is to come with the returns."""
    keys = {key for table in tables for key in table.columns}
    titles = [title for table in tables for title in table.titles.values()]
    roles = [role for role in reading.columns if has_results and role not in PROGRESS_ROLES]
    named = [(f"columns.{role}", title) for role in roles for title in reading.titles(role)]
    for setting in ("categorical", "keep_rows", "skip_rows") if has_results else ("categorical",):
        named += [(setting, title) for title in getattr(reading, setting)]
    new_parties = [part for party in reading.parties for part in reading.named_parties().get(party, [party])]
    keys |= set(map(fold, new_parties))
    if is_long(tables[0]):  # there the mapping puts together parties, not columns
        titles += (parties := party_of_rows(tables[0]).names)
        keys |= set(map(fold, parties))
    for setting, title in named:
        if fold(title) not in keys:
            files = " or ".join(table.name for table in tables)
            cure = spanning(title, titles) or suggest(title, titles)
            raise InputError(f'data.{setting}: there is no column "{title}" in {files}.{cure}')
    for title in reading.ignore:
        if fold(title) not in keys and (meant := near_spelling(title, set(titles) - set(reading.ignore))):
            raise InputError(f'data.ignore: there is no column "{title}". Did you mean "{meant}"?')
