package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/proxymode"
)

// The values of kube-proxy's detectLocalMode that matter here.
const (
	detectByClusterCIDR = "ClusterCIDR"
	detectByNodeCIDR    = "NodeCIDR"
)

// Environment returns kube-proxy's environment on node n, for [proxymode.Check],
// [proxymode.CheckUpgrade] and [proxymode.Fix]. The zero Node gives what all Linux
// nodes have in common, and Node{OS: proxymode.Windows} the same for Windows.
func (c Cluster) Environment(n Node) proxymode.Environment {
	return resolve(c).environment(n)
}

func (n Node) os() proxymode.OS { return cmp.Or(n.OS, proxymode.Linux) }

func (r *resolved) environment(n Node) proxymode.Environment {
	env := proxymode.Environment{
		Version: r.proxyVersion(n.os()), APIServer: r.Version, Kubelet: n.Kubelet,
		OS: n.os(), Kernel: n.Kernel, SkipKernelCheck: r.ProxySkipsKernelCheck,
		PodRanges: r.podAddresses(), NodeCIDRs: r.usesPodCIDRs, Layer2: r.Layer2,
	}
	if env.Version.IsZero() {
		// The API server's version is a fair guess for the modes, but not for version skew.
		env.Version, env.Kubelet = r.Version, proxymode.Version{}
	}
	if env.OS == proxymode.Windows {
		env.NetworkName, env.Overlay = r.Windows.NetworkName, r.Windows.Overlay
		if r.installerNamesNetwork() {
			env.NetworkName = "" // It is the CNI's name that has to follow, not kube-proxy's.
		}
		return env
	}
	for _, vip := range sorted(filter(r.valid, func(n Network) bool { return n.VirtualServer })) {
		env.VirtualServers = append(env.VirtualServers, vip.Range.From())
	}
	env.VirtualServers = slices.Compact(env.VirtualServers)
	return env
}

func (c Cluster) proxyVersion(os proxymode.OS) proxymode.Version {
	if os == proxymode.Windows {
		return c.Windows.ProxyVersion
	}
	return c.ProxyVersion
}

// podAddresses returns the addresses that pods have or can get.
func (r *resolved) podAddresses() []cidr.Range {
	if len(r.Nodes) > 0 && r.lacksAllocator() { // No range is handing out more.
		return cidr.Merge(r.heldBlocks()...)
	}
	ranges := rangesOf(filter(r.livePods(), func(n Network) bool { return n.isActive() && !n.matchesTraffic() }))
	if r.usesPodCIDRs {
		inRange := newAddressSet(ranges)
		for i := range r.Nodes {
			for _, block := range r.Nodes[i].PodCIDRs.Ranges() {
				if !inRange.covers(block) {
					ranges = append(ranges, block)
				}
			}
		}
	}
	return cidr.Merge(append(ranges, r.heldCNIBlocks()...)...)
}

// A proxy is the kube-proxy of one OS.
type proxy struct {
	os     proxymode.OS
	config *proxymode.Config // nil if it is not known
	// The paths of its config and its version in Cluster.Sources.
	path, versionPath string
	// check is proxymode.Check, or what takes its place for an upgrade.
	check func(proxymode.Config, proxymode.Environment) []proxymode.Problem
}

func (c Cluster) proxies() []proxy {
	linux := proxy{os: proxymode.Linux, config: c.Proxy, path: "proxy", versionPath: "proxyVersion", check: proxymode.Check}
	windows := proxy{os: proxymode.Windows, config: c.Windows.Proxy, path: "windows.proxy", versionPath: "windows.proxyVersion", check: proxymode.Check}
	if c.ProxyDisabled { // no CNI replaces it on Windows
		return []proxy{windows}
	}
	return []proxy{linux, windows}
}

// problems returns p's problems in env. Of an unknown config, only version skew is checked.
func (p proxy) problems(env proxymode.Environment) []proxymode.Problem {
	if p.config != nil {
		return p.check(*p.config, env)
	}
	return filter(p.check(proxymode.Config{}, env), func(p proxymode.Problem) bool { return p.Code == proxymode.CodeVersionSkew })
}

func (k *checker) checkProxies() {
	for _, p := range k.proxies() {
		k.checkProxy(p)
	}
}

