package main

import (
	"slices"
	"strings"
)

// The codes that the command acts on, and that the library does not export.
const (
	codeContradiction   = "contradiction"
	codeSeveralClusters = "several-clusters"
	codeUnresolvedValue = "unresolved-value"
)

// knownCodes is every code in docs/checks.md. A test keeps the two equal.
var knownCodes = strings.Fields(`
	bootstrap-deadlock contradiction default-changed dns-outside-service family-mismatch flag-conflict
	invalid-field invalid-value ipvs-deletes-vip ipvs-external-ip ipvs-strict-arp kernel-too-old local-detection
	mesh-overlap migration-risk migration-unsupported migration-untested mode-deprecated mode-gate mode-unavailable mode-unknown
	mode-unset node-conflict node-foreign node-mask node-missing-family non-canonical
	overlap-loadbalancer-loadbalancer overlap-loadbalancer-reserved overlap-loadbalancer-vip
	overlap-node-loadbalancer overlap-node-reserved overlap-pod-loadbalancer overlap-pod-node overlap-pod-pod
	overlap-pod-reserved overlap-pod-service overlap-pod-vip overlap-service-loadbalancer overlap-service-node
	overlap-service-reserved overlap-service-vip overlap-vip-reserved pod-capacity pod-range-mismatch
	refused-value service-size several-clusters special-range unresolved-value version-skew windows-dual-stack
	windows-network-name windows-source-vip`)

func isKnownCode(code string) bool { return slices.Contains(knownCodes, code) }
