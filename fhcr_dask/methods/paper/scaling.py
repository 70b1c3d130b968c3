"""Variance scaling (section 6.4): links to unknown regions count K_U times less, K_U cross-validated."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import MinLen

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Earlier, Part, Training
from fhcr_dask.core.parameters import AtLeastOne, Positive
from fhcr_dask.methods.paper.gaussian_links import FeaturesAndLinks, FromFeatures
from fhcr_dask.methods.shared.rehearsal import rehearsal


@dataclass(frozen=True, kw_only=True)
class ScaledLinks(FromFeatures):
    """K_U is chosen once for each rung of a ladder of N_k, so a live forecast needs no validation run."""

    choices: Annotated[tuple[Positive, ...], MinLen(1)] = (2.0, 4.0, 8.0)
    validation_votes: AtLeastOne = 15
    validation_trials: AtLeastOne = 6

    def _candidates(self) -> list[FeaturesAndLinks]:
        return [
            FeaturesAndLinks(self.links, self.bootstrap, self.iterations, choice, features=self.features)
            for choice in self.choices
        ]

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), Earlier(self._candidates()[0], self.validation_votes)]

    def fit(self, training: Training) -> Arrays:
        panel, earlier = training.panel, training.earlier(self.validation_votes)
        votes = np.arange(earlier.panel.n_votes, panel.n_votes)
        random, ladder = np.random.default_rng(0), _ladder(panel.n_regions)
        errors = np.zeros((len(ladder), len(self.choices)))
        for _ in range(self.validation_trials):
            order = random.permutation(panel.n_regions)
            for rung, n_known in enumerate(ladder):
                day = rehearsal(training, votes, order[:n_known])
                answers = day.answers
                scored = np.maximum(np.isfinite(answers).sum(0), 1)
                for choice, candidate in enumerate(self._candidates()):
                    miss = earlier.predict(candidate, day.evidence).mean[day.rows] - answers
                    errors[rung, choice] += np.sqrt(np.nansum(np.square(miss), 0) / scored).sum()
        return {"n_known": ladder, "unknown_variance": np.array(self.choices)[errors.argmin(1)]}

    def inflation(self, training: Training, evidence: Evidence, graph: Graph) -> float:
        fitted = training[self]
        nearest = np.abs(np.log(fitted["n_known"] / max(len(evidence.known), 1))).argmin()
        return float(fitted["unknown_variance"][nearest])


def _ladder(regions: int) -> Array:
    """1, 5, 10, 50, ... and nine tenths of the regions."""
    top = max(regions * 9 // 10, 1)
    rungs = np.outer(10 ** np.arange(7), [1, 5]).ravel()
    return np.r_[rungs[rungs < top], top]
