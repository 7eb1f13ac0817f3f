#!/usr/bin/env bash
# Runs this module's tests on a real kube-apiserver and etcd, as examples/nodeipam/test.sh does.
set -euo pipefail
TEST_MODULE=$(dirname "$0") exec "$(dirname "$0")/../../../examples/nodeipam/test.sh" "$@"
