"""The paper on two workers against one, beside 0.1.0 (wall seconds)."""

import tomllib

import tomli_w

from bench.measure import ARCHIVE, fresh, row, summary_in, timed
from bench.release import command, first_release
from tests.command import ROOT

PAPER, LONGER = ROOT / "jobs/paper.toml", 5  # times the trials
FIGURES = ["rmse", "national_mae", "national_error"]


def run(source, grid, workers):
    with fresh() as storage:
        copy = ["--from", ARCHIVE] if ARCHIVE.exists() else []
        command(source, "data", "fetch", "swiss-1981-2014", *copy, "--storage", storage)
        usage = timed("submit", grid, "--workers", workers, "--storage", storage, source=source)
        return usage.wall, summary_in(storage)[FIGURES]


def gain(work, source, grid, pairs=1, least=None):
    """The median over pairs of runs. Returns the summaries of one worker and of two."""
    runs = [(run(source, grid, 1), run(source, grid, 2)) for _ in range(pairs)]
    runs.sort(key=lambda pair: pair[0][0] / pair[1][0])
    (alone, first), (together, second) = runs[pairs // 2]
    row(work, alone / together, "x", least, detail=f"{together:.1f} s against {alone:.1f} s")
    return first, second


def with_trials(trials, folder):
    grid = tomllib.loads(PAPER.read_text())
    grid["protocol"]["trials"] = trials
    (file := folder / f"{trials}.toml").write_text(
        tomli_w.dumps({key: grid[key] for key in ("data", "protocol", "grid")})
    )
    return file


def main():
    with first_release() as release, fresh() as folder:
        for source in (ROOT, release):
            run(source, with_trials(1, folder), 2)  # compiles the kernels
        ours, on_two = gain("2 workers against 1", ROOT, PAPER, pairs=3, least=1.9)
        gain(f"  with {LONGER} times the trials", ROOT, with_trials(LONGER * 60, folder))
        theirs, _ = gain("  in 0.1.0", release, release / "jobs/paper.toml")
    row("the largest gap between 1 worker and 2", (ours - on_two).abs().max(axis=None), most=0)
    gaps = (ours - theirs)[["rmse", "national_mae"]].abs()
    row("the largest gap to 0.1.0, in RMSE or national error", gaps.to_numpy().max(), most=0.01)
