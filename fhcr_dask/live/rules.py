"""When a vote passes: by the popular majority, by a weighted majority of groups, or by both."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.tables.labels import fold

HALF = 0.5 + 1e-12  # a tie fails, however the sum was rounded
RULES = ("popular", "groups", "double", "swiss")

# In the order of their official numbers.
_CANTONS = (
    "ZH|Zürich|Zurich", "BE|Bern|Berne", "LU|Luzern|Lucerne", "UR|Uri", "SZ|Schwyz", "OW|Obwalden",
    "NW|Nidwalden", "GL|Glarus", "ZG|Zug", "FR|Fribourg|Freiburg", "SO|Solothurn", "BS|Basel-Stadt",
    "BL|Basel-Landschaft", "SH|Schaffhausen", "AR|Appenzell Ausserrhoden", "AI|Appenzell Innerrhoden",
    "SG|St. Gallen", "GR|Graubünden|Grisons", "AG|Aargau", "TG|Thurgau", "TI|Ticino|Tessin", "VD|Vaud|Waadt",
    "VS|Valais|Wallis", "NE|Neuchâtel|Neuenburg", "GE|Genève|Genf|Geneva", "JU|Jura",
)  # fmt: skip
_HALF_CANTONS = (6, 7, 12, 13, 15, 16)
_NUMBERS = {
    fold(name): number
    for number, names in enumerate(_CANTONS, 1)
    for name in (str(number), f"{number:02}", *names.split("|"))
}


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    needs_people: bool = True
    group_weights: Array | None = None  # None if groups have no say

    def group_votes(self, shares: Array) -> Array:
        """The weight of the groups that say yes, for shares of shape (..., groups)."""
        assert self.group_weights is not None
        return (shares > HALF) @ self.group_weights

    def groups_agree(self, shares: Array) -> Array:
        assert self.group_weights is not None
        return self.group_votes(shares) > HALF * self.group_weights.sum()


def make_rule(name: str, groups: Array, weights: Mapping[str, float]) -> Rule:
    """One of `RULES`, for these groups. A group that `weights` does not name weighs 1."""
    if name not in RULES:
        raise InputError(f'there is no rule "{name}".{suggest(name, RULES)} Choose from: {", ".join(RULES)}.')
    if name == "popular":
        return Rule(name)
    if not len(groups):
        raise InputError(f'the rule "{name}" needs a group for each region, which the data lack.')
    labels = groups.tolist()
    if name == "swiss":
        return Rule(name, True, np.where(np.isin(_canton_numbers(labels), _HALF_CANTONS), 0.5, 1))
    given = {fold(group): weight for group, weight in weights.items()}
    for group in weights:
        if fold(group) not in map(fold, labels):
            raise InputError(f'group_weights: there is no group "{group}".{suggest(group, labels)}')
    return Rule(name, name == "double", np.array([given.get(fold(group), 1.0) for group in labels]))


def _canton_numbers(groups: list[str]) -> list[int]:
    numbers = [_NUMBERS.get(fold(group.partition("/")[0])) for group in groups]
    need = 'the rule "swiss" needs the 26 cantons as groups, by number, abbreviation or name'
    if None in numbers:
        raise InputError(f'{need}, and "{groups[numbers.index(None)]}" is none of them.')
    if not len(numbers) == len(set(numbers)) == len(_CANTONS):
        raise InputError(f"{need}, each once; the data have {len(numbers)} groups.")
    return [number for number in numbers if number]
