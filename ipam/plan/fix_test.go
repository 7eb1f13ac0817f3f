package plan_test

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// A reader follows one way of a finding's fix to the letter, on a copy of the cluster.
type reader struct {
	plan.Cluster
	finding plan.Finding
	way     string
	target  *plan.Target // if the way is a migration
}

// subject returns the first network with that role that the finding points to.
func (r *reader) subject(roles ...plan.Role) plan.Network {
	for _, s := range r.finding.Sources {
		for _, n := range r.Networks {
			if n.Source == s && (len(roles) == 0 || slices.Contains(roles, n.Role)) {
				return n
			}
		}
	}
	panic(fmt.Sprintf("no %v network among the sources of %v", roles, r.finding))
}

// replace writes the ranges in place of old, wherever it is stated.
func (r *reader) replace(old plan.Network, texts ...string) {
	var networks []plan.Network
	onlyOne := old.Role == plan.RoleLoadBalancer || r.finding.Code == "overlap-pod-pod"
	for _, n := range r.Networks {
		isFlannel := n.Component == plan.Flannel && n.Range.Family() == old.Range.Family()
		isCopy := n.Role == old.Role && n.Range == old.Range && (!onlyOne || n.Source == old.Source)
		if isFlannel && old.Component != plan.Flannel {
			isCopy = strings.Contains(r.way, "also in Flannel's")
		}
		if !isCopy {
			networks = append(networks, n)
			continue
		}
		for _, text := range texts {
			n.Range, n.Written = cidr.MustParseRange(text), ""
			networks = append(networks, n)
		}
	}
	r.Networks = networks
	if old.Role == plan.RolePod && r.Proxy != nil {
		r.Proxy.ClusterCIDR = strings.Replace(r.Proxy.ClusterCIDR, old.Range.String(), texts[0], 1)
	}
}

// addBeside states a range wherever like is stated.
func (r *reader) addBeside(like plan.Network, text string) {
	for _, n := range r.Networks {
		if n.Role == like.Role && n.Range == like.Range {
			n.Range, n.Bits = cidr.MustParseRange(text), 0
			if strings.Contains(r.way, "put it first") {
				r.Networks = append(nets(n), r.Networks...)
			} else {
				r.Networks = append(r.Networks, n)
			}
		}
	}
}

func (r *reader) setMask(bits int) {
	subject := r.subject(plan.RolePod)
	for i, n := range r.Networks {
		if n.Source == subject.Source && (n.Bits != 0 || slices.Contains([]plan.Component{plan.Calico, plan.Cilium}, n.Component)) {
			r.Networks[i].Bits = bits
			return
		}
	}
	*map[cidr.Family]*int{cidr.IPv4: &r.IPv4Bits, cidr.IPv6: &r.IPv6Bits}[subject.Range.Family()] = bits
}

// proxy returns the config that the finding is about.
func (r *reader) proxy() *proxyConfig {
	if r.Windows.Proxy != nil && (r.Proxy == nil || strings.Contains(r.finding.Code, "windows")) {
		return r.Windows.Proxy
	}
	return r.Proxy
}

func (r *reader) replaceEntry(values []string) {
	entry := regexp.MustCompile(`entry "([^"]*)"`).FindStringSubmatch(r.finding.Message)[1]
	for _, list := range []*[]string{&r.proxy().NodePortAddresses, &r.proxy().IPVS.ExcludeCIDRs} {
		if i := slices.Index(*list, entry); i >= 0 {
			*list = slices.Concat((*list)[:i], values, (*list)[i+1:])
		}
	}
}

