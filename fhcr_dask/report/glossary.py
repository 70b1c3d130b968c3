"""What the report's terms and the methods' names mean."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import pandas as pd

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.registry import built_in
from fhcr_dask.report.words import capital
from fhcr_dask.significance.metrics import described
from fhcr_dask.significance.results import RunResults

if TYPE_CHECKING:
    from fhcr_dask.catalog.names import Catalog

_LINKS = (
    "A method, then its links: which regions count as neighbours. Prox-10km means those within 10 km, "
    "Corr-10 the ten that voted most alike, Corr-0.80 all with that correlation, and -Wt weighs them. "
    "A third name is the bootstrap, the method that gives the first guess."
)


def descriptions(catalog: "Catalog", methods: Iterable[str]) -> dict[str, str]:
    """For the manifest, so that a plug-in is still explained where its file is not at hand."""
    found = {}
    for name in dict.fromkeys(map(_plain, methods)):
        with suppress(InputError):
            found[name] = catalog.find("methods", name).about
    return found


def _plain(method: str) -> str:
    """Without its parameters."""
    return method.partition(" (")[0]


def metric_terms(*metrics: str) -> dict[str, str]:
    return {capital(metric.title): metric.about for metric in map(described, metrics) if metric.about}


def method_terms(results: RunResults, rows: pd.DataFrame) -> dict[str, str]:
    about = results.manifest.get("methods") or {
        name: entry.about for name, entry in built_in()["methods"].items()
    }
    terms = {name: about[name] for name in map(_plain, rows["method"].unique()) if about.get(name)}
    return terms | ({"Method / links": _LINKS} if rows["links"].ne("").any() else {})
