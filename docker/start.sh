#!/usr/bin/env bash
# The image's entry point. It adds to the home folder those of the course's files that are missing, and never replaces
# one. Then it runs the given command with Jupyter and the Go kernel at hand.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

tar --create --directory "$root" --exclude solutions README.md docs notebooks |
	tar --extract --directory "$HOME" --skip-old-files
exec "$root/scripts/with-jupyter.sh" "$@"
