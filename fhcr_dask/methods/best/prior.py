"""The mean and covariance of a vote over some regions, as differentiable functions of the settings.

A setting is the logarithm of an amplitude, unless its name says otherwise. It varies by region as a linear
function of `PastVotes.traits`, or by pattern as a broken line over the logarithm of the pattern's rank.
"""

from functools import cache
from typing import Any

import autograd.numpy as anp
import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.methods.best.kernel import gram, nearness
from fhcr_dask.methods.best.past_votes import PastVotes, apart
from fhcr_dask.methods.best.start import START

Settings = dict[str, Any]
_KNOTS = np.log(2.0 ** np.arange(8))
_LEAST_NOISE = 1e-2
_JITTER = 3e-4  # of the diagonal: it keeps single precision positive definite


def initial(history: PastVotes, kernels: int) -> Settings:
    """Where the search starts. A kernel's settings end in its number, and no feature is favoured."""
    settings = {
        name: np.array(value, np.float32)
        for name, value in START.items()
        if not name[-1].isdigit() or int(name[-1]) < kernels
    }
    settings["each linear feature"] = np.zeros(history.places.features.shape[1], np.float32)
    for i in range(kernels):
        settings[f"each feature {i}"] = np.zeros(history.features.shape[1], np.float32)
    return settings


@cache
def _broken_line(patterns: int) -> Array:
    rank = np.log(np.arange(1, patterns + 1))
    return np.array([np.interp(rank, _KNOTS, knot) for knot in np.eye(len(_KNOTS))], np.float32)


class Prior:
    """In the history's units, for the regions `rows`."""

    def __init__(self, settings: Settings, history: PastVotes, rows: Array) -> None:
        self.settings, self.history, self.rows = settings, history, rows
        self.raw, self.changes = history.patterns[rows], history.smoothing[:, rows]
        self.traits = history.traits[rows]

    def _by_region(self, setting: Any) -> Any:
        return anp.dot(self.traits, setting)[:, None]

    def _by_pattern(self, setting: Any) -> Any:
        return anp.dot(setting, _broken_line(self.raw.shape[1]))

    def _smoothed(self, use: int, columns: slice) -> Any:
        patterns = self.raw[:, columns]
        for i, change in enumerate(self.changes):
            logit = self._by_region(self.settings["smoothing logit by region"][use, i])
            logit = logit + self._by_pattern(self.settings["smoothing logit by pattern"][i])[columns]
            patterns = patterns + change[:, columns] * (0.5 + 0.5 * anp.tanh(logit))
        return patterns

    def shift(self) -> Any:
        """The correction of each region's centre."""
        return 0.3 * anp.dot(self.history.drifts[self.rows], self.settings["drift gain"])

    def loadings(self) -> Any:
        """Regions x patterns: how the outlook's scores move each region."""
        settings = self.settings
        rank = np.arange(self.raw.shape[1])
        minor = (rank >= 8) * np.float32(0.3)
        # The outlook chose the level's slopes on all votes; a few folds would only add noise to them.
        gain = 1 + self._by_pattern(settings["outlook gain by pattern"]) * (rank > 0)
        loadings = self.raw * (gain + self._by_region(settings["outlook gain by region"]) * minor)
        for i, change in enumerate(self.changes):
            loadings = loadings + change * self._by_pattern(settings["outlook smoothing"][i])
        return loadings

    def factors(self) -> Any:
        """F, regions x factors: the part F F' of the covariance that the whole country shares."""
        first = slice(len(self.history.score_root))
        # The outlook measured its errors in the level on all votes, as it did the slopes.
        is_pattern = np.arange(first.stop) > 0
        amplitude = anp.exp(self._by_pattern(self.settings["factors"])[first] * is_pattern)
        return anp.dot(self._smoothed(0, first) * amplitude, self.history.score_root)

    def noise(self) -> Any:
        """Each region's variance that no other shares: its quirks, and sampling."""
        quirks = anp.exp(2 * anp.dot(self.traits, self.settings["noise"]))
        sampling = anp.exp(2 * self.settings["sampling"]) / self.history.places.size[self.rows].astype("f4")
        return quirks + sampling + _LEAST_NOISE

    def local(self) -> Any:
        """The rest of the covariance, but for noise: past patterns, which repeat among similar regions."""
        settings, places, rows = self.settings, self.history.places, self.rows
        patterns = self._smoothed(1, slice(None))

        def weighted(by_pattern: Any, by_region: Any) -> Any:
            return patterns * anp.exp(self._by_pattern(by_pattern)) * anp.exp(self._by_region(by_region))

        squares = np.square(self.history.patterns[:, 1:]).sum(1) + np.float32(1e-6)
        direction = self.raw[:, 1:] / np.sqrt(squares[rows, None])
        profile = self.raw[:, 1:] / np.sqrt(squares.mean())
        borders = apart(places, rows)
        far = weighted(settings["far patterns"], settings["far regions"])
        # A feature such as a party's strength is free of the noise that blurs past patterns.
        linear = self.history.features[rows, : places.features.shape[1]]
        linear = linear * anp.exp(settings["linear"] + settings["each linear feature"])
        covariance = gram(anp.concatenate([far, linear], 1))
        for i in range(sum(name.startswith("border") for name in settings)):
            each = self._by_pattern(settings[f"each pattern {i}"])[:-1]
            points = [
                places.position[rows] * anp.exp(settings[f"position {i}"]),
                self.history.features[rows]
                * anp.exp(settings[f"features {i}"] + settings[f"each feature {i}"]),
                direction * anp.exp(each + settings[f"profile {i}"][:1]),
                profile * anp.exp(each + settings[f"profile {i}"][1:]),
            ]
            near = nearness(anp.concatenate(points, 1), anp.exp(2 * settings[f"border {i}"]), borders)
            constant = anp.exp(self._by_region(settings[f"constant {i}"]))
            repeated = anp.concatenate(
                [weighted(settings[f"patterns {i}"], settings[f"regions {i}"]), constant], 1
            )
            covariance = covariance + gram(repeated) * near
        return covariance * (1 + _JITTER * np.eye(len(rows), dtype=np.float32))
