"""Time and peak memory of loading ten million synthetic result rows, beside pandas with no checks."""

import subprocess
import sys
import tempfile
from pathlib import Path

from bench.measure import row

REGIONS, VOTES = 20_000, 500
WRITE = """
import sys, numpy as np, pyarrow as pa, pyarrow.compute as pc, pyarrow.csv as csv, pyarrow.parquet as pq
folder, regions, votes = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
random, rows = np.random.default_rng(0), regions * votes
order = random.permutation(rows)
keys = {
    "region": pa.array([f"{region:06}" for region in range(regions)]).take(order % regions),
    "vote": pa.array([f"vote-{vote}" for vote in range(votes)]).take(order // regions),
}
yes, no = random.integers(1, 5000, (2, rows))
counts = pa.table(keys | {"yes": yes, "no": no, "eligible": 2 * (yes + no)})
share = 100 * yes / (yes + no)
commas = pc.replace_substring(pa.array(share).cast(pa.string()), ".", ",")
bare = {"quoting_style": "none"}
csv.write_csv(counts, f"{folder}/counts.csv", csv.WriteOptions(**bare))
csv.write_csv(pa.table(keys | {"value": share}), f"{folder}/shares.csv")
semicolons = csv.WriteOptions(delimiter=";", **bare)
csv.write_csv(pa.table(keys | {"value": commas}), f"{folder}/decimal-commas.csv", semicolons)
pq.write_table(counts, f"{folder}/counts.parquet")
"""
LOAD = "from fhcr_dask.tables.panels import make_panel; assert make_panel(path).values.size == {rows}"
PANDAS = """
import pandas as pd
style = {"sep": ";", "decimal": ","} if "commas" in path else {}
frame = pd.read_csv(path, dtype={"region": str}, **style) if path.endswith("csv") else pd.read_parquet(path)
frame.pivot(index="region", columns="vote")
"""
MEASURE = """
import resource, sys, time
path, start = sys.argv[1], time.perf_counter()
{code}
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def measure(code, path):
    """Wall seconds and GiB, in a new process, imports included."""
    output = subprocess.check_output([sys.executable, "-c", MEASURE.format(code=code), path])
    wall, peak = map(float, output.split())
    return wall, peak / (2**30 if sys.platform == "darwin" else 2**20)


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", WRITE, folder, str(REGIONS), str(VOTES)], check=True)
        for path in sorted(Path(folder).iterdir()):
            ours, theirs = measure(LOAD.format(rows=REGIONS * VOTES), path), measure(PANDAS, path)
            row(path.name, ours[0], "s", most=15, detail=f"pandas reads and pivots it in {theirs[0]:.1f} s")
            row("  peak memory", ours[1], "GiB", most=3, detail=f"pandas: {theirs[1]:.2f} GiB")
