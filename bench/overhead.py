"""The client's memory as a grid grows."""

from bench.measure import row, submitted


def client_memory(trials):
    methods = ["BIAS", {"name": "LIN(v)", "penalty": list(range(1, 20))}]
    block = {"methods": methods, "trials": trials, "test_votes": 200, "n_known": list(range(1, 17))}
    return submitted([block], "synthetic-20").usage.client_bytes / 2**20


def main():
    small, large = client_memory(15), client_memory(150)
    row(
        "client's memory, 9.6 million scores / 0.96",
        large / small,
        "x",
        detail=f"{large:.0f} / {small:.0f} MiB",
    )
