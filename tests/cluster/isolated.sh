#!/usr/bin/env bash
# Usage: isolated.sh COMMAND...
# Runs the command in network, mount, PID, IPC, UTS and cgroup namespaces of its own, in a cgroup below the
# caller's. No interface leads out, the kernel's shared settings are read-only, and every process ends with it.
set -euo pipefail

if [ "$1" != --inside ] || [ $$ != 1 ]; then
    if [ ! -d /sys/fs/cgroup/memory ]; then
        echo "The node needs cgroups of version 1, which this machine does not mount." >&2
        exit 1
    fi
    groups=()
    remove_groups() { for group in "${groups[@]}"; do find "$group" -depth -type d -delete; done; }
    trap remove_groups EXIT
    while IFS=: read -r _ controllers path; do
        hierarchy=${controllers#name=}
        parent=/sys/fs/cgroup/${hierarchy:-unified}${path%/}
        [ -d "$parent" ] || continue
        mkdir "$parent/fhcr-node-$$"
        groups+=("$parent/fhcr-node-$$")
        if [ "$hierarchy" = cpuset ]; then
            for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" >"$parent/fhcr-node-$$/$file"; done
        fi
    done </proc/self/cgroup
    (
        for group in "${groups[@]}"; do echo $BASHPID >"$group/cgroup.procs"; done
        exec unshare --net --mount --pid --ipc --uts --cgroup --fork --kill-child --mount-proc \
            "$0" --inside "${groups[*]}" "$@"
    )
    exit
fi

groups=$2
shift 2
# What the kubelet and containerd keep in fixed places stays in memory.
for folder in /run /var/lib /var/log; do mount -t tmpfs none "$folder"; done

# /sys shows this network and these cgroups alone.
mkdir /run/cgroup
mount -t tmpfs none /run/cgroup
for group in $groups; do
    hierarchy=$(cut -d/ -f5 <<<"$group")
    mkdir "/run/cgroup/$hierarchy"
    mount --bind "$group" "/run/cgroup/$hierarchy"
done
umount --recursive /sys
mount -t sysfs -o ro none /sys
mount --move /run/cgroup /sys/fs/cgroup

# Only the network's settings have a namespace. A kubelet insists on six others, so it is shown plain files.
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind -o ro "$file" "/proc/sys/${setting%=*}"
done

mount --make-rshared /  # anew: the link to the mounts outside was cut by unshare
hostname fhcr-node
ip link set lo up
FHCR_ISOLATED=1 "$@"
exit # so that this shell stays process 1, and reaps orphans
