"""One Gaussian Markov field over all regions, of a bootstrap and links."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Links, Method, Part, Training
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.parameters import AtLeastOne, AtLeastZero
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.methods.links.ghost import undirected
from fhcr_dask.methods.network.factor import factor_bytes, factor_seconds
from fhcr_dask.methods.shared.centring import floored, level, prior_variance
from fhcr_dask.methods.shared.rehearsal import at_random, rehearsal_parts

_TOLERANCE = 1e-6  # of the spread of the training votes
_REHEARSALS, _REHEARSED_VOTES = 8, 30


@dataclass(frozen=True)
class GaussianField(Method):
    """-2 s log p(y) = sum_i (y_i - bootstrap_i)^2 + sum_{i<j} w_ij (y_i - y_j)^2, given the known regions.

    The weights w of an average unknown region sum to `coupling`. The scale s sets only the variances.
    """

    links: Links
    bootstrap: Method
    solver: Literal["exact", "mean-field", "belief-propagation", "gibbs"] = "belief-propagation"
    coupling: Annotated[float, Ge(0), Le(1e6)] = 2.0
    sweeps: AtLeastOne = 1000  # the most that a solver may take to converge
    samples: AtLeastOne = 200
    seed: AtLeastZero = 0

    def parts(self) -> Iterable[Part]:
        return [*super().parts(), *rehearsal_parts(self.links, self.bootstrap)]

    def fit(self, training: Training) -> Arrays:
        """For a ladder of N_k, the s at which this solver's variances match its errors on held-out votes."""
        n_known, scales = [], []
        earlier, days = at_random(training, _REHEARSALS, _REHEARSED_VOTES)
        for day in days:
            mean, variance = self.solve(earlier, day.evidence)
            squares = np.square(mean[day.rows] - day.answers) / variance[day.rows, None]
            squares = squares[np.isfinite(day.answers)]
            n_known.append(len(day.evidence.known))
            scales.append(floored(training, squares.mean() if len(squares) else prior_variance(training)))
        return {"n_known": np.array(n_known), "scale": np.array(scales)}

    def predict(self, training: Training, evidence: Evidence) -> Prediction:
        mean, variance = self.solve(training, evidence)
        fitted = training[self]
        scale = np.interp(np.log1p(len(evidence.known)), np.log1p(fitted["n_known"]), fitted["scale"])
        return Prediction(mean, scale * variance[:, None])

    def solve(self, training: Training, evidence: Evidence) -> tuple[Array, Array]:
        """Each region's means, and its variance at s = 1."""
        from fhcr_dask.methods.network.solvers import MarkovField

        shift, unknown = level(training, evidence), evidence.unknown
        mean = training.shared(self.bootstrap, evidence).mean - shift
        variance = np.zeros(evidence.n_regions)
        if len(unknown):
            rows = undirected(self.links.graph(training, evidence))[unknown]
            rows *= self.coupling * len(unknown) / (rows.sum() or 1)
            pull = mean[unknown] + rows[:, evidence.known] @ mean[evidence.known]
            spread = np.sqrt(prior_variance(training))
            field = MarkovField(1 + rows.sum(1), rows[:, unknown].sorted_indices(), pull / spread)
            start = mean[unknown] / spread
            solved, variance[unknown] = {
                "exact": field.exact,
                "mean-field": lambda: field.mean_field(start, self.sweeps, _TOLERANCE),
                "belief-propagation": lambda: field.belief_propagation(self.sweeps, _TOLERANCE),
                "gibbs": lambda: field.gibbs(start, self.sweeps, _TOLERANCE, self.samples, self.seed),
            }[self.solver]()
            mean[unknown] = spread * solved
        return mean + shift, variance

    def seconds(self, panel: Panel, votes: int) -> float:
        if self.solver == "exact":
            return 3 * factor_seconds(self.links, panel, votes)
        sweeps = self.samples if self.solver == "gibbs" else 50
        return 3e-3 + 5e-10 * sweeps * (votes + 8) * self.links.edges(panel)

    def memory(self, panel: Panel) -> float:
        if self.solver == "exact":
            return factor_bytes(self.links, panel)
        messages = panel.n_votes if self.solver == "belief-propagation" else 0
        return 16 * (messages + 10) * self.links.edges(panel)
