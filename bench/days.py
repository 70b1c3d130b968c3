"""Best, trained again for each of the 26 Swiss voting days of 2012 to February 2020, against 0.1.0."""

import shutil

from bench.measure import DATA, fresh, row, summary_in, timed
from bench.release import command, first_release
from tests.command import ROOT
from tests.swiss_day import RECOMMENDATIONS

FEED, LAST_DAY = DATA / "ch-feed-final/raw", "20200209"
# As jobs/swiss-lent.toml, but in an order that 0.1.0 has.
GRID = """
data.source = "until-2020"

[protocol]
test_votes = 66
trials = 10
n_known = [50, 100, 250, 500, 1000, 1500]
order = "small-first"
retrain = "each-day"

[[grid]]
methods = ["Best"]
"""


def main():
    if not FEED.is_dir():
        print("  (the Swiss feed is not in FHCR_TEST_DATA, so this part is left out)")
        return
    files = [file for file in FEED.iterdir() if file.name.split("-")[-2] <= LAST_DAY]
    files += [
        DATA / RECOMMENDATIONS,
        *(DATA / "ch-municipalities" / name for name in ("mutations.csv", "regions_2025.csv")),
    ]
    with first_release() as release, fresh() as folder:
        command(
            release,
            "data",
            "import",
            "swiss-feed",
            *files,
            "--name",
            "until-2020",
            "--storage",
            folder / "data",
        )
        (folder / "grid.toml").write_text(GRID)

        def backtest(source, workers):
            storage = shutil.copytree(folder / "data", folder / f"{source.name}-{workers}")
            usage = timed(
                "submit", folder / "grid.toml", "--workers", workers, "--storage", storage, source=source
            )
            return usage.wall, summary_in(storage)[["rmse", "national_mae"]]

        (before, theirs), (now, ours), (on_two, again) = (
            backtest(release, 1),
            backtest(ROOT, 1),
            backtest(ROOT, 2),
        )
    row("on one worker", before / now, "x", 2.5, detail=f"{now:.0f} s against {before:.0f} s of wall time")
    gaps = ours - theirs
    row("its largest RMSE gap to 0.1.0, at any N_k", gaps["rmse"].abs().max(), most=0.01)
    detail = f"from {gaps['national_mae'].min():+.3f} to {gaps['national_mae'].max():+.3f}"
    row(
        "its gap in national error, mean over N_k", abs(gaps["national_mae"].mean()), most=0.01, detail=detail
    )
    row(
        "its largest gap to two workers",
        (ours - again).abs().max(axis=None),
        most=0,
        detail=f"they take {on_two:.0f} s",
    )
