"""Best beside Predikon, on the paper's protocol (CPU seconds on one core)."""

from bench.measure import row, submitted


def main():
    found = submitted([{"methods": ["Best", "Predikon"], "trials": 5}]).configurations
    best, predikon = sorted(found, key=lambda configuration: configuration["method"])
    row("fitting Best", best["fit_seconds"], "s", most=30)
    ours, theirs = (1e3 * method["predict_seconds"] for method in (best, predikon))
    detail = f"{ours:.2f} ms against {theirs:.2f} ms"
    row("a prediction with intervals / Predikon's without", ours / theirs, "x", most=1, detail=detail)
    block = {"methods": ["Best"], "trials": 1, "n_known": [10, 2000, 12_000, 22_000]}
    large = submitted([block], "synthetic-25000")
    peak = max(large.usage.worker_bytes, large.usage.client_bytes) / 2**30
    detail = f"it fits in {large.configurations[0]['fit_seconds']:.0f} s"
    row("peak memory at 25,000 regions (synthetic)", peak, "GiB", most=4, detail=detail)
