"""Whether a data set has what a method needs."""

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.method import Method, Part
from fhcr_dask.core.panel import Panel

_WORDS = {
    "region_features": "region features",
    "vote_features": "vote features",
    "coordinates": "coordinates (x and y, or lat and lon)",
    "edges": "an edge list",
    "groups": "a group for each region",
    "weights": "a weight for each region",
    "dates": "a date for each vote",
    "valid": "yes and no counts",
}


def check_inputs(label: str, part: Part, panel: Panel) -> None:
    for name in sorted(part.inputs()):
        value = getattr(panel, name)
        if value is None or getattr(value, "size", 1) == 0:
            raise InputError(f"{label} needs {_WORDS.get(name, name)}, which the data lack.")


def check_history(label: str, method: Method, n_votes: int, cause: str) -> None:
    """`cause` says why no more than `n_votes` can train."""
    if n_votes < method.fewest_votes:
        raise InputError(
            f"{cause}, and for {label} at least {method.fewest_votes} must train, not {n_votes}."
        )
