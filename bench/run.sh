#!/usr/bin/env bash
# Installs the peers from conda-forge into the user's cache, once, and runs the cases that match a regular
# expression. Without one it runs all, then times reading a CSV, fit, predict, and the lab notebook's cells.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/scripts/env.sh"
cd "$root"

conda_environment peer-torch python=3.12 pytorch-cpu torchdiffeq scipy
conda_environment peer-jax python=3.12 diffrax=0.5.1 'jaxlib=0.4.28=cpu*' optax
go run ./bench -torch "$cache/peer-torch/bin/python" -jax "$cache/peer-jax/bin/python" -only "${1:-}"
if [ -z "${1:-}" ]; then
	go test -p 1 -run '^$' -bench . -benchtime 1x ./sciml/table ./sciml/forecast
	make notebooks NOTEBOOKS=notebooks/02-latent-ode-lab.ipynb | grep '^\[cell'
fi
