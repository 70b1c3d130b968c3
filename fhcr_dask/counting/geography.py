"""Returns of regions that the data do not have under that name: merged, split, new or misspelt."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.method import Training
from fhcr_dask.core.turnout import usual_turnout
from fhcr_dask.tables.labels import fold
from fhcr_dask.tables.mergers import merged

_ALIKE, _SOMEWHAT_ALIKE = 0.8, 0.5  # two names; the second is enough for a city with about the same votes
_SAME_SIZE, _CITY = 1.5, 0.005  # a ratio of votes; a part of the nation's
_COMPARED = 20  # of the largest unknown regions, since each is compared with every name in the data


@dataclass(frozen=True, eq=False)
class Geography:
    """What has become of regions: an id has one heir after a merger, and several after a split."""

    heirs: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def matched(self, rows: pd.DataFrame, regions: Array) -> pd.DataFrame:
        """One vote's rows, with the regions that the data hold as one summed, and awaited heirs added."""
        if not self.heirs or _are_all_known(rows):
            return rows
        known, unknown = pd.Index(regions.tolist()), set(rows["region"][rows["index"] < 0].tolist())
        into = {
            old: new[0] for old in unknown if len(new := self.heirs.get(old, ())) == 1 and new[0] in known
        }
        rows = self._summed(rows, into, known) if into else rows
        listed = set(rows["region"].tolist())
        siblings = {one for old in regions[self.replaced(rows, regions)].tolist() for one in self.heirs[old]}
        awaited = pd.DataFrame(
            {
                "region": sorted(siblings - listed - set(regions.tolist())),
                "index": -1,
                "name": "",
                "group": "",
            }
        )
        return pd.concat([rows, awaited], ignore_index=True) if len(awaited) else rows

    def _summed(self, rows: pd.DataFrame, into: dict[str, str], known: pd.Index) -> pd.DataFrame:
        """A sum is unfinished while any of its parts is."""
        is_part = rows["region"].isin([*into, *into.values()])
        parts = rows[is_part]
        is_unfinished = ~(parts["valid"] > 0) & (parts["final"] != 1) | (parts["part"] < 1)
        parts = parts.assign(
            value=parts["value"] * parts["valid"], final=parts["final"].mask(is_unfinished, 0)
        )
        # `merged` keeps votes apart, and so an election's parties if they stand in for its votes.
        sums = merged(parts.assign(vote=parts.get("party", "")), into, ["value", "valid", "eligible"])
        valid = sums.groupby("region")["valid"].transform("max")
        sums = sums.assign(value=sums["value"] / valid, valid=valid, part=np.nan)
        return pd.concat(
            [rows[~is_part], sums.assign(index=known.get_indexer(sums["region"]))], ignore_index=True
        )

    def replaced(self, rows: pd.DataFrame, regions: Array) -> Array:
        """Whether each region has given way to one that the rows list."""
        is_replaced, labels = np.zeros(len(regions), bool), regions.tolist()
        if ended := self.heirs.keys() & labels:
            listed = set(rows["region"].tolist())
            gone = [old for old in ended - listed if not listed.isdisjoint(self.heirs[old])]
            is_replaced = np.isin(regions, gone)
        return is_replaced


def _are_all_known(rows: pd.DataFrame) -> bool:
    return bool((rows["index"].to_numpy() >= 0).all())


def _misspelt(training: Training, rows: pd.DataFrame, strict: bool) -> Iterator[tuple[str, int]]:
    """Each unknown region that looks like one of the data's, with the place of that one."""
    usual, has_reported = training.once(usual_turnout), np.zeros(training.panel.n_regions + 1, bool)
    has_reported[rows["index"][rows["value"].notna()]] = True
    unknown = rows[rows["index"] < 0].drop_duplicates("region").sort_values("valid", ascending=False)
    for region, valid in unknown[["region", "valid"]].to_numpy()[:_COMPARED]:
        likeness = _likeness(training, region)
        same_size = (valid < _SAME_SIZE * usual) & (usual < _SAME_SIZE * valid)
        is_city = (likeness >= _SOMEWHAT_ALIKE) & same_size & (usual > _CITY * usual.sum())
        is_alike = likeness >= _ALIKE
        is_near = np.where(has_reported[:-1], is_alike & (same_size | strict), is_alike | is_city)
        if is_near.any():
            yield region, int(np.argmax(likeness * is_near))


def _likeness(training: Training, region: str) -> Array:
    """From 0 to 1, for each region's id or name. Labels with other numbers in them are other regions."""
    letters, numbers = _parts(region)
    matcher, likeness = SequenceMatcher(None, b=letters), np.zeros(training.panel.n_regions)
    for place, theirs in training.once(_labels_by_numbers).get(numbers, ()):
        matcher.set_seq1(theirs)
        words = set(letters.split()), set(theirs.split())
        if all(words) and (words[0] <= words[1] or words[0] >= words[1]):  # as "Zurich" and "Zurich City"
            likeness[place] = max(likeness[place], _SOMEWHAT_ALIKE)
        if matcher.quick_ratio() >= _SOMEWHAT_ALIKE:
            likeness[place] = max(likeness[place], matcher.ratio())
    return likeness


def _labels_by_numbers(training: Training) -> dict[tuple[int, ...], list[tuple[int, str]]]:
    panel, found = training.panel, dict[tuple[int, ...], list[tuple[int, str]]]()
    for labels in (panel.regions, panel.region_names):
        for place, label in enumerate(() if labels is None else labels.tolist()):
            letters, numbers = _parts(label)
            found.setdefault(numbers, []).append((place, letters))
    return found


def _parts(label: str) -> tuple[str, tuple[int, ...]]:
    plain = "".join(
        sign for sign in unicodedata.normalize("NFKD", fold(label)) if not unicodedata.combining(sign)
    )
    return " ".join(re.findall(r"[^\W\d_]+", plain)), tuple(map(int, re.findall(r"\d{1,18}", plain)))


def without_misspelt(
    training: Training, rows: pd.DataFrame, name: str, strict: bool, lists_all: bool
) -> tuple[pd.DataFrame, list[str]]:
    """One vote's rows, and notes on its unknown regions. A misspelt one is an error if `strict`.

    Otherwise it is set aside, so that no region counts twice.
    """
    panel, notes = training.panel, list[str]()
    if _are_all_known(rows):
        return rows, notes
    for region, place in [] if lists_all else list(_misspelt(training, rows, strict)):
        is_it = rows["region"] == region
        meant = (panel.regions if panel.region_names is None or _parts(region)[1] else panel.region_names)[
            place
        ]
        fault = f'{name}, row {rows["row"][is_it].iloc[0]:.0f}: region "{region}" is not in the data.'
        fault += f' Did you mean "{meant}"?'
        if strict:
            raise InputError(f"{fault} If it is a new region, give it a row without counts in the results.")
        rows = rows[~is_it]
        notes.append(f"{fault} It is left out.")
    newcomers = rows["region"][rows["index"] < 0].unique()
    if len(newcomers):
        which = f'"{newcomers[0]}"' + (f" and {len(newcomers) - 1:,} more" if len(newcomers) > 1 else "")
        if (rows["index"] < 0).mean() > (0.5 if len(newcomers) > _COMPARED else 0.999):
            raise InputError(f"{name} does not fit the data, which lack {which}.")
        notes += [] if lists_all else [f"Not in the data, but counted in the totals: {which}."]
    return rows, notes
