"""MinIO, and the control plane of Kubernetes, from the programs that `make test-cluster` installs."""

import json
import os
import secrets
import subprocess
import sys
from importlib.resources import files

import httpx

from tests.cluster.processes import free_port, listens, until
from tests.command import ROOT

TOOLS = ROOT / ".tools/servers/bin"
OF_A_JOB = "daskjobs,daskclusters,daskworkergroups,deployments,pods,services,networkpolicies"
_CONTROLLERS = "deployment,replicaset,garbagecollector,serviceaccount"
_OF_NODES = "nodelifecycle,endpointslice,persistentvolume-binder"


def certificate(folder, name):
    """A self-signed certificate for loopback, and its key."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    kind = ["-newkey", "rsa:2048", "-nodes", "-days", "1"]
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", *kind, *names, "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


class Minio:
    url = "s3://bucket/prefix"

    def __init__(self, processes, host="127.0.0.1"):
        self._host = host
        self._processes, self.port, self.data = processes, free_port(), processes.folder / "minio"
        self.key, self.secret = f"key{secrets.token_hex(6)}", secrets.token_hex(16)
        self.variables = {
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_ENDPOINT_URL": f"http://{host}:{self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        (self.data / "bucket").mkdir(parents=True)
        self.start()

    def start(self):
        settings = {"ROOT_USER": self.key, "ROOT_PASSWORD": self.secret, "BROWSER": "off", "UPDATE": "off"}
        self.process = self._processes.start(
            *(TOOLS / "minio", "server", self.data, "--quiet", "--address", f"{self._host}:{self.port}"),
            *("--certs-dir", self.data.with_name("minio-certs")),
            **{f"MINIO_{name}": value for name, value in settings.items()},
        )
        health = f"{self.variables['AWS_ENDPOINT_URL']}/minio/health/cluster"
        until(
            lambda: listens(self.port, self._host) and httpx.get(health, trust_env=False).is_success,
            pause=0.05,
        )


class Kubernetes:
    """The real API server, controllers and Dask operator. `submitter` has only the rights in k8s/setup."""

    def __init__(self, processes):
        self._folder = folder = processes.folder
        self._port, etcd, peer = (
            free_port(),
            f"http://127.0.0.1:{free_port()}",
            f"http://127.0.0.1:{free_port()}",
        )
        processes.start(
            *(TOOLS / "etcd", f"--data-dir={folder}/etcd", f"--initial-cluster=default={peer}"),
            *(f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"),
            *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"),
        )
        self._cert, key = certificate(folder, "kubernetes")
        self.admin, self.submitter = self._user("system:masters"), self._user("fhcr-submitters")
        processes.start(
            *(TOOLS / "kube-apiserver", f"--etcd-servers={etcd}", f"--secure-port={self._port}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *(f"--tls-cert-file={self._cert}", f"--tls-private-key-file={key}", f"--cert-dir={folder}"),
            *(f"--token-auth-file={folder}/tokens.csv", "--authorization-mode=RBAC"),
            *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
            *("--service-account-issuer=https://127.0.0.1", "--service-cluster-ip-range=10.96.0.0/24"),
        )
        until(lambda: listens(self._port) and self.kubectl("get", "--raw=/readyz", check=False), pause=0.2)
        definitions = files("dask_kubernetes") / "operator/deployment/helm/dask-kubernetes-operator/crds"
        self.kubectl("create", "--filename", definitions)
        self.kubectl("apply", "--kustomize", ROOT / "k8s/setup")
        self.kubectl("wait", "--for=condition=Established", "crd", "--all")
        processes.start(
            *(TOOLS / "kube-controller-manager", f"--kubeconfig={self.admin}", "--leader-elect=false"),
            *("--secure-port=0", f"--controllers={_CONTROLLERS},{_OF_NODES}"),
        )
        operator = "run", "--module=dask_kubernetes.operator.controller", "--namespace=fhcr", "--standalone"
        self.operator = processes.start(sys.executable, "-m", "kopf", *operator, KUBECONFIG=self.admin)
        until(lambda: self.get("serviceaccounts"), pause=0.2)

    def _user(self, group):
        token, path = secrets.token_hex(16), self._folder / f"{group.replace(':', '-')}.json"
        with (self._folder / "tokens.csv").open("a") as tokens:
            tokens.write(f"{token},{path.stem},{path.stem},{group}\n")
        cluster = {"server": f"https://127.0.0.1:{self._port}", "certificate-authority": str(self._cert)}
        entries = {"cluster": cluster, "user": {"token": token}}
        entries["context"] = {"cluster": "test", "user": "test", "namespace": "fhcr"}
        config = {f"{kind}s": [{"name": "test", kind: entry}] for kind, entry in entries.items()}
        path.write_text(
            json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "test"} | config)
        )
        return path

    @property
    def variables(self):
        """For a command that submits jobs."""
        path = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
        return {"KUBECONFIG": self.submitter, "KUBECACHEDIR": self._folder / "cache", "PATH": path}

    def kubectl(self, *arguments, check=True, content=""):
        command = [TOOLS / "kubectl", f"--kubeconfig={self.admin}", f"--cache-dir={self._folder}/cache"]
        result = subprocess.run([*command, *arguments], input=content, capture_output=True, text=True)
        assert not (check and result.returncode), result.stderr
        return result.stdout

    def get(self, kinds):
        return json.loads(self.kubectl("get", kinds, "--output=json"))["items"]

    def set_status(self, pod, **status):
        patch = f"--patch={json.dumps({'status': status})}"
        self.kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", "--type=merge", patch)
