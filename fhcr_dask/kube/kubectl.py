"""The Kubernetes API, through kubectl, which knows the user's contexts and ways to log in."""

import json
import shutil
import subprocess
from typing import Any

from fhcr_dask.core.errors import InputError, WorkError


class KubectlError(WorkError):
    """The API server refused, or did not answer."""


class Kubectl:
    def __init__(self, namespace: str | None, context: str | None) -> None:
        if shutil.which("kubectl") is None:
            raise InputError("kubectl is not on the PATH. Install it, and point it at the cluster.")
        given = {"namespace": namespace, "context": context, "request-timeout": "30s"}
        self._options = [f"--{name}={value}" for name, value in given.items() if value]

    def __call__(self, *arguments: str, content: Any = None) -> str:
        result = subprocess.run(
            ["kubectl", *self._options, *arguments], input=json.dumps(content), capture_output=True, text=True
        )
        if result.returncode:
            message = result.stderr.strip()
            if "no matches for kind" in message:
                raise InputError("The cluster does not know DaskJobs. Install the Dask operator first.")
            raise KubectlError(f"kubectl {arguments[0]}: {message.splitlines()[-1] if message else 'failed'}")
        return result.stdout

    def create(self, manifest: dict[str, Any]) -> dict[str, Any]:
        return json.loads(self("create", "--filename=-", "--output=json", content=manifest))

    def get(self, *what: str) -> dict[str, Any] | None:
        return json.loads(self("get", *what, "--output=json", "--ignore-not-found") or "null")

    def delete(self, kind: str, name: str) -> None:
        self("delete", kind, name, "--ignore-not-found", "--wait=false")
