package manifest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
	"example.com/cidrplan/proxymode"
)

// A site is the settings from which a cluster's files are written.
type site struct {
	installer      plan.Component
	version        proxymode.Version
	pods, services cidr.DualStack
	mode           proxymode.Mode
	others         []string // the files of its CNI, nodes and so on
}

var (
	anyVersion = rapid.Map(rapid.IntRange(26, 38), func(minor int) proxymode.Version { return proxymode.Version{Major: 1, Minor: minor} })
	anyMode    = rapid.SampledFrom([]proxymode.Mode{"", proxymode.IPTables, proxymode.IPVS, proxymode.NFTables})
)

// drawRanges gives s other ranges, of one family or both.
func (s *site) drawRanges(t *rapid.T) {
	pods := rapid.SampledFrom([]string{"10.32.0.0/16", "10.244.0.0/16", "192.168.0.0/16", "10.96.0.0/23"}).Draw(t, "pods")
	services := rapid.SampledFrom([]string{"10.96.0.0/12", "10.64.0.0/11", "10.32.8.0/24"}).Draw(t, "services")
	if rapid.Bool().Draw(t, "dual-stack") {
		pods += rapid.SampledFrom([]string{",fd00:32::/56", ",fd00:32::/96", ",fd00:32::/108"}).Draw(t, "IPv6")
		services += ",fd00:96::/112"
	}
	s.pods, s.services = cidr.MustParseDualStack(pods), cidr.MustParseDualStack(services)
}

func drawSite(t *rapid.T) site {
	s := site{
		installer: rapid.SampledFrom([]plan.Component{plan.Kubeadm, plan.Kind, plan.Talos, plan.K0s, plan.Kubespray}).Draw(t, "installer"),
		mode:      anyMode.Draw(t, "mode"),
	}
	s.drawRanges(t)
	for _, choices := range [][]string{
		{
			flannelNetwork, "{Network: 10.32.0.0/16, EnableIPv6: true, IPv6Network: 'fd00:32::/56'}",
			"ipam: {mode: kubernetes}", "ipam: {mode: kubernetes}\nipv6: {enabled: true}", "hubble: {}",
			calicoNode(), installation(""), operatorPools("{cidr: 10.32.0.0/16}"),
		},
		{object("v1", "Node", "a", "spec: {podCIDR: 10.32.0.0/24}, status: {nodeInfo: {kernelVersion: 5.10.0}, addresses: [{type: InternalIP, address: 192.168.1.10}]}")},
		{object("metallb.io/v1beta1", "IPAddressPool", "p", "spec: {addresses: [192.168.1.200-192.168.1.220]}")},
		{component("kube-controller-manager", "--allocate-node-cidrs", "--node-cidr-mask-size=25"), component("kube-controller-manager", "--allocate-node-cidrs", "--node-cidr-mask-size-ipv6=112")},
	} {
		if file := rapid.SampledFrom(append([]string{""}, choices...)).Draw(t, "file"); file != "" {
			s.others = append(s.others, file)
		}
	}
	return s
}

