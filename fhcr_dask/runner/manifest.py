"""What a run records about itself."""

import platform
import re
from collections import defaultdict
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import pandas as pd

from fhcr_dask import __version__
from fhcr_dask.runner.reduce import labels
from fhcr_dask.runner.study import SCORING, Study
from fhcr_dask.store.keys import code_hash, digest
from fhcr_dask.store.models import models_folder

_LIBRARIES = ("dask", "distributed", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")


def run_name(study: Study, reference: pd.DataFrame | None) -> str:
    """The same grid, data and code always give the same name, so submitting again resumes."""
    rows = [(series.block, series.key, series.configuration.label) for series in study.series]
    blocks = [block.model_dump(mode="json") for block in study.blocks]
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", study.grid.path.stem).strip("-")[:40] or "grid"
    figures = "" if reference is None else reference.to_csv(lineterminator="\n")
    figures += study.grid.file.reference_name or ""
    return f"{stem}-{digest(rows, blocks, figures, study.panel.label)[:10]}"


def panel_path(data_hash: str) -> str:
    return f"panels/{data_hash}.parquet"


def upload_folder(name: str) -> str:
    return f"uploads/{name}"


def needs(study: Study, name: str) -> list[str]:
    """The files and folders of the storage that the run may read, now or when it is resumed."""
    shards = sorted({series.folder for series in study.series})
    return [panel_path(study.data_hash), upload_folder(name), models_folder(study.panel), *shards]


def describe(study: Study, name: str) -> dict[str, Any]:
    panel, file = study.panel, study.grid.file
    blocks = defaultdict(list)
    for series in study.series:
        blocks[series.key].append(series.block)
    return {
        "name": name,
        "status": "running",
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "data": {
            "label": panel.label,
            "synthetic": panel.synthetic,
            "credit": panel.credit,
            "hash": study.data_hash,
            "regions": panel.n_regions,
            "votes": panel.n_votes,
            "outcome": panel.outcome.name,
        },
        "grid": {
            "data": file.data.model_dump(mode="json", exclude_unset=True),
            "reference": file.reference,
            "reference_name": file.reference_name,
            "plugins": {plugin.name: plugin.key for plugin in study.grid.catalog.plugins},
            "blocks": [block.model_dump(mode="json") for block in study.blocks],
        },
        "configurations": {
            key: {**labels(series), **asdict(series.setting), "shards": series.folder, "blocks": blocks[key]}
            for key, series in study.by_key.items()
        },
        "versions": {
            "fhcr-dask": __version__,
            "code": code_hash(SCORING),
            "python": platform.python_version(),
            **{library: version(library) for library in _LIBRARIES},
        },
        "needs": needs(study, name),
        "failures": {},
    }
