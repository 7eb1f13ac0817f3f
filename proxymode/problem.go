package proxymode

// A Problem is one thing wrong with a [Config].
type Problem struct {
	Code    string `json:"code"`            // one of the Code constants
	Field   string `json:"field,omitempty"` // the JSON path in Config, such as "ipvs.excludeCIDRs"; empty for version skew
	Message string `json:"message"`         // what is wrong, and what will happen
	Fix     string `json:"fix"`             // what to do
	Fatal   bool   `json:"fatal"`           // kube-proxy will not start, or traffic will be lost
}

// String returns p on one line, for a log: "message [code]; fix: what to do".
func (p Problem) String() string { return p.Message + " [" + p.Code + "]; fix: " + p.Fix }

// The values of [Problem.Code]. Codes are stable; the wording of messages is not.
const (
	CodeModeUnknown        = "mode-unknown"         // misspelled, or in the wrong case
	CodeModeUnavailable    = "mode-unavailable"     // not on this OS or in this version
	CodeModeGate           = "mode-gate"            // its feature gate is off
	CodeModeDeprecated     = "mode-deprecated"      // it works, but will be removed
	CodeModeUnset          = "mode-unset"           // left to a default that changes
	CodeKernelTooOld       = "kernel-too-old"       // older than the mode requires
	CodeVersionSkew        = "version-skew"         // outside the skew policy
	CodeInvalidField       = "invalid-field"        // a value that this version rejects or ignores
	CodeIPVSDeletesVIP     = "ipvs-deletes-vip"     // another program's virtual server is deleted
	CodeIPVSStrictARP      = "ipvs-strict-arp"      // every node answers ARP for a load balancer's addresses
	CodeLocalDetection     = "local-detection"      // pod traffic is treated as external
	CodeWindowsNetworkName = "windows-network-name" // missing, or different from the CNI's
	CodeWindowsSourceVIP   = "windows-source-vip"   // missing on an overlay
	CodeWindowsDualStack   = "windows-dual-stack"   // an overlay serves one family only

	// CodeDefaultChanged is reported only by CheckUpgrade: a setting that is left
	// unset means something else after the upgrade.
	CodeDefaultChanged = "default-changed"
)
