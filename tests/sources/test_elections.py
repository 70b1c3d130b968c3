"""Real elections, tidied and as their offices publish them."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest

from fhcr_dask.tables.panels import make_panel
from tests.command import ROOT


def totals(panel, vote=-1):
    election = panel.select(np.array([vote]))
    counts = np.nansum(election.values * election.valid, 0).round().astype(int)
    return dict(zip(election.parties.tolist(), counts.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "regions", "vote", "valid"),
    [
        ("uk-2005-2019", 650, -1, 32_014_110),
        ("germany-2021-2025", 299, -1, 49_649_512),
        ("czechia-2017-2021", 14_899, -1, 5_375_090),
        ("us-2000-2020", 3106, -1, None),
        ("swiss-council-2019-2023", 2143, -1, None),
    ],
)
def test_the_tidy_sets(shared_data, name, regions, vote, valid):
    roles = ("results", "regions", "votes", "turnout", "arrivals")
    files = {role: file for role in roles for file in (shared_data / name).glob(f"{role}.csv*")}
    panel = make_panel(**files)
    plain = pd.read_csv(files["results"], dtype={"vote": str}).query(f"vote == '{panel.votes[vote]}'")
    assert panel.n_regions == regions
    assert totals(panel, vote) == plain.groupby("party")["count"].sum().to_dict()
    assert np.nansum(panel.valid[:, vote]) == (valid or plain["count"].sum())


def as_in_the_manual(file):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/own-data.md").read_text(), re.DOTALL)
    data = next(tomllib.loads(block)["data"] for block in blocks if f'"{file.name}"' in block)
    return make_panel(**data | {"results": file})


@pytest.mark.parametrize("file", ["by-candidate", "by-constituency-csv"])
def test_the_commons_library_files(shared_data, file):
    panel = as_in_the_manual(shared_data / f"uk-2005-2019/raw/HoC-GE2019-results-{file}.csv")
    counts = {party.lower(): count for party, count in totals(panel).items()}
    assert (panel.n_regions, len(panel.group_names), sum(counts.values())) == (650, 12, 32_014_110)
    assert (counts["con"], counts["lab"], counts["snp"]) == (13_966_454, 10_269_051, 1_242_380)
    assert (panel.arrivals is not None) == (file == "by-constituency-csv")


def test_the_federal_returning_officers_file(shared_data):
    file = shared_data / "germany-2021-2025/raw/kerg.csv"
    panel = as_in_the_manual(file)
    nation = next(line for line in file.read_text().splitlines() if line.startswith("99;")).split(";")
    valid, spd, cdu, csu = (int(nation[column]) for column in (18, 22, 26, 42))
    counts = totals(panel)
    assert (panel.n_regions, len(panel.group_names)) == (299, 16)
    assert (sum(counts.values()), counts["SPD"], counts["Union"]) == (valid, spd, cdu + csu)
