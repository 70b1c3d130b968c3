"""Each known region as the other known regions predict it, whatever method makes the forecast.

    z = centre + F scores + noise

It takes about a millisecond, so that returns can be screened before the method sees them.
"""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.method import Part, Training
from fhcr_dask.methods.shared.conditioning import Factors
from fhcr_dask.methods.shared.gaps import complete

_FACTORS, _MOST_GROUPS, _HALF_LIFE = 20, 100, 60
_FOLDS = 5
_PRIOR_RETURNS = 8  # that the vote's volatility is assumed to have been seen in


@dataclass(frozen=True)
class ScreeningModel(Part):
    """A factor model of past votes, with an effect for each group."""

    def fit(self, training: Training) -> Arrays:
        panel = training.panel
        z = panel.outcome.to_model(complete(panel.values))
        weight = 0.5 ** (np.arange(panel.n_votes)[::-1] / _HALF_LIFE)
        weight /= weight.sum()
        level = z.mean(0)
        centre = z @ weight
        moved = z - level - (centre - level @ weight)[:, None]
        floor = 1e-6 * (z.var() or 1)
        spread = np.sqrt(np.square(moved) @ weight + floor)
        spread = np.hypot(spread, np.median(spread) / 2)[:, None]
        scaled, rank = moved / spread, min(_FACTORS, panel.n_votes // 4, panel.n_regions // 5)

        # Noise is measured on votes that the factors have not seen, as the coming vote will be.
        rest, fold = scaled.copy(), np.arange(panel.n_votes) % _FOLDS
        for number in range(_FOLDS):
            axes = _axes(scaled[:, fold != number] * np.sqrt(weight[fold != number]), rank)
            axes /= np.maximum(np.linalg.norm(axes, axis=0), 1e-300)
            rest[:, fold == number] -= axes @ (axes.T @ scaled[:, fold == number])
        rest *= spread

        columns = [np.full(len(z), 2 * np.sqrt(z.var())), *(_axes(scaled * np.sqrt(weight), rank) * spread).T]
        if 0 < len(panel.group_names) <= _MOST_GROUPS:
            members = panel.membership == np.arange(len(panel.group_names))[:, None]
            effects = members @ rest / members.sum(1, keepdims=True)
            columns += list(members * 2 * np.sqrt(np.square(effects) @ weight)[:, None])
        noise, seen = np.square(rest) @ weight, ~np.isnan(panel.values) @ weight / (weight @ weight)
        noise = (seen * noise + 3 * noise.mean()) / (seen + 3) + floor
        # A region that missed most votes has loadings that were filled in, and may move as far as any.
        missed = np.isnan(panel.values) @ weight
        noise += missed * rank / (seen + rank + 1) * np.quantile(np.square(spread), 0.95)
        return {"centre": centre, "factors": np.column_stack(columns), "noise": noise}


def _axes(matrix: Array, rank: int) -> Array:
    """The leading left singular vectors, each times its singular value."""
    return matrix @ np.linalg.eigh(matrix.T @ matrix)[1][:, ::-1][:, :rank]


class LeftOut:
    """For one set of known regions, factorised once."""

    def __init__(self, training: Training, known: Array) -> None:
        state = training[ScreeningModel()]
        self.centre, self.noise = state["centre"][known], state["noise"][known]
        self.factors = Factors.beside_noise(state["factors"][known], self.noise)
        self.precision = self.factors.precisions(1 / self.noise)

    def predict(self, z: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation of each, given the others, on the model's scale."""
        residual = z - self.centre
        error = self.factors.solve(residual, residual / self.noise) / self.precision
        squares = np.minimum(np.square(error) * self.precision, 9)
        volatility = (squares.sum() - squares + _PRIOR_RETURNS) / (len(z) - 1 + _PRIOR_RETURNS)
        return z - error, np.sqrt(volatility / self.precision)

    def cost(self, z: Array) -> Array:
        """Minus the log likelihood of each column, but for a constant. The vote's volatility is unknown."""
        residual = z - self.centre[:, None]
        distance = (1 / self.noise) @ np.square(residual) - self.factors.explained(residual)
        return (len(z) + _PRIOR_RETURNS) / 2 * np.log(distance + _PRIOR_RETURNS)
