#!/usr/bin/env bash
# Follows the steps of migrations on three nodes, and probes their traffic. Arguments go to `go test`.
# It needs root, micromamba, iproute2 and iptables. All of it happens in namespaces that end with the test.
# FLANNELD may name a real flanneld, which adding and dropping IPv6 need.
set -euo pipefail
cd "$(dirname "$0")"

kubernetes=1.34.3
etcd=3.4.16
plugins=1.3.0

fail() { echo "run.sh: $*" >&2; exit 1; }
[[ $EUID == 0 ]] || fail "network namespaces need root"
for program in ip iptables; do
	command -v $program >/dev/null || fail "$program is missing; install iproute2 and iptables"
done

# fetch prints the folder of a conda environment, which it creates once.
fetch() {
	local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/cidrplan/$1
	if [[ ! -e $prefix/.complete ]]; then
		command -v micromamba >/dev/null || fail "micromamba is needed to fetch ${*:2}"
		rm -rf "$prefix" # what an interrupted fetch left
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${@:2}" >&2 || exit
		touch "$prefix/.complete"
	fi
	echo "$prefix"
}
servers=$(fetch "kubernetes-$kubernetes-etcd-$etcd" "kubernetes-server=$kubernetes" "etcd=$etcd") # as examples/nodeipam/test.sh does
tools=$(fetch "kubectl-$kubernetes-cni-plugins-$plugins" "kubernetes-client=$kubernetes" "cni-plugins=$plugins")

built=$(mktemp -d)
trap 'rm -rf "$built"' EXIT
go build -buildvcs=false -o "$built" ../../examples/cidrplan
go build -C ../../examples/nodeipam -buildvcs=false -o "$built" .

PACKETS_PATH=$built:$servers/bin:$tools/bin CNI_PATH=$tools/lib/cni go test -count=1 -timeout=1h -v . "$@"
