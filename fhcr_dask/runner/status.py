"""How far runs have come, read from the storage alone."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from fhcr_dask.runner.shards import read_shards
from fhcr_dask.store.claims import live_claims
from fhcr_dask.store.runs import open_run, run_names, stored_run
from fhcr_dask.store.storage import Storage

_LABELS = ["method", "links", "bootstrap", "order"]


def _state(manifest: dict[str, Any], is_claimed: bool) -> str:
    if is_claimed:
        return "running"
    return "stopped" if manifest["status"] == "running" else manifest["status"]


def list_runs(storage: str | Path | None = None) -> pd.DataFrame:
    """The runs in the storage, oldest first."""
    home, rows = Storage(storage), []
    claimed = {claim["run"] for claim in live_claims(home).values()}
    for name in run_names(home):
        if manifest := stored_run(home, name).sound_manifest():
            state = _state(manifest, name in claimed)
            rows.append((name, state, manifest["started"], manifest["data"]["label"]))
        else:
            rows.append((name, "damaged", "", ""))
    frame = pd.DataFrame(rows, columns=["run", "state", "started", "data"])
    return frame.sort_values(["started", "run"], ignore_index=True)


def status(run: str | Path, storage: str | Path | None = None) -> pd.DataFrame:
    """For each configuration, the cells (N_k x trials) that are `done` and `wanted`.

    `attrs` holds the run's `name`, `state`, `started`, `data`, `location` and `failures`. The state is
    queued, running, stopped, failed or finished.
    """
    opened = open_run(run, storage)
    manifest = opened.manifest
    home = opened.files.above(f"runs/{manifest['name']}") or Storage(storage)
    is_claimed = any(claim["run"] == manifest["name"] for claim in live_claims(home).values())
    manifest = opened.manifest  # again: had it finished meanwhile, it would seem to have stopped
    state, wanted = _state(manifest, is_claimed), _wanted(manifest)
    left = {} if state == "finished" else _left(manifest, wanted, home)
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for place, trials in wanted.items():
        counts[place[0]][0] += (trials & ~left.get(place, 0)).bit_count()
        counts[place[0]][1] += trials.bit_count()
    rows = [[*map(about.get, _LABELS), *counts[key]] for key, about in manifest["configurations"].items()]
    frame = pd.DataFrame(rows, columns=[*_LABELS, "done", "wanted"])
    frame.attrs = {name: manifest[name] for name in ("name", "started", "failures")}
    frame.attrs |= {"state": state, "data": manifest["data"]["label"], "location": opened.location}
    return frame


def _wanted(manifest: dict[str, Any]) -> dict[tuple[str, int], int]:
    """For each configuration and N_k, a bit for each trial."""
    blocks = {block["name"]: block for block in manifest["grid"]["blocks"]}
    wanted: dict[tuple[str, int], int] = defaultdict(int)
    for key, about in manifest["configurations"].items():
        for block in map(blocks.__getitem__, about["blocks"]):
            for n_known in block["n_known"]:
                wanted[key, n_known] |= (1 << block["trials"]) - 1 << block["first_trial"]
    return wanted


def _left(
    manifest: dict[str, Any], wanted: dict[tuple[str, int], int], storage: Storage
) -> dict[tuple[str, int], int]:
    left = dict(wanted)
    for folder in {about["shards"] for about in manifest["configurations"].values()}:
        for shard in read_shards(storage, folder, ["configuration", "n_known", "trial"]):
            for key, n_known, trial in zip(*shard.to_pydict().values(), strict=True):
                if (key, n_known) in left:
                    left[key, n_known] &= ~(1 << trial)
    return left
