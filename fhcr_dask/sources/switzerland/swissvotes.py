"""The recommendations of the Swiss government and parties, from the Swissvotes data set."""

from pathlib import Path

import numpy as np
import pandas as pd

from fhcr_dask.core.arrays import Array
from fhcr_dask.tables.files import read_table
from fhcr_dask.tables.numbers import read_numbers
from fhcr_dask.tables.spec import Reading

_PARTIES = ("fdp", "sps", "svp", "mitte", "evp", "gps", "glp", "pda", "sd", "edu", "lega")
_FOR, _AGAINST, _DID_NOT_EXIST = 1, 2, 9999
_TITLE = "titel_kurz_e"  # short, and in English


def read_recommendations(path: str | Path) -> pd.DataFrame:
    """A table like `votes`, under the feed's ids and with coming votes: 1 for, -1 against, otherwise 0.

    A cell that Swissvotes leaves empty, as it does until a party has decided, is NaN.
    """
    table = read_table(Path(path), Reading(), ["anr", "br-pos"])

    def codes(title: str) -> Array:
        return read_numbers(table, table.need(title)[0])

    stances = {"government": codes("br-pos")} | {party: codes(f"p-{party}") for party in _PARTIES}
    # The Centre continues the CVP.
    stances["mitte"] = np.where(stances["mitte"] == _DID_NOT_EXIST, codes("p-cvp"), stances["mitte"])
    table.refuse(np.isnan(codes("anr")), "the vote has no number.")
    votes = pd.DataFrame(
        {
            name: np.select([code == _FOR, code == _AGAINST, np.isnan(code)], [1, -1, np.nan])
            for name, code in stances.items()
        }
    )
    votes.insert(0, "vote", (10 * codes("anr")).round().astype(int).astype(str))
    if table.has(_TITLE):
        votes["title"] = table.labels(_TITLE).texts()
    return votes
