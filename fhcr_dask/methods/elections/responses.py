"""What one regression explains, and with which features."""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array, Arrays
from fhcr_dask.core.method import Training
from fhcr_dask.methods.elections import basis
from fhcr_dask.methods.elections.earlier import region_votes
from fhcr_dask.methods.elections.features import centred
from fhcr_dask.methods.elections.priors import BLOCKS, USUAL_SLOPES, Kind


@dataclass(frozen=True, eq=False)
class Response:
    """A share or the turnout, on the model's scale: start + features x coefficients + noise."""

    kind: Kind
    start: Array
    stands: Array
    novelty: Array  # how little a region's past says: 1 where it has no earlier result, but has elsewhere
    common: Array  # regions x features, which all responses share
    own: Array
    centre: Array  # of all the features, where it stands
    blocks: Array  # each feature's place in BLOCKS

    def features(self, rows: Array) -> Array:
        features = np.hstack([self.common[rows], self.own[rows]])
        features -= self.centre
        return features

    def fitted(self, coefficients: Array) -> Array:
        common, own = np.split(coefficients.astype(np.float32), [self.common.shape[1]])
        return self.start + self.common @ common + self.own @ own - self.centre @ coefficients

    def means(self, weights: Array) -> Array:
        """Of the features, with weights as sums x regions, which may be sparse."""
        sums = np.hstack([weights @ self.common, weights @ self.own])
        return sums - np.outer(weights.sum(1), self.centre)


def _side_by_side(blocks: Arrays) -> tuple[Array, Array]:
    """The columns, and the place in BLOCKS of each one's block."""
    widths = [1 if block.ndim == 1 else block.shape[1] for block in blocks.values()]
    columns = np.ascontiguousarray(np.column_stack(list(blocks.values())), np.float32)
    return columns, np.repeat([BLOCKS.index(name) for name in blocks], widths)


class SharedFeatures:
    """Makes the responses of one vote, which share most of their features."""

    def __init__(self, training: Training, reference: int, is_continued: Array, extra: Arrays) -> None:
        """`is_continued` says for each of the panel's columns whether a party of tonight continues it."""
        self._training, self._weights = training, training.once(basis.importance)
        blocks = training.once(basis.surroundings) | training.once(basis.history, reference) | extra
        shares, kept = blocks.pop("shares"), is_continued[training.once(basis.main_columns, reference)]
        self._common, self._blocks = _side_by_side(
            blocks | {"kept": shares[:, kept], "gone": shares[:, ~kept]}
        )

    def weights(self, stands: Array) -> Array:
        return self._weights * stands / (self._weights @ stands or 1)

    def response(self, kind: Kind, start: Array, stands: Array, novelty: Array, own: Arrays) -> Response:
        weights = self.weights(stands).astype(np.float32)
        for name, slope in USUAL_SLOPES.items():
            if name in own:
                start = start + slope * centred(own[name], weights)
        own = {name: block for name, block in own.items() if block.any()}
        columns, blocks = _side_by_side(own | {"level": np.ones(len(start))})
        centre = np.r_[weights @ self._common, weights @ columns]
        centre[-1] = 0
        return Response(
            kind, start, stands, novelty, self._common, columns, centre, np.r_[self._blocks, blocks]
        )

    def turnout(self) -> Response:
        """The log of the valid votes."""
        panel, start = self._training.panel, np.log(self._training.once(region_votes))
        everywhere = np.ones(panel.n_regions, bool)
        if basis.has_counts(panel):
            return self.response("turnout", start, everywhere, panel.present.sum(1) == 0, {})
        return self.response(
            "size" if panel.weights is None else "weight", start, everywhere, ~everywhere, {}
        )


def question_responses(training: Training) -> list[Response]:
    """Of a referendum and of its turnout. It may follow any earlier result, or none."""
    panel = training.panel
    design = SharedFeatures(training, panel.n_votes - 1, np.zeros(panel.n_votes, bool), {})
    even, everywhere = np.full(panel.n_regions, np.pi / 4), np.ones(panel.n_regions, bool)
    kind: Kind = "question" if panel.n_votes else "first"
    untried = (panel.present.sum(1) == 0) & bool(panel.n_votes)
    return [design.response(kind, even, everywhere, untried, {}), design.turnout()]
