"""Gaussian beliefs about every region, and how independent ones combine."""

from dataclasses import dataclass

from fhcr_dask.core.arrays import Array


@dataclass(frozen=True)
class Gaussian:
    """Centred means (regions x votes) with one variance."""

    mean: Array
    variance: float


def combine(first: Gaussian, second: Gaussian, prior_variance: float) -> Gaussian:
    """first x second / N(0, prior_variance): equations 1 and 3 of the paper.

    Experts that are worse than the prior can leave the quotient with no precision at all. Holding it at
    half the prior's keeps the mean finite, and never binds on the paper's data.
    """
    precision = max(1 / first.variance + 1 / second.variance - 1 / prior_variance, 0.5 / prior_variance)
    mean = first.mean / (first.variance * precision)
    mean += second.mean / (second.variance * precision)
    return Gaussian(mean, 1 / precision)
