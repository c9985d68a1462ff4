#!/usr/bin/env bash
# pagerank.sh LINKS ROUNDS writes rank-1 to rank-ROUNDS, and redoes none that is up to date.
# Each line is a page, its rank and the pages that it links to.
# shellcheck disable=SC2016 # The variables are awk's.
set -euo pipefail

share='{
	print $1, "links", $3
	n = split($3, targets, " ")
	for (i = 1; i <= n; i++) print targets[i], "share", $2 / n
}'
collect='function flush() { print page, 0.15 + 0.85 * sum, links; sum = 0; links = "" }
	NR > 1 && $1 != page { flush() }
	{ page = $1; if ($2 == "links") links = $3; else sum += $3 }
	END { if (NR) flush() }'
awk="awk -F'\t' -v OFS='\t' -v OFMT=%.12g"

previous=$1
for round in $(seq "$2"); do
	mrmini run --if-changed --mapper "$awk '$share'" --reducer "$awk '$collect'" \
		--input "$previous" --output "rank-$round"
	previous=rank-$round
done
