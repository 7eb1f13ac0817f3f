package plan

import "strings"

// The values of Finding.Code that Check adds to proxymode's. An overlap's code
// names its two roles, in the order of the Role constants: "overlap-pod-service".
const (
	CodeFamilyMismatch    = "family-mismatch"     // settings disagree on IP families
	CodeNodeMask          = "node-mask"           // a block size that is refused or cannot work
	CodeServiceSize       = "service-size"        // a service range that is too small or too large
	CodePodCapacity       = "pod-capacity"        // too few blocks for the nodes, or addresses for the pods
	CodeNodeForeign       = "node-foreign"        // a node's block is outside the pod range
	CodeNodeConflict      = "node-conflict"       // two nodes share pod addresses
	CodeNodeMissingFamily = "node-missing-family" // a single-stack node in a dual-stack cluster
	CodePodRangeMismatch  = "pod-range-mismatch"  // the CNI's range does not cover the nodes' blocks
	CodeDNSOutsideService = "dns-outside-service" // no Service can have the DNS address
	CodeDNSWrongService   = "dns-wrong-service"   // the DNS address is not the DNS Service's
	CodeSpecialRange      = "special-range"       // loopback, link-local, multicast or unspecified space
	CodeNonCanonical      = "non-canonical"       // a spelling that tools read differently
	CodeIPVSExternalIP    = "ipvs-external-ip"    // ipvs mode takes a node's address or a VIP for a Service
	CodeBootstrapDeadlock = "bootstrap-deadlock"  // a workload and the CNI wait for each other
	CodeInvalidValue      = "invalid-value"       // a value that cannot be parsed or used; other checks skip it
	CodeRefusedValue      = "refused-value"       // a value that can be read, but that its component refuses
	CodeFlagConflict      = "flag-conflict"       // settings that their component refuses together
	CodeContradiction     = "contradiction"       // two places give different values for one setting
)

// CodeSeveralClusters is found only by package manifest: the files describe more than one cluster.
const CodeSeveralClusters = "several-clusters"

// The values of Finding.Code that only [Migrate] reports.
const (
	CodeMigrationUnsupported = "migration-unsupported" // no safe procedure is known for the target
	CodeMigrationRisk        = "migration-risk"        // the steps work, but need care
	CodeMigrationUntested    = "migration-untested"    // the steps have never been run on such a cluster
)

// Codes returns every value that Finding.Code can have in this release, sorted.
func Codes() []string {
	return strings.Fields(`
		bootstrap-deadlock contradiction default-changed dns-outside-service dns-wrong-service family-mismatch flag-conflict
		invalid-field invalid-value ipvs-deletes-vip ipvs-external-ip ipvs-strict-arp kernel-too-old local-detection
		mesh-overlap migration-risk migration-unsupported migration-untested mode-deprecated mode-gate mode-unavailable mode-unknown
		mode-unset node-conflict node-foreign node-mask node-missing-family non-canonical
		overlap-loadbalancer-loadbalancer overlap-loadbalancer-reserved overlap-loadbalancer-vip
		overlap-node-loadbalancer overlap-node-reserved overlap-pod-loadbalancer overlap-pod-node overlap-pod-pod
		overlap-pod-reserved overlap-pod-service overlap-pod-vip overlap-service-loadbalancer overlap-service-node
		overlap-service-reserved overlap-service-vip overlap-vip-reserved pod-capacity pod-range-mismatch
		refused-value service-size several-clusters special-range version-skew windows-dual-stack
		windows-network-name windows-source-vip`)
}
