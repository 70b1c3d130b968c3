"""The grammar of link names, such as Prox-10km-Wt and Corr-0.80-Min-10."""

import re

from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.method import Links
from fhcr_dask.methods.links.own import Own
from fhcr_dask.methods.links.proximity import Proximity
from fhcr_dask.methods.links.scored import Scored

FORMS = {
    "Prox-10km": "All regions within a distance.",
    "Prox-10km-Wt": "The same, weighted by 1 - distance / limit.",
    "Corr-10": "The regions with the highest scores.",
    "Corr-10-Wt": "The same, weighted by the score.",
    "Corr-0.80": "All regions that reach a score; add -Wt for weights.",
    "Corr-0.80-Min-10": "The same, filled up with the highest scores.",
    "Edges": "The edge list in [data].",
}
_PROXIMITY = re.compile(r"prox-(?P<km>\d{1,6}(\.\d+)?)km(-wt)?", re.IGNORECASE)
_SCORED = re.compile(
    r"(?P<score>\w+)-((?P<top>[1-9]\d{0,5})|(?P<threshold>\d*\.\d+)(-min-(?P<least>\d{1,6}))?)(-wt)?",
    re.IGNORECASE,
)


def parse_links(catalog: Catalog, text: str) -> tuple[str, Links]:
    """The name as it is usually spelt, and its link set. `+Name` applies a transform."""
    base, *transforms = "".join(text.split()).split("+")
    name, links = _parse_base(catalog, base)
    for transform in transforms:
        entry = catalog.find("transforms", transform)
        name, links = f"{name}+{entry.name}", entry.load()(links)
    return name, links


def _parse_base(catalog: Catalog, text: str) -> tuple[str, Links]:
    weighted = text.lower().endswith("-wt")
    if text.lower() == "edges":
        return "Edges", Own()
    if (found := _PROXIMITY.fullmatch(text)) and float(found["km"]) > 0:
        return f"Prox-{found['km']}km{'-Wt' * weighted}", Proximity(float(found["km"]), weighted)
    if (found := _SCORED.fullmatch(text)) and found["score"].lower() != "prox":
        entry = catalog.find("scores", found["score"])
        threshold = float(found["threshold"]) if found["threshold"] else None
        links = Scored(entry.load()(), int(found["top"] or found["least"] or 0), threshold, weighted)
        return entry.name + text[found.end("score") :].title(), links
    raise InputError(f'there is no link set "{text}".{suggest(text, FORMS) or " See: fhcr-dask methods"}')
