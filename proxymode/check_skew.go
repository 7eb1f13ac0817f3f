package proxymode

import "fmt"

// checkSkew applies the version skew policy. Nothing enforces the policy, so a
// breach is fatal only where it is known to stop Services.
func (e *exam) checkSkew() {
	v, api, kubelet := e.env.Version, e.env.APIServer, e.env.Kubelet
	if v.IsZero() {
		return
	}
	limit, _ := inForce(v, skewLimit)
	const unsupported = ", which is unsupported and can break Services without warning"
	match := fmt.Sprintf("run kube-proxy %s, and upgrade it with the control plane", api)
	if e.cfg.Mode != "" && Lookup(e.run, e.os, api).Stage == Removed {
		match += fmt.Sprintf("; change the mode first, as %s has no %s mode", api, e.run)
	}
	switch {
	case api.IsZero():
	case v.has(watchesBetaSlices) && api.has(dropsBetaSlices) && e.os != Windows:
		e.fatal(CodeVersionSkew, "", fmt.Sprintf(
			"kube-proxy %s needs v1beta1 EndpointSlices, which API server %s does not serve, so it will run but serve no Service", v, api), match)
	case v.Compare(api) > 0:
		e.warn(CodeVersionSkew, "", fmt.Sprintf("kube-proxy %s is newer than API server %s", v, api)+unsupported,
			fmt.Sprintf("run kube-proxy %s, or upgrade the control plane to %s first", api, v))
	case !within(limit, v, api):
		e.warn(CodeVersionSkew, "",
			fmt.Sprintf("kube-proxy %s is more than %d minor releases behind API server %s", v, limit, api)+unsupported, match)
	}
	if !kubelet.IsZero() && !within(limit, v, kubelet) {
		fix := fmt.Sprintf("upgrade kube-proxy to %s", kubelet)
		if kubelet.Compare(v) < 0 {
			fix = fmt.Sprintf("upgrade the kubelet to %s", v)
		}
		e.warn(CodeVersionSkew, "",
			fmt.Sprintf("kube-proxy %s is more than %d minor releases from kubelet %s", v, limit, kubelet)+unsupported, fix)
	}
}

func within(minors int, a, b Version) bool {
	return a.Major == b.Major && max(a.Minor, b.Minor)-min(a.Minor, b.Minor) <= minors
}
