"""The real data against the published figures."""

import hashlib
import http.server
import threading

import pandas as pd
import pytest

import fhcr_dask
from fhcr_dask.sources.load import load_source
from fhcr_dask.sources.switzerland import paper_data as swiss
from fhcr_dask.store.storage import Storage
from tests.building import write_grid
from tests.command import ROOT, fhcr


@pytest.fixture
def archive(shared_data):
    return shared_data / "swiss-1981-2014/data.tar.gz"


def allowance(method):
    if method == "BayesG+Joint(r,v)+Links+Scaling":
        return 0.40
    return 0.25 if method == "RegressICA" or (method.startswith("BayesD") and "Links" in method) else 0.10


@pytest.mark.paper
def test_the_whole_paper(archive):
    fhcr_dask.fetch(swiss.NAME, archive)
    summary = fhcr_dask.submit(ROOT / "jobs/paper.toml").summary
    published = pd.read_csv(ROOT / "jobs/published.csv", dtype={"table": str}).fillna("")
    is_national = published["metric"] == "national_error"
    published["block"] = "table-" + published["table"] + is_national.map({True: "-national", False: ""})
    cells = published.merge(summary, on=["block", "method", "links", "n_known"], validate="1:1")
    assert len(cells) == 352
    for cell in cells.to_dict("records"):
        method, metric = cell["method"], cell["metric"]
        assert cell[f"reference_{metric}"] == cell["value"]
        excess = cell[metric] - cell["value"]
        if method == "BIAS" or (method in ("LIN(v)", "LIN(r)") and metric == "rmse"):
            assert abs(excess) <= 0.02, cell
        else:
            assert excess <= (allowance(method) if metric == "rmse" else 1.0), cell


def test_predikon_gives_its_known_figures(archive, tmp_path):
    fhcr_dask.fetch(swiss.NAME, archive)
    protocol = "test_votes = 50\ntrials = 60\nn_known = [5, 500]"
    grid = write_grid(tmp_path, 'methods = ["Predikon"]', protocol, source=swiss.NAME)
    assert fhcr_dask.submit(grid).summary["rmse"].tolist() == pytest.approx([8.57, 5.49], abs=0.05)


@pytest.fixture
def origin(monkeypatch):
    """A loopback server in place of the pinned origin."""
    served = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if served else 503)
            self.end_headers()
            self.wfile.write(served.pop("content", b""))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(swiss, "URL", f"http://127.0.0.1:{server.server_port}/data.tar.gz")
        yield served
        server.shutdown()


def test_first_use_downloads_once(origin, archive):
    origin["content"] = archive.read_bytes()
    assert load_source(swiss.NAME, Storage()).values.shape == (2352, 281)
    assert load_source(swiss.NAME, Storage()).vote_features.shape == (281, 13)


def test_offline_names_the_way_out(origin):
    with pytest.raises(fhcr_dask.InputError, match="data fetch swiss-1981-2014 --from FILE"):
        load_source(swiss.NAME, Storage())


def test_a_corrupt_download_is_not_stored(origin):
    origin["content"] = b"half a file"
    with pytest.raises(fhcr_dask.InputError, match=hashlib.sha256(b"half a file").hexdigest()):
        load_source(swiss.NAME, Storage())
    assert not Storage().list("datasets")


def test_a_corrupt_copy_is_bad_input(tmp_path):
    (tmp_path / "copy").write_bytes(b"no archive")
    result = fhcr("data", "fetch", swiss.NAME, "--from", tmp_path / "copy")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "SHA-256" in result.stderr
