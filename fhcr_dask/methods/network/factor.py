"""The sparse factorisation behind the exact solvers."""

from math import log2
from typing import Any

from fhcr_dask.core.method import Links
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.links.ghost import Ghost
from fhcr_dask.methods.links.scored import Scored


def factorise(matrix: Any) -> Any:
    """SuperLU without pivoting, which a diagonally dominant matrix does not need."""
    from scipy.sparse.linalg import splu

    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def factor_bytes(links: Links, panel: Panel) -> float:
    return 40 * _filled_cells(links, panel)


def factor_seconds(links: Links, panel: Panel, votes: int) -> float:
    cells = _filled_cells(links, panel)
    return 2e-3 + 3e-11 * cells**1.5 + 3e-10 * cells * votes


def _filled_cells(links: Links, panel: Panel) -> float:
    """Links on a map fill in little. Links by a score have no small separators, and fill in far more."""
    edges, regions = links.edges(panel), panel.n_regions
    by_score = isinstance(links.base if isinstance(links, Ghost) else links, Scored)
    return min(edges * (regions / 50 if by_score else log2(regions + 1)), regions**2)
