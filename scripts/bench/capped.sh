#!/usr/bin/env bash
# Runs a command with a cap on its memory, page cache included: capped.sh 4G COMMAND...
set -euo pipefail
cap=$1
shift

own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
if [[ -z $own ]]; then # The cgroups are of version 2, which systemd owns.
	exec systemd-run --quiet --scope -p MemoryMax="$cap" -p MemorySwapMax=0 "$@"
fi
group=/sys/fs/cgroup/memory$own/mrmini-bench-$$
mkdir "$group"
trap 'rmdir "$group"' EXIT
echo "$cap" >"$group/memory.limit_in_bytes"
(
	echo "$BASHPID" >"$group/cgroup.procs"
	exec "$@"
)