func (r *reader) setKubelets(v proxymode.Version) {
	for i, n := range r.Nodes {
		if strings.Contains(r.finding.Message, "kubelet "+n.Kubelet.String()) {
			r.Nodes[i].Kubelet = v
		}
	}
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func version(text string) proxymode.Version { return v1(number(strings.TrimPrefix(text, "1."))) }

var roleByNoun = map[string]plan.Role{
	"pod range": plan.RolePod, "service range": plan.RoleService, "load-balancer pool": plan.RoleLoadBalancer, "pool": plan.RoleLoadBalancer,
	"VIP": plan.RoleVIP, "pod": plan.RolePod, "service": plan.RoleService,
}

// readings say what each wording means. The first that matches applies. VALUE is
// an address or a range.
var readings = []struct {
	wording string
	apply   func(r *reader, v []string)
}{
	{"`cidrplan migrate ([^`]*)`", func(r *reader, v []string) { r.target = parseTarget(v[1]) }},
	{`^move the ([a-zA-Z -]+) to free addresses.*, such as VALUE`, func(r *reader, v []string) { r.replace(r.subject(roleByNoun[v[1]]), v[2]) }},
	{`^add a /\d+ pool, such as VALUE`, func(r *reader, v []string) {
		n := r.subject()
		n.Range = cidr.MustParseRange(v[1])
		r.Networks = append(r.Networks, n)
	}},
	{`^add an IPv. (pod|service) range, such as VALUE`, func(r *reader, v []string) { r.addBeside(r.subject(roleByNoun[v[1]]), v[2]) }},
	{`^use an IPv. (pod|service) range, such as VALUE`, func(r *reader, v []string) {
		old := r.subject(roleByNoun[v[1]])
		r.addBeside(old, v[2])
		r.Networks = slices.DeleteFunc(r.Networks, func(n plan.Network) bool { return n.Role == old.Role && n.Range == old.Range })
	}},
	{`^(?:use .*, such as|give Docker .*, such as|(?:widen|narrow) the range to|narrow it to|write it as|write the range) VALUE`, func(r *reader, v []string) { r.replace(r.subject(), v[1]) }},
	{`(?:that leaves|largest part that is left is) (.*)`, func(r *reader, v []string) { r.replace(r.subject(), strings.Split(v[1], ", ")...) }},
	{`set Flannel's \w+ to VALUE(, and re-create each node)?`, func(r *reader, v []string) {
		r.Networks[slices.Index(r.Networks, r.subject())].Range = cidr.MustParseRange(v[1])
		for i := range r.Nodes {
			if v[2] != "" {
				r.Nodes[i].PodCIDRs = cidr.DualStack{}
			}
		}
	}},
	{`--allocate-node-cidrs and the pod range (\S+), as`, func(r *reader, v []string) {
		r.Allocator, r.Networks = plan.ControllerManager, append(r.Networks, stated(plan.RolePod, plan.KubeControllerManager, v[1])...)
	}},
	{`^use a node mask of /(\d+)(?:, which leaves room for \d+ nodes?)?$`, func(r *reader, v []string) { r.setMask(number(v[1])) }},
	{`^lower maxPods to (\d+)$`, func(r *reader, v []string) { r.PodsPerNode = number(v[1]) }},
	{`(?:by convention|DNS Service,) VALUE`, func(r *reader, v []string) {
		r.DNS = append(slices.DeleteFunc(r.DNS, func(a netip.Addr) bool { return a.Unmap() == r.finding.Range.From() }), netip.MustParseAddr(v[1]))
	}},

	{`^set mode(?::| to) (\w+)( or \w+)*$`, func(r *reader, v []string) { r.proxy().Mode = proxymode.Mode(v[1]) }},
	{`^set mode to kernelspace, and winkernel.networkName`, func(r *reader, _ []string) {
		r.proxy().Mode, r.proxy().Winkernel.NetworkName = proxymode.KernelSpace, "Calico"
	}},
	{`^use "(tolerant)"`, func(r *reader, v []string) { r.Allocator = plan.Allocator(v[1]) }},
	{`^set clusterCIDR: "([^"]+)"`, func(r *reader, v []string) { r.proxy().ClusterCIDR = v[1] }},
	{`^set detectLocalMode(?::| to) (NodeCIDR|ClusterCIDR)$`, func(r *reader, v []string) { r.proxy().DetectLocalMode = v[1] }},
	{`^keep one CIDR per IP family; .* set detectLocalMode: NodeCIDR$`, func(r *reader, _ []string) {
		r.proxy().ClusterCIDR, _, _ = strings.Cut(r.proxy().ClusterCIDR, ",")
		r.proxy().DetectLocalMode = "NodeCIDR"
	}},
	{`^keep one CIDR per IP family; .* set clusterCIDR: "([^"]+)"`, func(r *reader, v []string) { r.proxy().ClusterCIDR = v[1] }},
	{`^set it to the bridge .* such as (\w+)`, func(r *reader, v []string) { r.proxy().DetectLocal.BridgeInterface = v[1] }},
	{`^set it to the start .* such as (\w+)`, func(r *reader, v []string) { r.proxy().DetectLocal.InterfaceNamePrefix = v[1] }},
	{`^add (.*) to ipvs.excludeCIDRs`, func(r *reader, v []string) {
		r.proxy().IPVS.ExcludeCIDRs = slices.Concat(r.proxy().IPVS.ExcludeCIDRs, strings.Split(v[1], ", "))
	}},
	{`^set ipvs.strictARP: true`, func(r *reader, _ []string) { r.proxy().IPVS.StrictARP = true }},
	{`^(?:replace it with|write it as a CIDR, such as) ([\d./:, a-f]+|primary)$`, func(r *reader, v []string) { r.replaceEntry(strings.Split(v[1], ", ")) }},
	{`^remove (\w+) from featureGates`, func(r *reader, v []string) { delete(r.proxy().FeatureGates, v[1]) }},
	{`^(?:upgrade to (\S+) or later and )?set featureGates: \{(\w+): true\}`, func(r *reader, v []string) {
		r.proxy().FeatureGates[v[2]] = true
		if v[1] != "" {
			r.Version, r.ProxyVersion = version(v[1]), proxymode.Version{}
		}
	}},
	{`^set winkernel.networkName(?:: "(\w+)"| to .* such as (\w+))`, func(r *reader, v []string) { r.proxy().Winkernel.NetworkName = v[1] + v[2] }},
	{`name the CNI's network (?:to )?"(\w+)"`, func(r *reader, v []string) { r.Windows.NetworkName = v[1] }},
	{`^(?:run kube-proxy|upgrade kube-proxy to) (\d\.\d+)(.*change the mode first)?`, func(r *reader, v []string) {
		proxyVersion := &r.ProxyVersion
		if proxyVersion.IsZero() || strings.Contains(r.finding.Message, "kube-proxy "+r.Windows.ProxyVersion.String()+" ") {
			proxyVersion = &r.Windows.ProxyVersion
		}
		if *proxyVersion = version(v[1]); v[2] != "" {
			r.proxy().Mode = proxymode.IPTables
		}
	}},
	{`^upgrade the control plane to (\S+)`, func(r *reader, v []string) { r.Version = version(v[1]) }},
	{`^upgrade the kubelet to (\S+)`, func(r *reader, v []string) { r.setKubelets(version(v[1])) }},
	{`^upgrade the kernel to (\S+)`, func(r *reader, v []string) {
		for i := range r.Nodes {
			r.Nodes[i].Kernel = v[1]
		}
	}},
}

var (
	alternative = regexp.MustCompile(`[;,] or `)
	modeChoice  = regexp.MustCompile(`^set mode to (.*?)(; if the kernel.*)?$`)
	// A value is an address, a prefix length, a version or a quoted text.
	hasValue = regexp.MustCompile(`\d\.\d|::|(of|to) /?\d|"`)
)

// waysOf splits a fix into its alternatives.
func waysOf(fix string) []string {
	var ways []string
	for _, way := range alternative.Split(fix, -1) {
		choice := modeChoice.FindStringSubmatch(way)
		if choice == nil {
			ways = append(ways, way)
			continue
		}
		for _, mode := range strings.Split(choice[1], " or ") {
			ways = append(ways, "set mode to "+mode)
		}
	}
	return ways
}

// followWay returns the reader after it has followed the way, or nil if no reading fits it.
func followWay(c plan.Cluster, f plan.Finding, way string) *reader {
	c.Networks, c.Nodes, c.DNS = slices.Clone(c.Networks), slices.Clone(c.Nodes), slices.Clone(c.DNS)
	for _, p := range []**proxyConfig{&c.Proxy, &c.Windows.Proxy} {
		if *p != nil {
			config := **p
			config.FeatureGates = make(map[string]bool)
			maps.Copy(config.FeatureGates, (*p).FeatureGates)
			*p = &config
		}
	}
	r := &reader{Cluster: c, finding: f, way: way}
	for _, part := range strings.Split(way, "; for that version, ") {
		i := slices.IndexFunc(wordings, func(w *regexp.Regexp) bool { return w.MatchString(part) })
		if i < 0 {
			return nil
		}
		readings[i].apply(r, wordings[i].FindStringSubmatch(part))
	}
	return r
}

var wordings = func() (all []*regexp.Regexp) {
	for _, r := range readings {
		all = append(all, regexp.MustCompile(strings.ReplaceAll(r.wording, "VALUE", `([0-9a-f.:]*[.:][0-9a-f.:/-]+)`)))
	}
	return all
}()

// requireFixesWork follows every value that Check suggests for c.
func requireFixesWork(t require.TestingT, c plan.Cluster) {
	c.Networks = slices.Clone(c.Networks)
	for i := range c.Networks {
		c.Networks[i].Source = plan.Source{File: "f", Line: i + 1}
	}
	before := plan.Check(c)
	for _, f := range before {
		for _, way := range waysOf(f.Fix) {
			r := followWay(c, f, way)
			context := fmt.Sprintf("%s\nfollowing %q", f, way)
			if r == nil {
				require.False(t, hasValue.MatchString(way), "no reading for the value in %s", context)
				continue
			}
			if r.target != nil {
				requireTargetIsSound(t, r, before, context)
				continue
			}
			after := plan.Check(r.Cluster)
			require.Subset(t, summary(before), summary(errorsOf(after)), "a new error: %v\nafter %s", errorsOf(after), context)
			require.LessOrEqual(t, len(errorsOf(after)), len(errorsOf(before)), "a new error: %v\nafter %s", errorsOf(after), context)
			require.Less(t, countLike(f, after), countLike(f, before), "the finding stays: %v\nafter %s", after, context)
		}
	}
}

// countLike counts the findings with f's code, apart from warnings of other settings.
func countLike(f plan.Finding, findings []plan.Finding) int {
	return len(slices.DeleteFunc(slices.Clone(findings), func(o plan.Finding) bool {
		return o.Code != f.Code || o.Severity != plan.SeverityError && len(o.Sources) > 0 && !slices.Contains(f.Sources, o.Sources[0])
	}))
}

// parseTarget reads the flags of the command migrate.
func parseTarget(flags string) *plan.Target {
	var to plan.Target
	for pair := range slices.Chunk(strings.Fields(flags), 2) {
		switch flag, value := pair[0], pair[1]; flag {
		case "--to":
			to.Pods = cidr.MustParseDualStack(value)
		case "--unused":
			to.Unused = cidr.MustParseDualStack(value)
		case "--ipv4-bits":
			to.IPv4Bits = number(value)
		case "--ipv6-bits":
			to.IPv6Bits = number(value)
		default:
			panic("unknown flag " + flag)
		}
	}
	return &to
}

// requireTargetIsSound requires the migration to fit, and to reach a state without the finding.
func requireTargetIsSound(t require.TestingT, r *reader, before []plan.Finding, context string) {
	m, states, err := plan.Rehearse(r.Cluster, *r.target)
	require.NoError(t, err, context)
	require.True(t, m.Fits, "%v\nafter %s", m.Findings, context)
	after := plan.Check(states[len(states)-1])
	require.Less(t, countLike(r.finding, after), countLike(r.finding, before), "the finding stays: %v\nafter %s", after, context)
}

func TestFixesOfTheCasesWork(t *testing.T) {
	for _, tc := range slices.Concat(valueCases(), overlapCases(), familyCases(), sizeCases(), nodeCases(), cniCases(), externalIPCases(), proxyCases()) {
		t.Run(tc.name, func(t *testing.T) { requireFixesWork(t, tc.cluster) })
	}
}
