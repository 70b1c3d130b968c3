import http.server
import threading
from dataclasses import replace

import numpy as np
import pytest

from fhcr_dask import Forecaster
from fhcr_dask.methods.best import Best
from fhcr_dask.sources.synthetic import synthetic_country


@pytest.fixture(scope="session")
def counted():
    """A synthetic country with counts. Its last vote is the one to forecast."""
    panel = synthetic_country(regions=260, votes=61, seed=1)
    eligible = np.repeat(10 * panel.weights[:, None], panel.n_votes, 1)
    valid = np.round(eligible * np.random.default_rng(0).uniform(0.42, 0.48, eligible.shape))
    names = np.array(["<script>alert(1)</script>", "Zürich", "=1+1", *panel.regions[3:]])
    values = np.round(panel.values * valid) / valid
    return replace(panel, values=values, valid=valid, eligible=eligible, official=None, region_names=names)


@pytest.fixture(scope="session")
def forecaster(counted, tmp_path_factory):
    return Forecaster(counted, Best(steps=20), rule="double", storage=tmp_path_factory.mktemp("models"))


@pytest.fixture
def server():
    """A loopback feed. Set its `content` or `status`; `asked` holds each request's ETag."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            tag, theirs = f'"{hash(feed.content)}"', self.headers["If-None-Match"]
            feed.asked.append(theirs)
            self.send_response(feed.status or (304 if tag == theirs else 200))
            self.send_header("ETag", tag)
            self.end_headers()
            self.wfile.write(b"" if tag == theirs else feed.content)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as feed:
        feed.content, feed.status, feed.asked = b"", None, []
        feed.url = f"http://127.0.0.1:{feed.server_port}/"
        threading.Thread(target=feed.serve_forever, args=(0.01,), daemon=True).start()
        yield feed
        feed.shutdown()
