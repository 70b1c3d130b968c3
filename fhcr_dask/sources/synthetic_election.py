"""Seeded, synthetic elections in a country that does not exist."""

from typing import NamedTuple

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.outcome import COMPOSITION
from fhcr_dask.core.panel import Panel

REGIONS, ELECTIONS = 400, 4
_AXES, _GROUPS, _KM_A_REGION = 3, 8, 12.0
_FIRST_YEAR, _TERM, _POLLS_CLOSE = 2008, 4, 18 * 3600


class _Party(NamedTuple):
    name: str
    strength: float
    stance: tuple[float, float, float]  # its appeal along each axis on which regions lean
    elections: range = range(100)
    is_regional: bool = False  # it stands in the first group alone


_PARTIES = (
    _Party("Blue", 30, (0.3, -0.15, 0.0)),
    _Party("Coast", 22, (0.0, 0.0, 0.2), is_regional=True),
    _Party("Green", 6, (-0.2, 0.35, -0.1)),
    _Party("Grey", 4, (0.1, -0.2, 0.2), range(3)),
    _Party("Other", 5, (0.0, 0.05, 0.0)),
    _Party("Red", 29, (-0.3, 0.1, 0.05)),
    _Party("Teal", 5.5, (0.0, 0.2, 0.25), range(4, 100)),
    _Party("Violet", 9, (0.15, -0.3, 0.15), range(3, 100)),
    _Party("Yellow", 12, (0.1, 0.2, -0.25)),
)


def synthetic_election(regions: int = REGIONS, votes: int = ELECTIONS, seed: int = 0) -> Panel:
    """Regions lean along three axes, on which the parties move between elections. Small regions report first.

    More `votes` add later elections and leave the earlier ones as they are.
    """
    random = np.random.default_rng(seed)
    place = random.random((regions, 2))
    group = np.square(place[:, None] - place[: min(_GROUPS, regions // 10)]).sum(2).argmin(1)
    size = random.normal(size=regions)
    electorate = np.exp(8 + 0.8 * size).round() + 50
    leaning = 0.7 * random.normal(size=(regions, _AXES)) + np.sin(place @ random.normal(0, 4, (2, _AXES)))
    leaning[:, 1] = 0.6 * leaning[:, 1] + 0.8 * size
    census = leaning + random.normal(0, 0.8, leaning.shape)
    loyalty = random.normal(0, 0.12, (regions, len(_PARTIES)))
    years = _FIRST_YEAR + _TERM * np.arange(votes)
    dates = np.array([f"{year}-06-01" for year in years], "datetime64[D]")

    counts = np.stack(
        [_counts(random, number, leaning, loyalty, group, electorate) for number in range(votes)], 1
    )
    valid = np.nansum(counts, 2)
    party_votes, parties = np.nonzero(~np.isnan(counts).all(0))
    delay = np.random.default_rng([seed, 1]).normal(size=(votes, regions)).T + size[:, None]
    return Panel(
        regions=np.char.add("synthetic-", np.arange(1, regions + 1).astype(str)),
        votes=np.char.add("synthetic-", years.astype(str)),
        values=(counts / valid[..., None])[:, party_votes, parties],
        outcome=COMPOSITION,
        name=f"Elections in {regions:,} regions",
        synthetic=True,
        region_features=np.column_stack([census, np.log(electorate)]),
        region_feature_names=(*(f"census {i + 1}" for i in range(_AXES)), "log electorate"),
        weights=electorate,
        coordinates=place * _KM_A_REGION * np.sqrt(regions),
        groups=np.char.add("province ", (group + 1).astype(str)),
        dates=dates,
        valid=valid,
        eligible=np.repeat(electorate[:, None], votes, 1),
        arrivals=dates.astype("datetime64[s]").astype(float)
        + _POLLS_CLOSE
        + (7200 * np.exp(0.4 * delay)).round(),
        parties=np.array([party.name for party in _PARTIES])[parties],
        party_votes=party_votes,
    )


def early_returns(reported: int = 40) -> str:
    """A CSV file of the next election, in which the regions yet to report have empty counts."""
    night = synthetic_election(votes=ELECTIONS + 1).select(slice(-1, None))
    assert night.arrivals is not None and night.valid is not None and night.parties is not None
    lines = ["region,vote,party,count"]
    for turn, region in enumerate(np.argsort(night.arrivals[:, 0], kind="stable")):
        for party, count in zip(night.parties, night.values[region] * night.valid[region], strict=True):
            if not np.isnan(count):
                cell = round(count) if turn < reported else ""
                lines.append(f"{night.regions[region]},{night.votes[0]},{party},{cell}")
    return "\n".join(lines) + "\n"


def _counts(
    random: np.random.Generator, number: int, leaning: Array, loyalty: Array, group: Array, electorate: Array
) -> Array:
    """One election, as regions x parties. NaN where a party does not stand."""
    n_regions, n_parties = loyalty.shape
    stances = np.array([party.stance for party in _PARTIES]) + random.normal(0, 0.05, (n_parties, _AXES))
    appeal = np.log([party.strength for party in _PARTIES]) + random.normal(0, 0.15, n_parties)
    appeal = appeal + leaning @ stances.T + loyalty + random.normal(0, 0.05, loyalty.shape)
    appeal += random.normal(0, 0.05, (_GROUPS, n_parties))[group]
    stands = np.column_stack(
        [(number in party.elections) & ((group == 0) | (not party.is_regional)) for party in _PARTIES]
    )
    support = np.exp(appeal) * stands
    interest = random.normal(0.8, 0.15) + leaning @ random.normal(0.05, 0.04, _AXES)
    turnout = 1 / (1 + np.exp(-interest - random.normal(0, 0.08, n_regions)))
    voters = random.binomial(electorate.astype(int), turnout)
    return np.where(stands, random.multinomial(voters, support / support.sum(1, keepdims=True)), np.nan)
