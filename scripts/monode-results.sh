#!/usr/bin/env bash
# Runs every experiment of docs/monode.md, each on one core, and rewrites that page's tables.
# Finished runs are kept in out/monode and interrupted ones resume. Remove the folder to start afresh.
#
#   monode-results.sh [JOBS]     all runs, JOBS at a time
#   monode-results.sh run NAME   one run, named DATA_RECIPE_FAMILY_modulated|plain_SEED
#   monode-results.sh table      the tables alone
set -euo pipefail
self=$(cd "$(dirname "$0")" && pwd)/$(basename "$0")
cd "$(dirname "$self")/.."
odelab=${ODELAB:-bin/odelab} out=out/monode page=docs/monode.md
export GOMLX_BACKEND=${GOMLX_BACKEND:-go}
mkdir -p $out

names() {
	for seed in 1 2 3; do
		echo sinusoid_paper_node_modulated_$seed {sinusoid,predator-prey}_best_node_{modulated,plain}_$seed
	done
	echo {sinusoid,predator-prey}_best_{sonode,lsonode,hbnode}_{modulated,plain}_1
	echo {ball,digits,mocap}_best_node_{modulated,plain}_1
}

run() {
	local data recipe family kind seed plain=false TIMEFORMAT="$1: %0R s wall, %0U s user, %0S s system"
	[ ! -e "$out/$1.json" ] || return 0
	IFS=_ read -r data recipe family kind seed <<<"$1"
	[ "$kind" = modulated ] || plain=true
	if ! time GOMAXPROCS=1 "$odelab" monode --data "$data" --recipe "$recipe" --family "$family" --plain=$plain \
		--seed "$seed" --out "$out/$1" --json >"$out/$1.partial" 2>"$out/$1.log"; then
		tail -n 3 "$out/$1.log" >&2
		return 1
	fi
	mv "$out/$1.partial" "$out/$1.json"
}

table() {
	{
		sed '/<!-- results -->/q' $page
		echo
		"$odelab" monode table $out/*.json
		sed -n '/<!-- end of results -->/,$p' $page
	} >$out/page.md
	mv $out/page.md $page
}

case ${1:-2} in
run) run "$2" ;;
table) table ;;
*)
	names | xargs -n 1 -P "${1:-2}" "$self" run
	table
	;;
esac