func (k *checker) checkProxy(p proxy) {
	if p.config == nil && k.proxyVersion(p.os).IsZero() {
		return
	}
	env := k.environment(Node{OS: p.os})
	problems := p.problems(env)
	// These lists are as long as the cluster is large, and are the same on every node.
	env.PodRanges, env.VirtualServers = nil, env.VirtualServers[:min(len(env.VirtualServers), 1)]
	fixes := k.checkProxyOnNodes(p, env)
	for _, problem := range problems {
		problem.Fix = cmp.Or(fixes[problem], problem.Fix)
		k.reportProblem(p, problem, nil)
	}
}

// checkNodeCIDRDetection reports a kube-proxy that tells local pods by podCIDRs
// that the pods do not use. See waitForPodCIDR in kubernetes/kubernetes cmd/kube-proxy/app.
func (k *checker) checkNodeCIDRDetection() {
	if k.ProxyDisabled || k.Proxy == nil || !strings.EqualFold(k.Proxy.DetectLocalMode, detectByNodeCIDR) {
		return
	}
	f := Finding{
		Code: proxymode.CodeLocalDetection, Severity: SeverityWarning, Sources: []Source{k.source("proxy.detectLocalMode")},
		Fix: "set detectLocalMode to ClusterCIDR, or to InterfaceNamePrefix with the prefix of the CNI's pod interfaces",
	}
	switch {
	case len(k.Nodes) > 0 && k.assignsNoPodCIDRs():
		f.Severity, f.Message = SeverityError, "detectLocalMode is NodeCIDR, but nothing assigns podCIDRs: kube-proxy waits for them, and then exits"
	case k.CNI.IPAM == IPAMPools, k.CNI.IPAM == IPAMExternal:
		f.Message = "detectLocalMode is NodeCIDR, but the CNI ignores podCIDRs, so kube-proxy treats pods as external clients"
	default:
		return
	}
	k.report(f)
}

// checkProxyOnNodes reports the problems caused by a node's kernel or kubelet. It
// returns a narrower fix for each other problem whose fix does not suit some node.
func (k *checker) checkProxyOnNodes(p proxy, env proxymode.Environment) map[proxymode.Problem]string {
	type platform struct {
		kernel  string
		kubelet proxymode.Version
	}
	platforms := make(map[platform]nodeGroup)
	knownVersion := !k.proxyVersion(p.os).IsZero()
	for i := range k.Nodes {
		if n := &k.Nodes[i]; n.os() == p.os {
			key := platform{kernel: n.Kernel}
			if knownVersion {
				key.kubelet = n.Kubelet
			}
			platforms[key] = append(platforms[key], n)
		}
	}
	everywhere := p.problems(env)
	affected, fixes := make(map[proxymode.Problem]nodeGroup), make(map[proxymode.Problem]string)
	for key, nodes := range platforms {
		env.Kernel, env.Kubelet = key.kernel, key.kubelet
		for _, problem := range p.problems(env) {
			i := slices.IndexFunc(everywhere, func(e proxymode.Problem) bool { return e.Message == problem.Message })
			if i < 0 {
				affected[problem] = append(affected[problem], nodes...)
			} else if common := everywhere[i]; len(problem.Fix) < len(cmp.Or(fixes[common], common.Fix)) {
				fixes[common] = problem.Fix
			}
		}
	}
	for _, problem := range slices.SortedFunc(maps.Keys(affected), func(a, b proxymode.Problem) int {
		return cmp.Or(cmp.Compare(a.Message, b.Message), cmp.Compare(a.Fix, b.Fix))
	}) {
		k.reportProblem(p, problem, affected[problem])
	}
	return fixes
}

func (k *checker) reportProblem(p proxy, problem proxymode.Problem, nodes nodeGroup) {
	if k.isUnread(p.path + "." + problem.Field) { // The reader has reported that.
		return
	}
	f := Finding{Code: problem.Code, Severity: errorIf(problem.Fatal), Message: problem.Message, Fix: problem.Fix}
	at := k.source(strings.TrimSuffix(p.path+"."+problem.Field, "."))
	switch problem.Code {
	case proxymode.CodeVersionSkew:
		f.Sources = []Source{cmp.Or(k.source(p.versionPath), at)}
		if len(nodes) == 0 {
			f.Sources = append(f.Sources, k.source("version"))
		}
	case proxymode.CodeWindowsNetworkName:
		f.Sources = []Source{at, k.source("windows.networkName")}
	default:
		f.Sources = []Source{at}
	}
	if len(nodes) > 0 {
		nodes.sort()
		f.Message += " (on " + nodes.names() + ")"
		f.Sources = append(f.Sources, nodes.sources()...)
	}
	k.report(f)
}
