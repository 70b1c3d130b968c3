"""Two synthetic nights as `watch` records them, and a newsroom that publishes any of their states."""

import copy
import datetime as dt
import http.server
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from fhcr_dask import Forecaster, watch
from fhcr_dask.core.panel import Panel
from fhcr_dask.grid.page import PageSpec
from fhcr_dask.methods.best import Best
from fhcr_dask.report.live.site import Site
from fhcr_dask.sources.synthetic import synthetic_country
from fhcr_dask.sources.synthetic_election import synthetic_election
from tests.browser import open_page
from tests.swiss_day import returns_of

NAMES = ["</script><img src=x onerror=alert(1)>", "Zürich", "=1+1", "Öd am See"]
STAGES = {"waiting": 0, "early": 20, "live": 60, "final": None}  # regions counted
NOON = dt.datetime(2024, 3, 3, 11, tzinfo=dt.UTC)


@dataclass
class Night:
    panel: Panel
    states: dict

    def __getitem__(self, stage):
        return copy.deepcopy(self.states[stage])


def named(panel):
    return replace(panel, region_names=np.array([*NAMES, *panel.regions[len(NAMES) :]]))


def followed(forecaster, returns, folder):
    """`returns` gives the table of so many regions. The stages are five minutes apart, from noon."""
    states = {}
    for number, (stage, counted) in enumerate(STAGES.items()):
        returns(counted).to_csv(folder / "returns.csv", index=False)
        watch(forecaster, folder / "returns.csv", out=folder / "live", polls=1)
        time = (NOON + dt.timedelta(minutes=5 * number)).isoformat()
        running = {"checked": time, "data_time": time, "stopped": False, "interval": 30}
        states[stage] = json.loads((folder / "live/forecast.json").read_text()) | running
    return Night(forecaster.panel, states)


@pytest.fixture(scope="session")
def referendum(tmp_path_factory):
    """Two votes. While they are counted, the first region reports more votes than it has voters."""
    panel = named(synthetic_country(regions=120, votes=32, seed=1))
    eligible = np.repeat(10 * panel.weights[:, None], panel.n_votes, 1)
    valid = np.round(0.45 * eligible)
    values = np.round(panel.values * valid) / valid
    panel = replace(panel, values=values, valid=valid, eligible=eligible, official=None)

    def returns(counted):
        table = pd.concat([returns_of(panel, vote, np.arange(120)) for vote in (-2, -1)])
        if counted is not None:
            table.loc[table.index >= counted, ["yes", "no"]] = np.nan
            table.loc[0, "eligible"] = 1
        return table

    folder = tmp_path_factory.mktemp("referendum")
    return followed(Forecaster(panel, Best(steps=20), rule="double", storage=folder), returns, folder)


@pytest.fixture(scope="session")
def election(tmp_path_factory):
    panel, folder = named(synthetic_election(120)), tmp_path_factory.mktemp("election")
    columns = np.flatnonzero(panel.party_votes == panel.n_votes - 1)
    counts = pd.DataFrame(
        (panel.values[:, columns] * panel.valid[:, -1:]).round(), panel.regions, panel.parties[columns]
    )
    table = (
        counts.rename_axis("region")
        .reset_index()
        .melt("region", var_name="party", value_name="count")
        .dropna()
    )

    def returns(counted):
        is_in = table["region"].isin(panel.regions[:counted])
        return table.assign(vote=panel.votes[-1], count=table["count"].where(is_in))

    return followed(
        Forecaster(
            panel,
            "Swing",
            seats={"rule": "dhondt", "per": "nation", "count": 101, "threshold": 5},
            storage=folder,
        ),
        returns,
        folder,
    )


@pytest.fixture(params=["referendum", "election"])
def night(request):
    return request.getfixturevalue(request.param)


class Newsroom:
    """A folder with a page in it, and a loopback server whose `status` can be made an error."""

    def __init__(self, folder):
        self.folder, self.status, self.url = folder, None, None

    def set_up(self, night, **settings):
        self.site = Site(night.panel, PageSpec.model_validate(settings), self.folder)

    def publish(self, state):
        self.now = dt.datetime.fromisoformat(state["checked"])
        for path, content in self.site.changes(state).items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(content)

    def squares(self, ids, **properties):
        """Write boundaries with a square for each id, and give their file's name."""
        corners = np.array([[0, 0], [0.1, 0], [0.1, 0.1], [0, 0.1], [0, 0]])
        rings = [
            (corners + 0.1 * np.array(divmod(place, 11)) + [8, 47]).tolist() for place in range(len(ids))
        ]
        features = [
            {
                "properties": {"code": code, **properties},
                "geometry": {"type": "Polygon", "coordinates": [ring]},
            }
            for code, ring in zip(ids, rings, strict=True)
        ]
        (self.folder / f"{len(ids)}.geojson").write_text(json.dumps({"features": features}))
        return f"{len(ids)}.geojson"

    @contextmanager
    def visit(self, address="", from_disk=False, **options):
        """The reader's clock starts at the time of the published state, and a test can move it on."""
        with open_page("about:blank", **options) as visit:
            visit.page.set_default_timeout(20_000)
            visit.page.clock.install(time=self.now)
            visit.page.goto(((self.folder / "index.html").as_uri() if from_disk else self.url) + address)
            visit.page.wait_for_function(
                """() => !document.querySelector(".loading") &&
                [...document.querySelectorAll(".drawing")].every((one) => one.querySelector("svg, canvas"))"""
            )
            yield visit


@pytest.fixture
def newsroom(tmp_path):
    room = Newsroom(tmp_path)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            self.send_error(room.status) if room.status else super().do_GET()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        room.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield room
        server.shutdown()
