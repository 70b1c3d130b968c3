"""A real node: kubelet, containerd, kube-proxy and CoreDNS. It runs only within isolated.sh."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import tomli_w

from tests.cluster.processes import until
from tests.cluster.servers import TOOLS
from tests.command import ROOT

ADDRESS, _PODS = "10.88.0.1", "10.244.0.0/24"  # in the test's own network namespace
_IMAGES = ROOT / ".tools/image"
_SOCKET = "/run/containerd/containerd.sock"


class Registry(ThreadingHTTPServer):
    """Serves what build-image.sh built. Our image needs the password, and its first pull is turned away."""

    password = "me:synthetic"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Pull)
        self.host, self.pulls = f"127.0.0.1:{self.server_port}", 0
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Pull(BaseHTTPRequestHandler):
    def do_GET(self):
        _, _, image, kind, reference = self.path.partition("?")[0].split("/")
        path = _IMAGES / image / ("manifest.json" if kind == "manifests" else reference.partition(":")[2])
        if image != "pause":
            if (
                self.headers["Authorization"]
                != f"Basic {base64.b64encode(Registry.password.encode()).decode()}"
            ):
                self._answer(401, {"WWW-Authenticate": 'Basic realm="test"'})
                return
            self.server.pulls += self.command == "HEAD"
            if self.server.pulls == 1:
                self._answer(403, {})
                return
        headers = {"Content-Length": path.stat().st_size}
        if kind == "manifests":
            headers["Content-Type"] = "application/vnd.oci.image.manifest.v1+json"
            headers["Docker-Content-Digest"] = f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
        self._answer(200, headers)
        if self.command == "GET":
            with path.open("rb") as file:
                shutil.copyfileobj(file, self.wfile)

    do_HEAD = do_GET

    def _answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


def start_node(kubernetes, processes, registry):
    assert os.environ.get("FHCR_ISOLATED"), "A kubelet changes its machine. Run: make test-node"
    folder, config = processes.folder, kubernetes.admin
    subprocess.run(["ip", "address", "add", ADDRESS, "dev", "lo"], check=True)
    processes.start("containerd", "--config", _containerd(folder, registry))
    until(Path(_SOCKET).exists)
    processes.start(
        TOOLS / "kubelet", f"--kubeconfig={config}", f"--config={_kubelet(folder)}", f"--node-ip={ADDRESS}"
    )
    processes.start(
        TOOLS / "kube-scheduler", f"--kubeconfig={config}", "--leader-elect=false", "--secure-port=0"
    )
    processes.start(TOOLS / "kube-proxy", f"--config={_proxy(folder, config)}")
    zone = f"cluster.local {{\nbind {ADDRESS}\nkubernetes {{\nkubeconfig {config} test\n}}\n}}\n"
    (folder / "Corefile").write_text(zone)
    processes.start(TOOLS / "coredns", "-conf", folder / "Corefile")
    until(lambda: any(not node["spec"].get("taints") for node in kubernetes.get("nodes")), pause=0.5)


def _written(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(tomli_w.dumps(content) if path.suffix == ".toml" else json.dumps(content))
    return path


def _containerd(folder, registry):
    addresses = {"type": "host-local", "subnet": _PODS, "routes": [{"dst": "0.0.0.0/0"}]}
    network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}
    networks = _written(folder / "cni/pods.conflist", network).parent
    cri = {
        "sandbox_image": f"{registry.host}/pause:test",
        "restrict_oom_score_adj": True,  # no container is shielded at the cost of processes outside
        "cni": {"bin_dir": "/usr/lib/cni", "conf_dir": str(networks)},
    }
    unused = [
        "internal.v1.opt",
        *(f"snapshotter.v1.{name}" for name in ("aufs", "btrfs", "devmapper", "zfs")),
    ]
    settings = {
        "version": 2,
        "disabled_plugins": [f"io.containerd.{name}" for name in unused],
        "plugins": {"io.containerd.grpc.v1.cri": cri},
    }
    return _written(folder / "containerd.toml", settings)


def _kubelet(folder):
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{_SOCKET}",
        "protectKernelDefaults": True,  # it writes no kernel setting
        "oomScoreAdj": 0,
        "makeIPTablesUtilChains": False,
        "failSwapOn": False,
        "enableServer": False,
        "authentication": {"webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "clusterDNS": [ADDRESS],
        "clusterDomain": "cluster.local",
        "resolvConf": "/dev/null",
        "volumePluginDir": "/run/volume-plugins",
        "evictionHard": {"memory.available": "100Mi"},
        "imageGCHighThresholdPercent": 100,
    }
    return _written(folder / "kubelet.json", settings)


def _proxy(folder, kubeconfig):
    settings = {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": str(kubeconfig)},
        "mode": "nftables",
        "clusterCIDR": _PODS,
        "oomScoreAdj": 0,
        "conntrack": {
            "maxPerCore": 0,
            "tcpEstablishedTimeout": "0s",
            "tcpCloseWaitTimeout": "0s",
        },  # as they are
    }
    return _written(folder / "proxy.json", settings)


def kills_for_memory():
    """How many processes the kernel has killed in the containers that now exist."""
    files = Path("/sys/fs/cgroup/memory/kubepods").rglob("memory.oom_control")
    return sum(int(file.read_text().split()[-1]) for file in files)
