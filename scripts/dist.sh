#!/usr/bin/env bash
# Writes an archive for each platform, and SHA256SUMS, to dist/.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
version=$(git describe --tags --always --dirty 2>/dev/null || echo devel)
rm -rf dist
mkdir dist

for platform in linux/amd64 linux/arm64 darwin/arm64; do
	name=mrmini-$version-${platform/\//-}
	GOOS=${platform%/*} GOARCH=${platform#*/} CGO_ENABLED=0 \
		go build -buildvcs=auto -trimpath -ldflags='-s -w' -o "dist/$name/mrmini" ./cmd/mrmini
	cp -R README.md CHANGELOG.md docs examples "dist/$name/"
	tar -C dist -czf "dist/$name.tar.gz" "$name"
	rm -r "dist/$name"
done

cd dist
if command -v sha256sum >/dev/null; then
	sha256sum -- *.tar.gz
else
	shasum -a 256 -- *.tar.gz # as on macOS
fi | tee SHA256SUMS
