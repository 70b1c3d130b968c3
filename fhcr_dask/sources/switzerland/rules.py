"""The majority of the cantons, six of which count half."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.decisions.majorities import Decision, GroupMajority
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


def double_majority(groups: Array, weights: Array) -> Decision:
    return GroupMajority(
        "swiss", weights=np.where(np.isin(_canton_numbers(groups.tolist()), _HALF_CANTONS), 0.5, 1)
    )


def _canton_numbers(groups: list[str]) -> list[int]:
    numbers = [_NUMBERS.get(fold(group.partition("/")[0])) for group in groups]
    need = 'the rule "swiss" needs the 26 cantons as groups, by number, abbreviation or name'
    if None in numbers:
        raise InputError(f'{need}, and "{groups[numbers.index(None)]}" is none of them.')
    if not len(numbers) == len(set(numbers)) == len(_CANTONS):
        raise InputError(f"{need}, each once; the data have {len(numbers)} groups.")
    return [number for number in numbers if number]
