"""A seeded, synthetic country with the size and structure of Switzerland. None of it is real."""

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.panel import Panel

_REGIONS, _KM = 2352, np.array([290.0, 150.0])
_PARTIES, _AXES, _GROUPS, _WAVES = 13, 6, 26, 48


def synthetic_country(regions: int = _REGIONS, votes: int = 281, seed: int = 0) -> Panel:
    """Regions lean along a few axes and with their group and surroundings; parties hint at each vote.

    The area grows with the number of regions, so that a region has as many neighbours at any size.
    """
    random = np.random.default_rng(seed)
    extent = _KM * np.sqrt(regions / _REGIONS)
    place = random.random((regions, 2)) * extent
    capitals = place[: min(_GROUPS, max(regions // 10, 1))]
    group = np.square(place[:, None] - capitals).sum(2).argmin(1)
    language = np.digitize(place[:, 0] / extent[0], [0.28, 0.88, 0.97])[:, None] == np.arange(4)
    population = np.exp(random.normal(6.9, 1.3, regions)).round() + 30

    def smooth(kilometres: float, columns: int) -> Array:
        phase = place @ random.normal(0, 1 / kilometres, (2, _WAVES)) + random.uniform(0, 2 * np.pi, _WAVES)
        return np.cos(phase) @ random.normal(0, np.sqrt(2 / _WAVES), (_WAVES, columns))

    leaning = 0.7 * smooth(30, _AXES) + 0.7 * random.normal(size=(regions, _AXES))
    leaning[:, 0] = 0.4 * leaning[:, 0] + 2.2 * language[:, 0]
    leaning[:, 1] = 0.7 * leaning[:, 1] + 0.5 * (np.log(population) - 6.9)
    leaning -= leaning.mean(0)
    census = leaning @ random.normal(size=(_AXES, 18)) + random.normal(0, 2, (regions, 18))

    stance = random.normal(size=(votes, _AXES))
    opinion = stance @ random.normal(size=(_AXES, _PARTIES)) + random.normal(0, 2, (votes, _PARTIES))
    recommendations = np.sign(opinion) * (np.abs(opinion) > 0.5)
    level = recommendations @ random.uniform(0, 0.3, _PARTIES) + random.normal(0, 0.45, votes)
    log_odds = level + (leaning * [0.24, 0.16, 0.12, 0.1, 0.08, 0.06]) @ stance.T
    log_odds += random.normal(0, 0.13, (len(capitals), votes))[group] + 0.12 * smooth(10, votes)
    log_odds += random.normal(size=(regions, votes)) * np.sqrt(0.015 + 12 / population)[:, None]
    shares = 1 / (1 + np.exp(-log_odds))
    return Panel(
        regions=np.char.add("synthetic-", np.arange(1, regions + 1).astype(str)),
        votes=np.char.add("synthetic-vote-", np.arange(1, votes + 1).astype(str)),
        values=shares,
        name=f"A country of {regions:,} regions",
        synthetic=True,
        region_features=np.column_stack([census, population, language, place]),
        region_feature_names=(
            *(f"census {i + 1}" for i in range(18)),
            "population",
            *(f"language {i + 1}" for i in range(4)),
            "x",
            "y",
        ),
        weights=population,
        coordinates=place,
        groups=np.char.add("canton ", (group + 1).astype(str)),
        vote_features=recommendations,
        vote_feature_names=tuple(f"party {i + 1}" for i in range(_PARTIES)),
        official=population @ shares / population.sum(),
    )
