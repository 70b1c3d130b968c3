"""Links chosen by a score of likeness, found in blocks so that no regions x regions matrix is held."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Links, Part, Training
from fhcr_dask.core.panel import Panel

BYTES_PER_EDGE = 70  # at the peak of sorting them
_BLOCK_CELLS = 4_000_000


@dataclass(frozen=True)
class Score(Part):
    """How alike two regions are; higher is more alike."""

    def scorer(self, training: Training) -> Callable[[Array], Array]:
        """A function from some regions' indices to their scores against all: those x regions."""
        raise NotImplementedError(f"{type(self).__name__} does not define scorer()")


@dataclass(frozen=True)
class Scored(Links):
    """Each region's `top` highest scores, and all others that reach `threshold`.

    With `weighted`, a link weighs its score, and one whose score is not positive is dropped.
    """

    score: Score
    top: int = 0
    threshold: float | None = None
    weighted: bool = False

    def fit(self, training: Training) -> Arrays:
        regions = training.panel.n_regions
        scorer = self.score.scorer(training)
        blocks = np.array_split(np.arange(regions), min(regions**2 // _BLOCK_CELLS + 1, regions))
        edges = zip(*(self.select(rows, scorer(rows)) for rows in blocks), strict=True)
        return Graph.from_edges(regions, *map(np.concatenate, edges)).to_table()

    def select(self, rows: Array, scores: Array) -> tuple[Array, Array, Array]:
        scores = np.fmax(scores, -np.inf)  # a NaN score is no link
        scores[np.arange(len(rows)), rows] = -np.inf
        chosen = np.zeros(scores.shape, bool) if self.threshold is None else scores >= self.threshold
        if top := min(self.top, scores.shape[1] - 1):
            np.put_along_axis(chosen, np.argpartition(scores, -top, axis=1)[:, -top:], True, axis=1)
        focal, neighbour = np.divmod(np.flatnonzero(chosen), scores.shape[1])
        score = scores[focal, neighbour]
        keep = score > (0 if self.weighted else -np.inf)
        return rows[focal[keep]], neighbour[keep], score[keep] if self.weighted else np.ones(keep.sum())

    def edges(self, panel: Panel) -> float:
        degree = min(self.top, panel.n_regions) if self.threshold is None else _sampled_degree(self, panel)
        return degree * panel.n_regions

    def memory(self, panel: Panel) -> float:
        return BYTES_PER_EDGE * self.edges(panel)


@lru_cache(64)
def _sampled_degree(links: Scored, panel: Panel) -> float:
    rows = sample_rows(panel)
    return len(links.select(rows, links.score.scorer(Training(panel))(rows))[0]) / len(rows)


def sample_rows(panel: Panel) -> Array:
    """A few regions from which to estimate the size of a link set."""
    return np.unique(np.linspace(0, panel.n_regions - 1, 64).astype(int))
