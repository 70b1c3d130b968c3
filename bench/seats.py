"""Seats for 4,000 draws of a synthetic election (CPU seconds on one core)."""

import runpy
import time
from pathlib import Path

import numpy as np

from bench.measure import row
from fhcr_dask.core.count import reveal
from fhcr_dask.core.method import Training
from fhcr_dask.core.totals import Totals
from fhcr_dask.decisions.seat_forecast import SeatForecast
from fhcr_dask.decisions.seat_law import SeatLaw
from fhcr_dask.decisions.seat_rules import DHondt, Plurality, SainteLague
from fhcr_dask.methods.best import Best
from fhcr_dask.sources.synthetic_election import synthetic_election


def main():
    panel = synthetic_election(650)
    groups, regions = tuple(panel.group_names), tuple(panel.regions)
    czech = runpy.run_path(Path(__file__).parents[1] / "jobs/czechia.py")["Czechia2021"]()
    in_groups = {"level": "groups", "districts": groups, "seats": (1,) * len(groups), "shared_seats": 200}
    laws = {
        "630 national seats by Sainte-Laguë": (SeatLaw(SainteLague(), "nation", ("",), (630,)), 100),
        "200 seats in 8 groups by D'Hondt": (SeatLaw(DHondt(), threshold=0.05, **in_groups), 100),
        "the same by the Czech plug-in": (SeatLaw(czech, threshold=0.05, **in_groups), 100),
        "650 constituencies, drawing them included": (
            SeatLaw(Plurality(), "regions", regions, (1,) * 650),
            None,
        ),
    }
    training, count = Training(panel.select(slice(-1))), reveal(panel.select(slice(-1, None)), np.arange(50))
    totals = Totals(training, count, training.predict(Best(), count.evidence))
    totals.draws("nation"), totals.draws("groups")  # a forecast has these already, for its intervals
    for name, (law, most) in laws.items():
        times = []
        for _ in range(5):
            began = time.process_time()
            SeatForecast(law, totals, count.ballot.parties).parties()
            times.append(time.process_time() - began)
        row(name, 1e3 * np.median(times), "ms", most=most)
