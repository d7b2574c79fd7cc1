# Sourced by the other scripts, which first set root to the checkout.

export GOTOOLCHAIN="go$(sed -n 's/^go //p' "$root/go.mod")"
export GOEXPERIMENT=simd

# The cache holds only pinned third-party programs, so checkouts can share it. What is built from a checkout's go.mod
# stays in that checkout.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/odelab
tools=$root/.tools

# go_program PACKAGE VERSION installs a program in the cache, once, and puts it on PATH.
go_program() {
	local dir="$cache/${1##*/}-$2-$GOTOOLCHAIN"
	if [ ! -x "$dir/${1##*/}" ]; then
		echo "Building ${1##*/} $2 (once) ..." >&2
		GOBIN=$dir GOEXPERIMENT= go install "$1@$2"
	fi
	PATH=$dir:$PATH
}
