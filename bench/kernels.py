"""Each kernel beside this core's arithmetic limit, taken from a large float32 matrix product."""

import time

import numpy as np

from bench.measure import fresh, row, swiss
from fhcr_dask.methods.paper.kernels.linear import relax
from tests.building import build, some_known, split


def fastest(work, repeats=9):
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def main():
    square = np.ones((1500, 1500), np.float32)
    peak = len(square) ** 3 / fastest(lambda: square @ square)
    row("multiply-adds a second, matrix product", peak / 1e9, "G")
    with fresh() as folder:
        panel = swiss(folder)
    training, votes = split(panel, 50)
    evidence = some_known(panel, votes, 1)
    state, level = np.ones((panel.n_regions, 50), np.float32), np.zeros(50)

    def report(name, multiply_adds, seconds):
        rate = multiply_adds / seconds
        detail = f"{1e3 * seconds:.2f} ms; {rate / peak:.0%} of the limit; {4 * rate / 1e9:.0f} GB/s"
        row(name, rate / 1e9, "G", detail=detail)

    for links in ("Corr-10", "Corr-100"):
        graph = training.graph(build("WeightedVec", links).links)
        arguments = graph, evidence.unknown, state, state, graph.inverse_strength, None, 10, level
        report(f"linear update, {links}", 10 * 50 * len(graph.neighbour), fastest(lambda: relax(*arguments)))  # noqa: B023
    # In one iteration no region is skipped; the difference from none leaves out the set-up.
    none, one = (build({"name": "BayesD+Links", "iterations": count}) for count in (0, 1))
    seconds = fastest(lambda: training.predict(one, evidence)) - fastest(
        lambda: training.predict(none, evidence)
    )
    report("histogram update, Corr-10-Wt, one iteration", 50 * panel.n_regions * 16 * (12 + 12), seconds)
