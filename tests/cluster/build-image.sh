#!/usr/bin/env bash
# Builds k8s/Dockerfile, and a pause image, into folders under .tools/image. It needs no registry:
# the base is Debian from debootstrap. Run it as root.
set -euo pipefail
cd "$(dirname "$0")/../.."
folder=$PWD/.tools/image
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --root "$folder/storage" --runroot "$folder/run" --storage-driver overlay "$@"; }

if ! buildah inspect --type image base >/dev/null 2>&1; then
    container=$(buildah from scratch)
    root=$(buildah mount "$container")
    debootstrap --variant=minbase --include=python3-venv bookworm "$root" >/dev/null
    rm -r "$root"/var/cache/apt/archives/*.deb
    buildah config --env PATH=/usr/sbin:/usr/bin --env PIP_CERT=/etc/ssl/certs/ca-certificates.crt "$container"
    buildah commit --quiet --rm "$container" base
fi

# pip trusts the authorities that this machine trusts.
buildah build --quiet --layers --pull-never --build-arg BASE=localhost/base \
    --volume /etc/ssl/certs/ca-certificates.crt:/etc/ssl/certs/ca-certificates.crt:ro \
    --file k8s/Dockerfile --ignorefile k8s/Dockerfile.dockerignore --tag fhcr-dask .

container=$(buildah from --pull-never base)
buildah config --entrypoint '["sleep", "infinity"]' --user 65535:65535 "$container"
buildah commit --quiet --rm "$container" pause

for image in fhcr-dask pause; do
    buildah push --quiet --disable-compression --format oci "$image" "dir:$folder/$image"
done
