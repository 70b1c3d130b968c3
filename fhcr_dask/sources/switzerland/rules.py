"""The majority of the cantons, six of which count half."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import NO_GROUP
from fhcr_dask.core.totals import Results
from fhcr_dask.decisions.majorities import HALF, Decision, GroupMajority
from fhcr_dask.tables.labels import fold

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


class TieBreak(GroupMajority):
    """The first option wins if its percentages of the people and of the cantons add up to more.

    That is Article 139b of the Constitution, and also holds where both agree.
    """

    def passes(self, results: Results) -> Array:
        lead = np.sign(np.nan_to_num(results("groups").value - 0.5).round(12))
        of_cantons = np.einsum("dgv,g->dv", lead, self.weights) / self.weights.sum()
        return results("nation").value[:, 0] + of_cantons / 2 > HALF


def tie_break(groups: Array, weights: Array) -> Decision:
    return TieBreak(weights=_cantonal_votes(groups))


def double_majority(groups: Array, weights: Array) -> Decision:
    return GroupMajority("swiss", weights=_cantonal_votes(groups))


def _cantonal_votes(groups: Array) -> Array:
    votes, is_named = np.zeros(len(groups)), groups != NO_GROUP
    votes[is_named] = np.where(np.isin(_canton_numbers(groups[is_named].tolist()), _HALF_CANTONS), 0.5, 1)
    return votes


def _canton_numbers(groups: list[str]) -> list[int]:
    numbers = [_NUMBERS.get(fold(group.partition("/")[0])) for group in groups]
    need = 'the rule "swiss" needs the 26 cantons as groups, by number, abbreviation or name'
    if None in numbers:
        raise InputError(f'{need}, and "{groups[numbers.index(None)]}" is none of them.')
    if not len(numbers) == len(set(numbers)) == len(_CANTONS):
        raise InputError(f"{need}, each once; the data have {len(numbers)} groups.")
    return [number for number in numbers if number]
