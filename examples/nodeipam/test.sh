#!/usr/bin/env bash
# Runs the tests of every package in this module on a real kube-apiserver and etcd, and fails if any is skipped.
# Arguments go to `go test`. Unless KUBEBUILDER_ASSETS names a directory with etcd, kube-apiserver,
# kube-controller-manager and kubeadm, they are fetched from conda-forge, once, into the user's cache.
set -euo pipefail

kubernetes=1.34.3
etcd=3.4.16

if [[ -z ${KUBEBUILDER_ASSETS:-} ]]; then
	prefix=${XDG_CACHE_HOME:-$HOME/.cache}/cidrplan/kubernetes-$kubernetes-etcd-$etcd
	if [[ ! -e $prefix/.complete ]]; then
		if ! command -v micromamba >/dev/null; then
			echo "test.sh: micromamba is needed to fetch the Kubernetes binaries. Install it, or set" >&2
			echo "KUBEBUILDER_ASSETS to a directory with etcd, kube-apiserver, kube-controller-manager and kubeadm." >&2
			exit 1
		fi
		rm -rf "$prefix" # what an interrupted fetch left
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
			"kubernetes-server=$kubernetes" "etcd=$etcd"
		touch "$prefix/.complete"
	fi
	KUBEBUILDER_ASSETS=$prefix/bin
fi
for binary in etcd kube-apiserver kube-controller-manager kubeadm; do
	if [[ ! -x $KUBEBUILDER_ASSETS/$binary ]]; then
		echo "test.sh: $KUBEBUILDER_ASSETS has no $binary. Unset KUBEBUILDER_ASSETS to have it fetched." >&2
		exit 1
	fi
done
KUBEBUILDER_ASSETS=$(cd "$KUBEBUILDER_ASSETS" && pwd)
export KUBEBUILDER_ASSETS

cd "${TEST_MODULE:-$(dirname "$0")}" # ipam/assign/kube is tested in the same way
log=$(mktemp)
trap 'rm -f "$log"' EXIT
go test -count=1 -timeout=1h -parallel=8 -v ./... "$@" | tee "$log"
if grep -e '--- SKIP' "$log" >&2; then
	echo "test.sh: tests were skipped" >&2
	exit 1
fi
