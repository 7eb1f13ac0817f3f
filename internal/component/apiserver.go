package component

import "example.com/cidrplan/proxymode"

// The feature gates that lift kube-apiserver's limit on the size of a service range.
const (
	gateMultiCIDR   = "MultiCIDRServiceAllocator"
	gateNoDualWrite = "DisableAllocatorDualWrite"
)

// ServiceGates lists the feature gates that [LimitsServiceRange] looks at.
var ServiceGates = []string{gateMultiCIDR, gateNoDualWrite, "AllAlpha", "AllBeta"}

// LimitsServiceRange reports whether kube-apiserver still has its bitmap allocator, and so
// its MaxServiceHostBits. An unknown release is taken as recent. The rule was observed on
// 1.29 to 1.34.
func LimitsServiceRange(v proxymode.Version, gates map[string]bool) bool {
	isOn := func(gate string, byDefault bool) bool {
		if on, isSet := gates[gate]; isSet {
			return on
		}
		return byDefault
	}
	alpha, beta := gates["AllAlpha"], gates["AllBeta"]
	switch {
	case v.IsZero(), v.Compare(release(34)) > 0:
		return false
	case v == release(34):
		return !isOn(gateNoDualWrite, true)
	case v == release(33):
		return !isOn(gateMultiCIDR, true) || !isOn(gateNoDualWrite, beta)
	case v.Compare(release(31)) >= 0:
		return !isOn(gateMultiCIDR, beta) || !isOn(gateNoDualWrite, alpha)
	}
	return !isOn(gateMultiCIDR, alpha)
}
