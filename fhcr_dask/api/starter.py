"""The files that a new project starts from."""

import logging
from pathlib import Path

from fhcr_dask.core.errors import InputError

_PACKAGE = Path(__file__).parents[1]


def init(folder: str | Path = ".", *, jobs: bool = False) -> list[Path]:
    """Write `grid.toml`, an election with its returns and, with `jobs`, the shipped grids.

    Files that exist are left alone.
    """
    from fhcr_dask.sources.synthetic_election import early_returns

    folder = Path(folder)
    sources = {
        folder / "grid.toml": Path(__file__).with_name("starter.toml").read_bytes(),
        folder / "election.toml": Path(__file__).with_name("election.toml").read_bytes(),
        folder / "election-returns.csv": early_returns().encode(),
    }
    if jobs:
        sources |= {folder / "jobs" / source.name: source.read_bytes() for source in _shipped_jobs()}
    existing = [target for target in sources if target.exists() or target.is_symlink()]
    if len(existing) == len(sources) or (folder / "grid.toml" in existing and not jobs):
        raise InputError(f"{existing[0]} exists already, and is left as it is. Name another folder.")
    for target in existing:
        logging.getLogger(__name__).warning("%s exists already, and is left as it is.", target)
        del sources[target]
    for target, source in sources.items():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                file.write(source)
        except OSError as error:
            raise InputError(f"{target} cannot be written: {error.strerror}.") from error
    return list(sources)


def _shipped_jobs() -> list[Path]:
    """The grids and the tables that they cite: inside the package in a wheel, beside it in a checkout."""
    if (_PACKAGE / "jobs").is_dir():
        return sorted(_PACKAGE.glob("jobs/*.*"))
    return sorted([*_PACKAGE.parent.glob("jobs/*.*"), *_PACKAGE.parent.glob("grid.toml")])
