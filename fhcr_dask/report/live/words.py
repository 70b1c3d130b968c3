"""A forecast's figures in words, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any

from fhcr_dask.methods.screening import SLIPPED, SWAPPED, TOO_MANY


def figure(value: float | None, unit: str, digits: int = 1) -> str:
    if value is None:
        return "-"
    if unit != "percent":
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    # Near one half, more digits show on which side a share is.
    while value != 50 and round(value, digits) == 50 and digits < 4:
        digits += 1
    return f"{value:.{digits}f}"


def is_final(total: Mapping[str, Any]) -> bool:
    return bool(total["final"])


def chance(probability: float | None, final: bool = False) -> str:
    """Never 0% or 100% while the count goes on."""
    if probability is None:
        return "-"
    if final:
        return "yes" if probability > 0.5 else "no"
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def suspicion(flag: Mapping[str, Any]) -> str:
    if flag["flag"] == TOO_MANY:
        return f"{flag['valid']:,.0f} votes, but only {flag['eligible']:,.0f} voters"
    if flag["flag"] == SLIPPED:
        usual = (
            "" if flag["expected_valid"] is None else f", about {flag['expected_valid']:,.0f} in all expected"
        )
        yes = flag["valid"] * flag["reported"] / 100
        return f"a digit may have slipped: {yes:,.0f} yes and {flag['valid'] - yes:,.0f} no{usual}"
    return "yes and no may be swapped" if flag["flag"] == SWAPPED else "far from what similar regions suggest"
