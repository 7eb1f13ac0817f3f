package manifest

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

func calicoSyntax() syntax {
	return syntax{component: plan.Calico, role: plan.RolePod, rules: noZeros}
}

func (r *reader) calicoPool(doc tree.Node) {
	s := calicoSyntax()
	if kindOf(doc).group == "projectcalico.org" { // What is written straight to the CRD is not validated.
		s = s.with(noHostBits)
	}
	r.addObject("IPPool", doc.Get("metadata", "name"), r.calicoPoolSpec(doc.Get("spec"), s))
}

func (r *reader) calicoPoolSpec(spec tree.Node, s syntax) []plan.Network {
	var networks []plan.Network
	if uses := texts(spec.Get("allowedUses")); slices.Equal(uses, []string{"LoadBalancer"}) {
		networks = r.ranges(spec.Get("cidr"), s.as(plan.RoleLoadBalancer))
	} else {
		networks = r.sized(r.ranges(spec.Get("cidr"), s), spec.Get("blockSize"))
	}
	return draining(networks, spec.Get("disabled").IsTrue())
}

func (r *reader) calicoOperator(doc tree.Node) { r.calicoInstallation(doc.Get("spec")) }

// calicoValues reads the values of the tigera-operator chart.
func (r *reader) calicoValues(values tree.Node) bool {
	spec := values.Get("installation")
	if !hasAny(spec, "calicoNetwork", "kubernetesProvider") {
		return false
	}
	r.calicoInstallation(spec)
	return true
}

func (r *reader) calicoInstallation(spec tree.Node) {
	r.add(r.ranges(spec.Get("serviceCIDRs"), calicoSyntax().as(plan.RoleService))...)
	network := spec.Get("calicoNetwork")
	onWindows := network.Get("windowsDataplane").Text() == "HNS"
	if onWindows {
		r.claim(windowsNetwork, network.Get("windowsDataplane").WithText(calicoNetwork), byDefault)
	}
	pools := network.Get("ipPools")
	for pool := range pools.Items() {
		networks := r.calicoPoolSpec(pool, calicoSyntax())
		r.addObject("Calico pool", pool.Get("name"), networks)
		r.operatorPools = append(r.operatorPools, claim{at: pool.Get("cidr"), networks: networks})
		if mode := pool.Get("encapsulation"); onWindows && mode.Exists() {
			r.claimOverlay(mode, strings.HasPrefix(mode.Text(), "VXLAN"), byDefault)
		}
	}
	isOwn := func(n tree.Node) bool { return !n.Exists() || n.Text() == "Calico" }
	managed := slices.Contains([]string{"EKS", "AKS", "GKE"}, spec.Get("kubernetesProvider").Text())
	if !pools.Exists() && !managed && isOwn(spec.Get("cni", "type")) && isOwn(spec.Get("cni", "ipam", "type")) {
		r.seen.calico = pools.WithText("default")
	}
}

// calicoContainer reads the pools that calico-node makes at its first start.
// Under Canal and host-local IPAM, pods take their addresses from podCIDRs.
func (r *reader) calicoContainer(c container) {
	if c.isWindows() || c.env["USE_POD_CIDR"].IsTrue() || c.env["CALICO_NETWORKING_BACKEND"].Text() == "none" || c.env["NO_DEFAULT_POOLS"].IsTrue() {
		return
	}
	for _, f := range []cidr.Family{cidr.IPv4, cidr.IPv6} {
		prefix := "CALICO_" + strings.ToUpper(f.String()) + "POOL_"
		r.add(r.sized(r.ranges(c.env[prefix+"CIDR"], calicoSyntax().only(f)), c.env[prefix+"BLOCK_SIZE"])...)
	}
	if !c.env["CALICO_IPV4POOL_CIDR"].Exists() && c.Get("image").Exists() {
		r.seen.calico = c.Node
	}
}

// finishCalico applies the two rules by which Calico follows the installer's pod range.
func (r *reader) finishCalico(pods claim) {
	var platform []plan.Network
	for _, n := range pods.networks {
		if n.Component != plan.K3s && n.Component != plan.Talos && n.Component != plan.TalosNetwork {
			platform = append(platform, n)
		}
	}
	r.checkOperatorPools(platform)

	at := r.seen.calico
	if !at.Exists() || pods.made() && pods.text == "" || len(r.operatorPools) > 0 ||
		r.has(func(n plan.Network) bool { return n.Component == plan.Calico && n.Role == plan.RolePod && !n.Draining }) {
		return
	}
	if len(platform) == 0 {
		r.add(defaults(at, calicoSyntax(), "192.168.0.0/16")...)
	}
	for _, n := range platform {
		r.add(defaults(at, calicoSyntax(), n.Range.String())...)
	}
}

// checkOperatorPools reports pools outside the podSubnet that the operator finds
// in kubeadm's ConfigMap.
func (r *reader) checkOperatorPools(platform []plan.Network) {
	if len(platform) == 0 || len(platform) > 2 || platform[0].Component != plan.Kubeadm && platform[0].Component != plan.Kind {
		return
	}
	for _, c := range r.operatorPools {
		for _, pool := range c.networks {
			if pool.Role != plan.RolePod || slices.ContainsFunc(platform, func(n plan.Network) bool { return n.Range.Covers(pool.Range) }) {
				continue
			}
			r.report(plan.SeverityError, plan.CodePodRangeMismatch,
				fmt.Sprintf("%s: outside kubeadm's pod range %s, so Calico's operator refuses to install", describe(c.at), rangesText(platform)),
				"use a pool within "+rangesText(platform), pool.Source, platform[0].Source)
		}
	}
}
