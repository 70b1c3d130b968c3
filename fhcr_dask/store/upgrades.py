"""Reading what earlier formats stored as today's."""

from typing import Any


def upgraded_data(facts: dict[str, Any], version: int) -> dict[str, Any]:
    """What a data set or a run's manifest says of the data. Format 1 knew only shares and quantities."""
    if version == 1:
        facts = dict(facts)
        facts["outcome"] = "share" if facts.pop("is_share") else "quantity"
    return facts
