package proxymode

import (
	"fmt"
	"slices"
)

// checkSkew applies the version skew policy. Nothing enforces the policy, so a
// violation is fatal only where it is known to stop Services.
func (k *checker) checkSkew() {
	v, api, kubelet := k.env.Version, k.env.APIServer, k.env.Kubelet
	if v.IsZero() {
		return
	}
	limit, _ := valueAt(v, skewLimit)
	const unsupported = ", which is unsupported and can break Services without warning"
	match := fmt.Sprintf("run kube-proxy %s, and upgrade it with the control plane", api)
	if k.cfg.Mode != "" && Lookup(k.mode, k.os, api).Stage == Removed {
		match += fmt.Sprintf("; change the mode first, as %s has no %s mode", api, k.mode)
	} else {
		match += k.changesFor(api)
	}
	switch {
	case api.IsZero():
	case k.watchesBetaSlices() && api.has(dropsBetaSlices):
		k.fatal(CodeVersionSkew, "", fmt.Sprintf(
			"kube-proxy %s needs v1beta1 EndpointSlices, which API server %s does not serve, so it will run but serve no Service", v, api), match)
	case v.Compare(api) > 0:
		k.warn(CodeVersionSkew, "", fmt.Sprintf("kube-proxy %s is newer than API server %s", v, api)+unsupported,
			fmt.Sprintf("run kube-proxy %s%s, or upgrade the control plane to %s first", api, k.changesFor(api), v))
	case !within(limit, v, api):
		k.warn(CodeVersionSkew, "",
			fmt.Sprintf("kube-proxy %s is more than %d minor releases behind API server %s", v, limit, api)+unsupported, match)
	}
	if !kubelet.IsZero() && !within(limit, v, kubelet) {
		fix := fmt.Sprintf("upgrade kube-proxy to %s", kubelet)
		if kubelet.Compare(v) < 0 {
			fix = fmt.Sprintf("upgrade the kubelet to %s", v)
		}
		k.warn(CodeVersionSkew, "",
			fmt.Sprintf("kube-proxy %s is more than %d minor releases from kubelet %s", v, limit, kubelet)+unsupported, fix)
	}
}

// changesFor returns the advice for what would stop kube-proxy only in version v.
func (k *checker) changesFor(v Version) string {
	if v.IsZero() || v == k.env.Version {
		return ""
	}
	env := k.env
	env.APIServer, env.Kubelet = Version{}, Version{}
	now := runAll(k.cfg, env).problems
	env.Version = v
	var advice string
	for _, p := range runAll(k.cfg, env).problems {
		if p.Fatal && !slices.ContainsFunc(now, func(old Problem) bool { return old.Fatal && old.Code == p.Code && old.Fix == p.Fix }) {
			advice += "; for that version, " + p.Fix
		}
	}
	return advice
}

func (k *checker) watchesBetaSlices() bool {
	gate := gateSlices
	if k.os == Windows {
		gate = gateWinSlices
	}
	return k.env.Version.lacks(watchesV1Slices) && k.enabled(gate)
}

func within(minors int, a, b Version) bool {
	return a.Major == b.Major && max(a.Minor, b.Minor)-min(a.Minor, b.Minor) <= minors
}
