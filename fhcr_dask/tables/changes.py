"""Earlier results on today's boundaries."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.tables.cells import ResultCells
from fhcr_dask.tables.labels import Labels, fold
from fhcr_dask.tables.table import Note, Table

Origins = dict[str, list[str]]  # for a region that took in others, or a part of one: these, the largest first
_OTHER_SIZE = 2


def on_new_boundaries(
    cells: ResultCells, changes: pd.DataFrame, votes: list[str], dates: Array | None
) -> tuple[ResultCells, Origins]:
    """Sum merged regions, and share out split ones.

    A change applies to the votes before it. An id that it dissolves for good is replaced in any vote.
    """
    known_days = np.full(len(votes), "NaT", "datetime64[D]") if dates is None else dates
    days = np.append(known_days, np.datetime64("NaT"))[cells.vote.distinct.index_in(votes)]
    ids = Labels.tidied(np.arange(2 * len(changes)), [*changes["old"], *changes["new"]])
    in_results = ids.index_in(cells.region.names)
    codes = np.where(in_results < 0, len(cells.region.names) + ids.codes, in_results)
    names = cells.region.names + ids.names
    changes = changes.assign(old=codes[: len(changes)], new=codes[len(changes) :])
    affected = np.isin(cells.region.codes, codes)
    if not affected.any():
        return cells, {}
    items = np.flatnonzero(affected)
    pieces = pd.DataFrame({"item": items, "old": cells.region.codes[items], "vote": cells.vote.codes[items]})
    pieces = pieces.assign(part=1.0, given=cells.given[items])
    last_arises = changes.groupby("new")["step"].max()
    for step, of_day in changes.groupby("step"):
        comes_back = pieces["old"].map(last_arises) >= step
        is_later = days[pieces["vote"]] >= of_day["date"].to_numpy()[0]
        due = pieces["old"].isin(of_day["old"]) & ~(comes_back & is_later)
        if (unclear := due & comes_back & (dates is None) & ~pieces["old"].isin(of_day["new"])).any():
            reused = names[pieces["old"][unclear].iloc[0]]
            raise InputError(
                f'mergers: the id "{reused}" is dissolved and used again, so the votes need dates.'
            )
        if due.any():
            pieces = pd.concat([pieces[~due], _moved(pieces[due], of_day, pieces)], ignore_index=True)
    whole, origins = _summed(cells, pieces, names)
    kept = replace(cells, region=Labels(cells.region.codes, names))[~affected]
    return _in_file_order(kept, whole), origins


def _moved(due: pd.DataFrame, changes: pd.DataFrame, pieces: pd.DataFrame) -> pd.DataFrame:
    moves = due.reset_index().merge(changes[["old", "new", "share"]])
    present = pd.MultiIndex.from_frame(pieces.loc[pieces["given"], ["vote", "old"]])
    heir_exists = pd.MultiIndex.from_frame(moves[["vote", "new"]]).isin(present)
    stays = moves["old"] == moves["new"]
    survives = stays.groupby(moves["index"]).transform("any")
    # Unless a share says how much, what a region hands to a neighbour is taken to be empty land.
    moves = moves[~(survives & ~stays & heir_exists & moves["share"].isna())]
    share = moves["share"].fillna(1)
    part = moves["part"] * share / share.groupby(moves["index"]).transform("sum")
    return moves.assign(old=moves["new"], part=part)[due.columns]


def _summed(cells: ResultCells, pieces: pd.DataFrame, names: list[str]) -> tuple[ResultCells, Origins]:
    parts = cells[pieces["item"].to_numpy()]
    region, part = pieces["old"].to_numpy(), pieces["part"].to_numpy()
    target = pd.factorize(region * np.int64(len(cells.vote.names)) + parts.vote.codes)[0]
    size = np.where(parts.given, part * (1 if parts.valid is None else np.nan_to_num(parts.valid)), 0)

    def total(figures: Array) -> Array:
        return pd.DataFrame(figures).groupby(target).sum(min_count=1).to_numpy()

    # A source may list the new region beside its parts, with their sum.
    is_own = region == parts.region.codes
    repeats = is_own & (size > 0) & (parts.valid is not None) & (2 * size == total(size)[target, 0])
    repeats &= np.bincount(target)[target] > 2
    counted = ~np.isin(target, target[repeats]) | repeats
    size, part = size * counted, part * counted

    order = np.lexsort((-size, ~is_own, target))
    chief = order[np.unique(target[order], return_index=True)[1]]
    weight = total(size)
    whole = replace(
        parts[chief],
        region=Labels(region[chief], names),
        value=total(parts.value * size[:, None]) / np.where(weight > 0, weight, np.nan),
        valid=None if parts.valid is None else total(parts.valid * part)[:, 0],
        eligible=None if parts.eligible is None else total(parts.eligible * part)[:, 0],
    )
    sizes = pd.Series(size).groupby([region, parts.region.codes]).mean().sort_values(ascending=False)
    origins: Origins = {}
    for new, old in sizes.index:
        if new != old:
            origins.setdefault(names[new], []).append(names[old])
    return whole, origins


def _in_file_order(one: ResultCells, other: ResultCells) -> ResultCells:
    def both(name: str) -> Array | None:
        return (
            None if getattr(one, name) is None else np.concatenate([getattr(one, name), getattr(other, name)])
        )

    arrays = {name: both(name) for name in ("row", "value", "valid", "eligible", "party_row")}
    labels = {
        name: Labels(np.r_[getattr(one, name).codes, getattr(other, name).codes], getattr(one, name).names)
        for name in ("region", "vote")
    }
    joined = replace(one, **arrays, **labels)  # type: ignore[arg-type]
    return joined[np.argsort(joined.row, kind="stable")]


def note_reused_ids(table: Table, cells: ResultCells, votes: list[str], merged: Origins) -> None:
    """An id whose name and size change at once has probably passed to another place."""
    if not table.has("name") or cells.valid is None:
        return
    name = table.labels("name")[cells.row]
    a_name = np.full(len(cells.region.names), -1)
    named = (name.codes >= 0) & cells.given
    a_name[cells.region.codes[named]] = name.codes[named]
    renamed = cells.region.codes[named & (a_name[cells.region.codes] != name.codes)]
    items = np.flatnonzero(named & np.isin(cells.region.codes, renamed))
    items = items[np.lexsort((cells.vote[items].index_in(votes), cells.region.codes[items]))]
    before, after = items[:-1], items[1:]
    growth = cells.valid[after] / cells.valid[before]
    is_reused = (cells.region.codes[before] == cells.region.codes[after]) & (
        name.codes[before] != name.codes[after]
    )
    is_reused &= np.maximum(growth, 1 / growth) > _OTHER_SIZE
    explained = set(map(fold, merged))
    for was, now in list(zip(before[is_reused], after[is_reused], strict=True))[:20]:
        if fold(region := cells.region.at(now)) not in explained:
            text = (
                f'the id "{region}" seems reused: its name and size changed, from "{name.at(was)}" with '
                f'{cells.valid[was]:,.0f} votes to "{name.at(now)}" with {cells.valid[now]:,.0f}. '
                "If it is another place, list the change in mergers"
            )
            table.notes.append(Note(table.place(cells.row[now]), text))
