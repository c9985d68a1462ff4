#!/usr/bin/env bash
# Fails if the public Go API has changed in a way that could break a program
# written against the last release. It needs apidiff, which "make apidiff" installs.
#
# The released API is kept in scripts/released-api, as apidiff's export data for each
# importable package, so the check needs no git history.
#
#   scripts/apidiff.sh                check the working tree
#   scripts/apidiff.sh record COMMIT  replace the released API with that of COMMIT
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
module=$(go list -m)
released=$PWD/scripts/released-api

record() {
	sources=$(mktemp -d)
	trap 'rm -rf "$sources"' EXIT
	git archive "$1" | tar -x -C "$sources"
	rm -rf "$released"
	cd "$sources"
	export GOFLAGS=-trimpath # The data names source files.
	local package file
	go list -f '{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}' ./... | grep -Ev '/internal(/|$)' |
		while read -r package; do
			file=$released/${package#"$module"/}.api
			mkdir -p "$(dirname "$file")"
			apidiff -w "$file" "$package"
		done
}

check() {
	local files file package changes status=0
	files=$(cd "$released" && find . -name '*.api' | sort)
	for file in ${files:?no released API is recorded}; do
		package=${file%.api}
		# apidiff succeeds whatever it finds. It fails if the package is gone.
		changes=$(apidiff -incompatible "$released/$file" "$package")
		if [[ -n $changes ]]; then
			printf '%s is not compatible with the release:\n%s\n' "$package" "$changes" >&2
			status=1
		fi
	done
	return "$status"
}

if (($# == 0)); then
	check
elif (($# == 2)) && [[ $1 == record ]]; then
	record "$2"
else
	echo "usage: $0 [record COMMIT]" >&2
	exit 2
fi
