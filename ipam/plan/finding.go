package plan

import (
	"strconv"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
)

// A Finding is one problem in a [Cluster], or a group of problems of one kind.
type Finding struct {
	// Code is one of the Code constants here or in proxymode, "overlap-" and two
	// roles, or a code from [Cluster.Findings]. Codes are stable; wording is not.
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`       // what is wrong, and what will happen
	Fix      string   `json:"fix,omitempty"` // what to do
	// Range holds the addresses at fault. For a group, it is the first member's.
	Range cidr.Range `json:"range,omitzero"`
	// Sources are the places involved, as far as they are known, starting with the
	// one to change. For a group, they are those of the members that Message names.
	Sources []Source `json:"sources,omitempty"`
}

// String returns f on one line, for a log:
// "file:line: severity: message [code]; fix: what to do".
func (f Finding) String() string {
	text := string(f.Severity) + ": " + f.Message + " [" + f.Code + "]"
	if len(f.Sources) > 0 && f.Sources[0] != (Source{}) {
		text = f.Sources[0].String() + ": " + text
	}
	if f.Fix != "" {
		text += "; fix: " + f.Fix
	}
	return phrase.Printable(text)
}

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
	CodeSpecialRange      = "special-range"       // loopback, link-local, multicast or unspecified space
	CodeNonCanonical      = "non-canonical"       // a spelling that tools read differently
	CodeIPVSExternalIP    = "ipvs-external-ip"    // ipvs mode takes a node's address or a VIP for a Service
	CodeBootstrapDeadlock = "bootstrap-deadlock"  // a workload and the CNI wait for each other
	CodeInvalidValue      = "invalid-value"       // a value that cannot be parsed or used; other checks skip it
	CodeRefusedValue      = "refused-value"       // a value that can be read, but that its component refuses
)

// The values of Finding.Code that only [Migrate] reports.
const (
	CodeMigrationUnsupported = "migration-unsupported" // no safe procedure is known for the target
	CodeMigrationRisk        = "migration-risk"        // the steps work, but need care
	CodeMigrationUntested    = "migration-untested"    // the steps have never been run on such a cluster
)

// A Severity says how much a [Finding] matters.
type Severity string

// The severities, worst first. They are strings, so compare them with == only.
const (
	SeverityError   Severity = "error"   // something will fail
	SeverityWarning Severity = "warning" // something may fail, now or later
	SeverityInfo    Severity = "info"    // nothing fails
)

// A Source is the place where a value was written. The zero Source means that
// it is not known.
type Source struct {
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`  // from 1
	Field string `json:"field,omitempty"` // as its tool names it: "networking.podSubnet"
}

// String returns "file:line", or as much of that as is known, or else the
// field. Text that holds unprintable characters is quoted.
func (s Source) String() string {
	switch {
	case s.File == "":
		return phrase.Printable(s.Field)
	case s.Line <= 0:
		return phrase.Printable(s.File)
	}
	return phrase.Printable(s.File) + ":" + strconv.Itoa(s.Line)
}
