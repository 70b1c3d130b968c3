"""A stand-in for the kubelet: it runs a Pod's own command and environment as a local process."""

import base64
import os
import re
import sys
from pathlib import Path

from dask.utils import parse_bytes

from tests.cluster.processes import free_port
from tests.command import ROOT

_SERVICE = re.compile(r"[\w-]+-scheduler\.fhcr\.svc\.cluster\.local:8786")


def component(pod):
    return pod["metadata"]["labels"]["dask.org/component"]


class Node:
    """Loopback takes the place of the Pod's address and of the scheduler's Service."""

    def __init__(self, kubernetes, processes):
        self._kubernetes, self._processes, self._port = kubernetes, processes, free_port()

    def start(self, pod):
        [container] = pod["spec"]["containers"]
        variables = self._secrets(container)
        for variable in container["env"]:
            variables[variable["name"]] = self._value(variable, container, variables)
        command = [
            self._expanded(word, variables) for word in container["command"] + container.get("args", [])
        ]
        image = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "PYTHONPATH": str(ROOT),
            "HOME": str(self._processes.folder),
            "TMPDIR": str(self._processes.folder),
        }
        # This machine's choice of BLAS kernels decides the last bits.
        image |= {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}
        process = self._processes.start(*command, env=image | variables)
        self._kubernetes.set_status(pod, phase="Running")
        return process

    def _secrets(self, container):
        wanted = {source["secretRef"]["name"] for source in container.get("envFrom", ())}
        return {
            name: base64.b64decode(value).decode()
            for secret in self._kubernetes.get("secrets")
            if secret["metadata"]["name"] in wanted
            for name, value in secret["data"].items()
        }

    def _value(self, variable, container, variables):
        if "value" in variable:
            return self._expanded(variable["value"], variables)
        [source] = variable["valueFrom"].values()
        limits = container["resources"]["limits"]
        memory = str(parse_bytes(limits["memory"]))
        known = {"status.podIP": "127.0.0.1", "limits.cpu": limits["cpu"], "limits.memory": memory}
        return known[source.get("fieldPath") or source["resource"]]

    def _expanded(self, text, variables):
        text = re.sub(r"\$\$|\$\((\w+)\)", lambda found: variables[found[1]] if found[1] else "$", text)
        return _SERVICE.sub(f"127.0.0.1:{self._port}", text).replace("--port=8786", f"--port={self._port}")
