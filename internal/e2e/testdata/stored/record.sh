#!/usr/bin/env bash
# Records what a release stores, for stored_test.go: a cluster that was stopped in the
# middle of two jobs and, if the release can take one, a backup from that moment.
#
#   record.sh MRMINI NAME.tar.gz [FLAGS OF cluster start]
set -euo pipefail
binary=$(realpath "$1") archive=$(realpath "$2")
shift 2
work=$(mktemp -d)
cd "$work"
export MRMINI_CLUSTER=$work/cluster PATH=/usr/bin:/bin
mrmini() { "$binary" "$@"; }
trap 'mrmini cluster stop; rm -rf "$work"' EXIT

# The history must outlast every run of the test.
mrmini cluster start --trackers 1 --datanodes 1 --local-dirs 1 --map-slots 6 \
	-D dfs.replication=1 -D mrmini.history.retain=876000h "$@"
for number in 1 2 3 4; do
	echo "$number" >"$number"
	mrmini fs put "$number" "/in/$number"
done
ended=(run wordcount --input hdfs:///in --output hdfs:///ended)
[[ $(mrmini run --help) != *--if-changed* ]] || ended+=(--if-changed)
mrmini "${ended[@]}"

# Maps 3 and 4 go on only under a tracker that has $UPGRADED.
cat >mapper.sh <<'END'
#!/bin/sh
read -r number
[ "$number" -le 2 ] || [ -n "${UPGRADED:-}" ] || sleep 1000
echo "$number ${UPGRADED:-before}"
END
chmod +x mapper.sh
for reducers in 0 1; do
	job=$(mrmini run --mapper ./mapper.sh --input hdfs:///in --output "hdfs:///reducers-$reducers" \
		--reducers "$reducers" --split-size 2 -D mapred.map.tasks.speculative.execution=false --detach)
	until [[ $(mrmini job events "$job" | grep -c 'succeeded') == 2 ]]; do sleep 0.1; done
done
[[ $(mrmini cluster --help) != *backup* ]] || mrmini cluster backup cluster/backup.zip
mrmini cluster stop
tar -czf "$archive" --owner=0 --group=0 --numeric-owner --exclude=cluster.key --exclude=logs cluster
