"""The largest inputs that are read. Each is far above real use, and is checked before the work it guards."""

from fhcr_dask.core.errors import InputError

FILE_BYTES = 2**30  # after decompression
SNAPSHOT_BYTES = 2**26
REGIONS = 500_000
VOTES = 20_000
PARTIES = 2_000  # in all votes together
CELLS = 100_000_000  # of any one table: regions x votes, rows x features, a Parquet file, a sheet
COLUMNS = 60_000
LABELS = 1_000_000  # different texts in one column
CATEGORIES = 500


def at_most(count: int, limit: int, what: str, place: str) -> None:
    if count > limit:
        raise InputError(f"{place} has {count:,} {what}, over the limit of {limit:,}. Use a part of it.")
