"""What is known of the votes to come, from their returns or from a table like `votes`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.dates import dates_in_ids, read_dates
from fhcr_dask.tables.features import encode_like
from fhcr_dask.tables.labels import fold
from fhcr_dask.tables.spec import ROLES
from fhcr_dask.tables.spelling import near_spelling
from fhcr_dask.tables.table import Table


class ComingVotes(NamedTuple):
    features: Array  # votes x the panel's features; NaN where not given
    days: Array  # datetime64[D]; NaT if unknown
    titles: tuple[str, ...]  # empty if there is none


def describe_coming(
    table: Table, votes: list[str], names: Sequence[str], titled: Sequence[str]
) -> ComingVotes:
    """A vote's figures may stand in any of its rows, but may not differ. `titled` are roles that name it."""
    features, days = np.full((len(votes), len(names)), np.nan), dates_in_ids(votes)
    if not table.has("vote"):
        return ComingVotes(features, days, ("",) * len(votes))
    _refuse_misspelt(table, names)
    vote = table.labels("vote").index_in(votes)

    def of_votes(values: Array, what: str) -> Array:
        is_given, first = (vote >= 0) & ~np.isnan(values), np.full(len(votes), np.nan)
        given_for, rows = np.unique(vote[is_given], return_index=True)
        first[given_for] = values[is_given][rows]
        differs = is_given & (first[vote] != values)
        table.refuse(differs, f'"{what}" differs from an earlier row of this vote.')
        return first

    for place, column in enumerate(encode_like(table, names).T):
        if not np.isnan(column).all():
            features[:, place] = of_votes(column, names[place])
    if table.has("date"):
        # Returns may be dated by the day on which they came, so the earliest counts.
        dated = pd.Series(read_dates(table, "date")).groupby(vote).min().reindex(range(len(votes)))
        days = np.where(dated.isna(), days, dated.to_numpy("datetime64[D]"))
    titles = [""] * len(votes)
    for role in filter(table.has, titled):
        labels = table.labels(role)
        for row in np.unique(np.where(labels.codes < 0, -1, vote), return_index=True)[1]:
            if vote[row] >= 0:
                titles[vote[row]] = titles[vote[row]] or labels.at(row)
    return ComingVotes(features, days, tuple(titles))


def _refuse_misspelt(table: Table, names: Sequence[str]) -> None:
    features = {fold(name.partition("=")[0]) for name in names} | set(map(fold, names))
    lacking = sorted(features - set(table.columns))
    for key in table.others(ROLES):
        if key not in features and (meant := near_spelling(key, lacking)):
            raise InputError(
                f'{table.name}: the column "{table.titles[key]}" is not a feature of the data. '
                f'Did you mean "{meant}"? If not, list it in data.ignore.'
            )
