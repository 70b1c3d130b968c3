"""Company networks, outages and shared folders."""

import os
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fhcr_dask import InputError
from fhcr_dask.core.proxies import proxy_for
from fhcr_dask.store.runs import draft_run, stored_run
from fhcr_dask.store.storage import Storage, StorageError
from tests.cluster.servers import certificate


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    keys = {"ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": "secret", "EC2_METADATA_DISABLED": "true"}
    for name, value in keys.items():
        monkeypatch.setenv(f"AWS_{name}", value)


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.append(self.path)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


@contextmanager
def serving(*tls_files):
    """An S3 on loopback that has every file."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls_files:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls_files)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.paths, server.url = [], f"http{'s' * bool(tls_files)}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


def test_s3_trusts_the_authorities_in_aws_ca_bundle(tmp_path, monkeypatch):
    cert, key = certificate(tmp_path, "s3")
    with serving(cert, key) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        with pytest.raises(StorageError):
            Storage("s3://bucket").waiting(0).exists("file")
        monkeypatch.setenv("AWS_CA_BUNDLE", str(cert))
        assert Storage("s3://bucket").exists("file")


def test_s3_is_reached_through_the_proxy_unless_exempt(monkeypatch):
    with serving() as direct, serving() as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", direct.url)
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        Storage("s3://bucket").exists("one")
        monkeypatch.setenv("NO_PROXY", "fd00::/8, 127.0.0.0/8")
        Storage("s3://bucket").exists("two")
    assert (proxy.paths, direct.paths) == ([f"{direct.url}/bucket/one"], ["/bucket/two"])


@pytest.mark.parametrize(
    ("exempt", "is_direct"),
    [
        ("", False),
        ("*", True),
        (".example.org", True),
        ("*.example.org", True),
        ("ample.org,fd00::/8", False),
    ],
)
def test_no_proxy(monkeypatch, exempt, is_direct):
    monkeypatch.setenv("ALL_PROXY", "proxy.example.org:3128")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert proxy_for("https://feed.example.org/a") == (None if is_direct else "http://proxy.example.org:3128")


@pytest.mark.parametrize("proxy", ["socks5://me:hunter2@proxy.example.org", "http://me:hunter2@proxy:port"])
def test_an_unusable_proxy_is_named_without_its_password(monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    with pytest.raises(InputError, match="ALL_PROXY is not an HTTP proxy") as raised:
        proxy_for("https://feed.example.org")
    assert "hunter2" not in str(raised.value)


def test_an_outage_during_the_last_copy_is_waited_out(tmp_path, monkeypatch):
    storage = Storage(tmp_path / "storage")
    run = stored_run(storage, "name")  # before the storage has answered, as in a submission
    storage.exists("anything")
    outage, files = iter(range(40)), run.files._file_system

    def failing():
        if next(outage, None) is not None:
            raise OSError("AWS Error SLOW_DOWN")
        return files()

    monkeypatch.setattr(run.files, "_file_system", failing)
    monkeypatch.setattr("time.sleep", lambda _: None)
    with draft_run() as draft:
        draft.write_manifest({"data": {}})
        assert draft.copy_to(run.files).manifest["data"] == {}


@pytest.mark.parametrize(
    ("top", "below"), [(0o777, 0o777), (0o2770, 0o2770), (0o1777, 0o700), (0o755, 0o700)]
)
def test_new_folders_are_shared_as_the_storage_is(tmp_path, top, below):
    (tmp_path / "top").mkdir()
    (tmp_path / "top").chmod(top)
    umask = os.umask(0o077)
    try:
        Storage(tmp_path / "top").below("runs").write("name/file", b"")
    finally:
        os.umask(umask)
    assert (tmp_path / "top/runs/name").stat().st_mode & 0o7777 == below
    assert (tmp_path / "top/runs/name/file").stat().st_mode & 0o7777 == below & 0o644
