#!/usr/bin/env bash
# Sets up Jupyter and this checkout's Go kernel, then runs the given command with both at hand.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/scripts/env.sh"

requirements=$root/scripts/jupyter/requirements.txt
jupyter=$cache/jupyter-$(cksum <"$requirements" | cut -d ' ' -f 1)

# install_jupyter DIR
install_jupyter() {
	local conda
	for conda in micromamba mamba conda; do
		if command -v "$conda" >/dev/null; then
			# These tools list each environment in a file under HOME, so they get another, with the user's settings.
			[ ! -f "$HOME/.condarc" ] || export CONDARC=${CONDARC:-$HOME/.condarc}
			[ ! -f "$HOME/.mambarc" ] || export MAMBARC=${MAMBARC:-$HOME/.mambarc}
			# On conda-forge, nbconvert without pandoc is nbconvert-core.
			CONDA_PKGS_DIRS=$cache/conda-packages HOME=$cache "$conda" create --yes --prefix "$1" \
				--override-channels --channel conda-forge $(sed 's/^nbconvert/&-core/' "$requirements")
			return
		fi
	done
	if ! command -v python3 >/dev/null; then
		echo "The notebooks need Jupyter. Install micromamba, mamba, conda or Python 3, then try again." >&2
		return 1
	fi
	python3 -m venv "$1"
	"$1/bin/python" -m pip install --quiet --requirement "$requirements"
}

if [ ! -x "$jupyter/bin/python" ]; then
	echo "Installing Jupyter in $cache (once) ..." >&2
	mkdir -p "$cache"
	# An environment cannot be moved, so a link to it marks an install that finished.
	fresh=$(mktemp -d "$jupyter.XXXXXX")
	# The log is hundreds of lines, of use only after a failure.
	exec 3>&2
	trap 'cat "$fresh/log" >&3; rm -rf "$fresh"' EXIT
	install_jupyter "$fresh/env" >"$fresh/log" 2>&1
	trap - EXIT
	ln -sfn "$fresh/env" "$jupyter"
fi

(
	cd "$root"
	[ -x "$tools/gonb" ] || echo "Building the Go kernel and GoMLX (once; a few minutes) ..." >&2
	go mod download # The kernel works offline.
	go build -o "$tools/" github.com/janpfeifer/gonb golang.org/x/tools/cmd/goimports
	# Compile what the cells will import, so that the first of them does not seem to hang.
	go build $(go list -e -deps -f '{{with .Module}}{{if not .Main}}{{$.ImportPath}}{{end}}{{end}}' ./...)
)

# Only the editor needs gopls, for completion and help.
if [ "${1:-}" = jupyter-lab ]; then
	go_program golang.org/x/tools/gopls v0.24.0
fi

export PATH=$jupyter/bin:$PATH
export JUPYTER_PATH=$root/scripts/jupyter
export JUPYTER_CONFIG_DIR=$tools/jupyter/config JUPYTER_DATA_DIR=$tools/jupyter/data IPYTHONDIR=$tools/jupyter/ipython
export PYTHONNOUSERSITE=1
mkdir -p "$IPYTHONDIR"
exec "$@"
