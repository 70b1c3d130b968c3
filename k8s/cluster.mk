# Fault drills, S3 and Kubernetes. Needs micromamba, or set CONDA to conda or mamba.
CONDA ?= micromamba
SERVERS := kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-node=1.34 etcd=3.4 coredns minio-server

.PHONY: test-cluster test-drills test-node image
test-cluster: test-drills test-node

test-drills: .venv/.operator .tools/servers/.ready
	$(BIN)/pytest -m cluster -n 2 --dist loadgroup

# These two need root, and Debian's buildah, containerd, containernetworking-plugins, debootstrap, iproute2,
# nftables and runc.
test-node: .venv/.operator .tools/servers/.ready image
	tests/cluster/isolated.sh $(BIN)/pytest -m node tests/cluster/test_node.py

image:
	tests/cluster/build-image.sh

.venv/.operator: .venv/.ready k8s/requirements-test.txt
	$(BIN)/pip install --quiet --no-deps --requirement k8s/requirements-test.txt
	touch $@

.tools/servers/.ready: k8s/cluster.mk
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/.tools/servers --channel conda-forge $(SERVERS) >/dev/null
	touch $@