func (s site) installerFile() string {
	version := "latest"
	if !s.version.IsZero() {
		version = "v" + s.version.String() + ".1"
	}
	pods, services := append(s.pods.Strings(), ""), append(s.services.Strings(), "")
	isDual := pods[1] != ""
	switch s.installer {
	case plan.Kind:
		family := map[bool]string{false: "ipv4", true: "dual"}[isDual]
		return fmt.Sprintf("{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster, nodes: [{image: 'k/node:%s'}], networking: {ipFamily: %s, podSubnet: '%s', serviceSubnet: '%s', kubeProxyMode: '%s'}}",
			version, family, s.pods, s.services, s.mode)
	case plan.Talos:
		return fmt.Sprintf("cluster: {apiServer: {image: 'k/kube-apiserver:%s'}, network: {podSubnets: %s, serviceSubnets: %s}, proxy: {mode: '%s', extraArgs: {nodeport-addresses: 0.0.0.0/0}}}",
			version, yamlList(s.pods), yamlList(s.services), s.mode)
	case plan.K0s:
		return object("k0sctl.k0sproject.io/v1beta1", "Cluster", "c", fmt.Sprintf(
			"spec: {k0s: {version: %s, config: {spec: {network: {podCIDR: %s, serviceCIDR: %s, dualStack: {enabled: %t, IPv6podCIDR: '%s', IPv6serviceCIDR: '%s'}, kubeProxy: {mode: '%s', ipvs: {strictARP: true}}}}}}}",
			version, pods[0], services[0], isDual, pods[1], services[1], s.mode))
	case plan.Kubespray:
		return fmt.Sprintf("{kube_version: %s, kube_pods_subnet: %s, kube_service_addresses: %s, ipv6_stack: %t, kube_pods_subnet_ipv6: '%s', kube_service_addresses_ipv6: '%s', kube_proxy_mode: '%s'}",
			version, pods[0], services[0], isDual, pods[1], services[1], s.mode)
	}
	return kubeadm(fmt.Sprintf("kubernetesVersion: %s, networking: {podSubnet: '%s', serviceSubnet: '%s'}", version, s.pods, s.services)) + proxyConfig(fmt.Sprintf("mode: '%s'", s.mode))
}

func (s site) read(t *rapid.T) plan.Cluster {
	var files []manifest.File
	for i, text := range append([]string{s.installerFile()}, s.others...) {
		t.Log(text)
		files = append(files, manifest.File{Name: fmt.Sprintf("%d.yaml", i), Data: []byte(text)})
	}
	c, err := manifest.Read(files...)
	require.NoError(t, err)
	return c
}

// verdict returns all that is said of c, apart from wording and places.
func verdict(c plan.Cluster) []string {
	all := []string{fmt.Sprint(c.Capacity())}
	for _, f := range plan.Check(c) {
		all = append(all, fmt.Sprint(f.Severity, " ", f.Code, " ", f.Range))
	}
	for _, g := range plan.Unchecked(c) {
		all = append(all, g.Check)
	}
	slices.Sort(all)
	return all
}

func TestSettingTheVersionEqualsReadingIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSite(t)
		if rapid.Bool().Draw(t, "the files have another") {
			s.version = anyVersion.Draw(t, "old version")
		}
		edited := s.read(t)
		s.version = anyVersion.Draw(t, "version")
		edited.Version = s.version
		reread := s.read(t)
		require.Equal(t, s.version, reread.Version)
		assert.Equal(t, verdict(reread), verdict(edited))
	})
}

func TestEditingAClusterEqualsEditingItsFiles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSite(t)
		s.version = anyVersion.Draw(t, "version")
		edited := s.read(t)

		s.drawRanges(t)
		edited.Networks = slices.DeleteFunc(edited.Networks, func(n plan.Network) bool { return n.Component == s.installer })
		for role, stack := range map[plan.Role]cidr.DualStack{plan.RolePod: s.pods, plan.RoleService: s.services} {
			for _, r := range stack.Ranges() {
				edited.Networks = append(edited.Networks, plan.Network{Role: role, Range: r, Component: s.installer})
			}
		}
		if edited.Proxy != nil {
			s.mode = anyMode.Draw(t, "mode")
			edited.Proxy.Mode = s.mode
		}
		assert.Equal(t, verdict(s.read(t)), verdict(edited))
	})
}

func TestDroppingIPv6FromDualStackFlannel(t *testing.T) {
	c := read(t, kubeadmDualStack+flannelNetwork)
	require.Equal(t, "family-mismatch?", codes(plan.Check(c)))
	c.Networks = slices.DeleteFunc(c.Networks, func(n plan.Network) bool { return strings.Contains(n.Range.String(), ":") })
	assert.Empty(t, plan.Check(c))
}
