"""An election's returns: its parties under the names that the data have for them, a row for each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.panel import Panel
from fhcr_dask.tables.cells import ResultCells, with_whole_counts
from fhcr_dask.tables.labels import fold, tidy
from fhcr_dask.tables.parties import OTHER, is_long, read_parties
from fhcr_dask.tables.spec import ROLES
from fhcr_dask.tables.spelling import near_spelling
from fhcr_dask.tables.table import Table


def read_party_returns(table: Table, panel: Panel) -> ResultCells:
    if not is_long(table) and table.has("yes") and table.has("no") and not table.reading.titles("parties"):
        raise InputError(f"{table.name} has yes and no, but the data hold elections. Give party and count.")
    heirs = [] if panel.predecessors is None else panel.predecessors[:, 0].tolist()
    stated = [*map(tidy, table.reading.parties), *table.reading.named_parties(), *heirs]
    earlier = [] if panel.parties is None else panel.parties.tolist()
    known = {fold(party): party for party in (OTHER, *stated, *earlier)}
    features = [name.rpartition("=")[0] or name for name in panel.vote_feature_names]
    table = replace(
        table, reading=table.reading.model_copy(update={"ignore": table.reading.ignore + features})
    )
    cells = with_whole_counts(table, read_parties(table, True, list(known.values())))
    assert cells.parties is not None
    cells = replace(cells, parties=[known.get(fold(party), party) for party in cells.parties])
    _refuse_misspelt(table, cells, list(known.values())[::-1], bool(earlier))
    return cells


def _refuse_misspelt(table: Table, cells: ResultCells, known: list[str], has_history: bool) -> None:
    """Two names are two parties if some region lists both."""
    assert cells.parties is not None and cells.party_row is not None
    listed, parties = cells.party_row >= 0, np.array(cells.parties, str)
    mapped = set(map(fold, table.reading.titles("party") + table.reading.titles("parties")))
    cure = 'If it is a new party, list it under [data.parties]: "{}" = [].'
    for place, party in enumerate(cells.parties):
        if party in known:
            continue
        if not is_long(table) and has_history and fold(party) not in mapped and not table.reading.positions():
            raise InputError(
                f'{table.name}: the column "{party}" is not a party of the data.{suggest(party, known)} '
                f"{cure.format(party)} If it is no party, list it in data.ignore."
            )
        rivals = parties[listed[listed[:, place]].any(0)] if is_long(table) else parties
        if meant := near_spelling(party, (name for name in (*known, *parties[:place]) if name not in rivals)):
            rows = cells.party_row[listed[:, place], place]
            where = table.place(rows.min()) if is_long(table) and len(rows) else table.name
            raise InputError(
                f'{where}: party "{party}" is not in the data. Did you mean "{meant}"? {cure.format(party)}'
            )
    absent = [party for party in known if party not in parties and party != OTHER]
    for key in [] if is_long(table) else table.others(ROLES):
        if key not in mapped and key not in map(fold, parties) and (meant := near_spelling(key, absent)):
            raise InputError(
                f'{table.name}: the column "{table.titles[key]}" is not a party of the data. Did you mean '
                f'"{meant}"? If not, list it in data.ignore.'
            )


def by_party(
    rows: pd.DataFrame, table: Table, cells: ResultCells, faulty: Array, panel: Panel
) -> pd.DataFrame:
    """The cells' rows, once for each party that the region lists."""
    assert cells.parties is not None and cells.party_row is not None
    parties, listed, value = list(cells.parties), cells.party_row >= 0, cells.value
    # A region in which some party has not reported is not complete.
    rows["final"] = rows["final"].mask(cells.given & (listed & np.isnan(value)).any(1), 0)
    if (silent := ~np.asarray(listed.any(1))).any():
        listed = listed | (silent[:, None] & _may_stand(panel, rows["index"].to_numpy(), parties))
    cell, party = np.nonzero(listed)
    own_row = np.where(cells.party_row[cell, party] < 0, cells.row[cell], cells.party_row[cell, party])
    return (
        rows.iloc[cell]
        .assign(row=table.rows[own_row], party=np.array(parties, str)[party])
        .assign(value=np.where(faulty[cell], np.nan, value[cell, party]))
        .reset_index(drop=True)
    )


def _may_stand(panel: Panel, index: Array, parties: list[str]) -> Array:
    """For regions that are listed with no party: all but those that stayed away from it last time."""
    stays_away = np.zeros((panel.n_regions + 1, len(parties)), bool)
    if panel.parties is not None and panel.n_votes:
        voted = panel.present[:, -1]
        for column in np.flatnonzero(panel.column_votes == panel.n_votes - 1):
            if panel.parties[column] in parties:
                stays_away[:-1, parties.index(panel.parties[column])] = voted & np.isnan(
                    panel.values[:, column]
                )
    return ~stays_away[index] | stays_away[index].all(1, keepdims=True)
