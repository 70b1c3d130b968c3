"""The paper's tables, against plain NumPy and SciPy (CPU seconds; no result or model cached)."""

import subprocess
import sys
import time

import numpy as np

from bench.measure import DATA, fresh, median_wall, row, submitted, swiss, timed
from tests.building import PAPER, build, evidence_of, split
from tests.command import ROOT, environment
from tests.oracle import Oracle

N_KNOWN, TRIALS, N_TRAIN = (1, 5, 10, 50, 100, 500, 1000, 2116), 60, 231
SAMPLED_TRIALS, SAMPLED_VOTES = 2, 10
DISCRETE, GAUSSIAN_PROCESSES = ["BayesD+Links", "BayesD+Indpt(r,v)+Links"], ["MF+GP(r)", "MF+GP(r)+LIN(v)"]
TABLE_3 = [("RegressICA", links) for links in PAPER["table-3"]["links"]]
# The baseline is spared variance scaling and trials 61-120, both of which our run includes.
OTHERS = [*PAPER["table-2"]["methods"], *PAPER["table-4a"]["methods"][1:], "BIAS", *GAUSSIAN_PROCESSES]
ROWS = TABLE_3 + [(name, "Corr-10-Wt") for name in OTHERS]


def rmse(panel, predict, trials):
    """For each N_k, with the national result computed too, as a run does."""
    truth, errors = panel.values[:, N_TRAIN:], []
    for order in np.random.RandomState(123).rand(trials, panel.n_regions).argsort(1):
        for n_known in N_KNOWN:
            guess, evaluated = predict(order[:n_known]), order[-236:]
            np.abs(panel.weights @ guess / panel.weights.sum() - panel.official[N_TRAIN:]).mean()
            errors.append(np.sqrt(np.square(guess[evaluated] - truth[evaluated]).mean(0)).mean())
    return 100 * np.reshape(errors, (trials, -1)).mean(0)


def plain(panel):
    """For each row: the seconds to fit, the seconds to score (scaled up from a sample), and the RMSE."""
    few = panel.select(slice(N_TRAIN + SAMPLED_VOTES))
    oracles = {data: Oracle(data, N_TRAIN, clip_start=data is few) for data in (panel, few)}
    for oracle in oracles.values():
        oracle.joint_by_vote  # noqa: B018 (shared by most rows, so it is counted in none)
    found = {}
    for name, links in ROWS:
        data, trials = (few, 1) if name in DISCRETE else (panel, 1 if "BayesD" in name else SAMPLED_TRIALS)
        began = time.process_time()
        method = oracles[data].method(name, links)
        fitted = time.process_time()
        errors = rmse(data, lambda known: oracles[data].predict(method, known), trials)  # noqa: B023
        share = trials / TRIALS * (data.n_votes - N_TRAIN) / 50
        found[name, links] = fitted - began, (time.process_time() - fitted) / share, errors
    return found


def ours(panel, name, trials):
    training, votes = split(panel, panel.n_votes - N_TRAIN)
    method = build(name)

    def predict(known):
        evidence = evidence_of(panel, votes, known)
        return training.predict(method, evidence).mean

    return rmse(panel, predict, trials)


def compare(work, baselines, rows, usage, least):
    """Against the faster of the oracle and the script."""
    totals = [sum(seconds[key] for key in rows) for seconds in baselines]
    detail = f"{usage.cpu:.1f} s against {' and '.join(f'{total:.0f} s' for total in totals)}"
    row(work, min(totals) / usage.cpu, "x", least, detail=detail)


def reference_script():
    """The seconds of each row in an independent script, where that lies beside the data."""
    folder = DATA.parent / "baseline"
    if not (folder / "plain.py").exists():
        print("  (no reference script beside the data, so the oracle is the only baseline)")
        return {}
    code = f"""
import time, plain, swiss
for _, name, links, method in plain.rows():
    if "GP" not in name or name == "MF+GP(r)":
        votes, trials = ({SAMPLED_VOTES}, 1) if name in {DISCRETE} else (50, 1 if "BayesD" in name else 2)
        began = time.process_time()
        if "GP" in name:
            method(swiss.ORDERS[0][:1], plain.LIN_V[:1])
        fitted, full = time.process_time(), (plain.LIN_V, plain.JOINT_NEW)
        plain.LIN_V, plain.joint.__defaults__ = full[0][:, :votes], (full[1][:, :votes],)
        swiss.score(plain.centred(method), swiss.ORDERS[:trials], slice(231, 231 + votes))
        plain.LIN_V, plain.joint.__defaults__ = full[0], (full[1],)
        scoring = (time.process_time() - fitted) * 3000 / trials / votes
        print(name, links or "Corr-10-Wt", fitted - began + scoring)
"""
    settings = environment(PYTHONPATH=str(folder), OPENBLAS_NUM_THREADS="1", PYTHONDONTWRITEBYTECODE="1")
    lines = subprocess.check_output([sys.executable, "-c", code], env=settings, text=True).splitlines()
    return {(name, links): float(seconds) for name, links, seconds in map(str.split, lines)}


def main():
    with fresh() as storage:
        panel = swiss(storage)
    submitted([PAPER["table-4a"] | {"trials": 1, "n_known": [5]}])  # compiles the kernels
    baseline, script = plain(panel), reference_script()
    oracle = {key: fitting + scoring for key, (fitting, scoring, _) in baseline.items()}
    baselines = [oracle, oracle | script] if script else [oracle]
    with fresh() as storage:
        swiss(storage)
        command = "submit", ROOT / "jobs/paper.toml", "--workers", 1, "--storage", storage
        usage, again = timed(*command), median_wall(*command)
        [folder] = storage.glob("runs/*")
        report = median_wall("report", folder), (folder / "report.html").stat().st_size / 1e6
    compare("jobs/paper.toml", baselines, ROWS, usage, 90)
    compare("Table 3 alone", baselines, TABLE_3, submitted([PAPER["table-3"]]).usage, 6)

    few, keys = panel.select(slice(N_TRAIN + SAMPLED_VOTES)), [(name, "Corr-10-Wt") for name in DISCRETE]
    compare("the two linked BayesD methods", baselines, keys, submitted([{"methods": DISCRETE}]).usage, 50)
    gap = max(np.abs(ours(few, key[0], 1) - baseline[key][2]).max() for key in keys)
    row("  their largest RMSE gap to all 500 bins", gap, most=0.005)

    key = "MF+GP(r)", "Corr-10-Wt"
    compare("fitting and scoring MF+GP(r)", baselines, [key], submitted([{"methods": key[0]}]).usage, 2)
    gaps = ours(panel, key[0], SAMPLED_TRIALS) - baseline[key][2]
    row(
        "  its RMSE above the oracle's, mean over N_k",
        gaps.mean(),
        most=0.01,
        detail=f"at most {gaps.max():.3f}",
    )

    row("the finished paper, submitted again", again, "s", most=2)
    row("writing its report again", report[0], "s", most=5)
    row("  the report's size", report[1], "MB", most=5)
    row("peak memory of a worker", usage.worker_bytes / 2**30, "GiB", most=2)
