#!/usr/bin/env bash
# Installs the peers from conda-forge into the user's cache, once, and runs the benchmark with the given flags.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/scripts/env.sh"
cd "$root"

conda_environment peer-torch python=3.12 pytorch-cpu torchdiffeq scipy
conda_environment peer-jax python=3.12 diffrax=0.5.1 'jaxlib=0.4.28=cpu*' optax
exec go run ./bench -torch "$cache/peer-torch/bin/python" -jax "$cache/peer-jax/bin/python" "$@"
