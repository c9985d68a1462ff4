#!/usr/bin/env bash
# Fails if a package that users' programs import has changed in a way that could break
# one written against the last release. It needs apidiff, which "make apidiff" installs.
#
# The released API is kept in scripts/released-api, as apidiff's export data, so the
# check needs no git history.
#
#   scripts/apidiff.sh                check the working tree
#   scripts/apidiff.sh record COMMIT  replace the released API with that of COMMIT
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
packages=(worker worker/jobtest hdfsmini)
released=$PWD/scripts/released-api

record() {
	sources=$(mktemp -d)
	trap 'rm -rf "$sources"' EXIT
	git archive "$1" | tar -x -C "$sources"
	cd "$sources"
	for package in "${packages[@]}"; do
		GOFLAGS=-trimpath apidiff -w "$released/${package##*/}.api" "./$package" # The data names source files.
	done
}

check() {
	local changes status=0
	for package in "${packages[@]}"; do
		# apidiff succeeds whatever it finds. It fails if the package is gone.
		changes=$(apidiff -incompatible "$released/${package##*/}.api" "./$package")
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
