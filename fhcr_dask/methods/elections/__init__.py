"""Methods for elections and short histories, and what lets any other method serve there."""

from fhcr_dask.methods.elections.intervals import with_intervals
from fhcr_dask.methods.elections.per_party import for_outcome

__all__ = ["for_outcome", "with_intervals"]
