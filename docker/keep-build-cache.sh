#!/usr/bin/env bash
# Go deletes the entries of its build cache that look five days old, which in an image they soon do. A date in the
# future keeps them. Files that have one already are left alone, so that a layer does not copy them.
set -euo pipefail
find "$(go env GOCACHE)" -mindepth 2 ! -newermt 2099-01-01 -exec touch --date 2100-01-01 {} +
