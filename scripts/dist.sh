#!/usr/bin/env bash
# Usage: dist.sh VERSION OS/ARCH [go build flags]. Writes that platform's release archive in dist/.
# Go turns cgo off when it cross-compiles, so only this machine's own archive can have XLA.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/scripts/env.sh"
cd "$root"

version=$1 os=${2%/*} arch=${2#*/}
shift 2
name=odelab-$version-$os-$arch
rm -rf "dist/$name"
mkdir -p "dist/$name"
GOOS=$os GOARCH=$arch go build "$@" -ldflags "-s -w -X main.version=$version" -o "dist/$name/" ./cmd/odelab
cp -R LICENSE README.md docs "dist/$name/"
COPYFILE_DISABLE=1 tar -czf "dist/$name.tar.gz" -C dist "$name"
rm -rf "dist/$name"
echo "Wrote dist/$name.tar.gz"
