package manifest_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These tables hold what Kubernetes 1.34's binaries accept and refuse. A case
// gives the code of an error that has to be among the findings, or none if there
// is to be no error. "works not" marks what a tool accepts, though it fails later.

const (
	dualPods     = "10.32.0.0/16,fd00:32::/56"
	dualServices = "10.40.0.0/16,fd00:40::/112"
)

func checkVerdict(t *testing.T, files, want string) {
	t.Helper()
	found := errorsOf(read(t, files))
	if want == "" {
		assert.Empty(t, found, files)
	} else {
		assert.Contains(t, strings.Fields(codes(found)), want, files)
	}
}

// kubeadmWith returns a config with kube-controller-manager's "name=value" flags.
func kubeadmWith(pods, services, flags string) string {
	var args []string
	for flag := range strings.FieldsSeq(flags) {
		name, value, _ := strings.Cut(strings.Replace(flag, "mask", "node-cidr-mask-size", 1), "=")
		args = append(args, fmt.Sprintf("{name: %s, value: %q}", name, value))
	}
	return kubeadm(fmt.Sprintf("networking: {podSubnet: %q, serviceSubnet: %q}, controllerManager: {extraArgs: [%s]}", pods, services, strings.Join(args, ", ")))
}

func TestKubeadmVerdicts(t *testing.T) {
	const pods6, services6 = "fd00:32::/56", "fd00:40::/112"
	for _, c := range []struct{ pods, services, flags, want string }{
		{},
		{pods: pods6, services: services6},
		{pods: dualPods, services: dualServices},
		{pods: "fd00:32::/56,10.32.0.0/16", services: dualServices},
		{pods: dualPods},
		{services: dualServices},

		// Lists.
		{pods: "10.32.0.0/16,10.33.0.0/16", want: "refused-value"},
		{pods: "10.32.0.0/16,10.32.0.0/16", want: "refused-value"},
		{pods: "fd00:32::/56,fd00:33::/56", services: services6, want: "refused-value"},
		{pods: dualPods + ",10.33.0.0/16", services: dualServices, want: "refused-value"},
		{services: "10.40.0.0/16,10.41.0.0/16", want: "refused-value"},
		{pods: dualPods, services: dualServices + ",10.41.0.0/16", want: "refused-value"},
		{pods: "10.32.0.0/16, fd00:32::/56", services: dualServices, want: "refused-value"},
		{pods: dualPods, services: "10.40.0.0/16 ,fd00:40::/112", want: "refused-value"},
		{pods: " 10.32.0.0/16", want: "refused-value"},
		{pods: "10.32.0.0/16 ", want: "refused-value"},
		{pods: "10.32.0.0/16,", want: "refused-value"},
		{pods: "10.32.0.0/16 fd00:32::/56", want: "refused-value"},

		// Spellings.
		{pods: "10.32.1.5/16", services: "10.40.0.1/16"},
		{pods: "010.032.000.0/016", services: "10.040.0.0/16"},
		{pods: "FD00:0032:0::1/56", services: services6},
		{services: "::ffff:10.40.0.0/112"},
		{services: "::ffff:10.40.0.0/112," + services6},
		{services: "10.40.0.0/16,::ffff:10.41.0.0/112", want: "refused-value"},
		{pods: "::ffff:10.32.0.0/112", want: "refused-value"},
		{pods: "10.32.0.0", want: "invalid-value"},
		{pods: "10.32.0.0/33", want: "invalid-value"},
		{pods: "10.32.0.0/255.255.0.0", want: "invalid-value"},
		{pods: "10.32.0.0-10.32.255.255", want: "invalid-value"},
		{pods: "fe80::%eth0/56", services: services6, want: "invalid-value"},

		// Service sizes.
		{services: "10.96.0.0/12"},
		{services: "10.96.0.0/28"},
		{pods: pods6, services: "fd00:40::/108"},
		{pods: pods6, services: "fd00:40::/124"},
		{services: "10.96.0.0/11", want: "service-size"},
		{services: "10.96.0.0/29", want: "service-size"},
		{services: "10.96.0.0/32", want: "service-size"},
		{pods: pods6, services: "fd00:40::/107", want: "service-size"},
		{pods: pods6, services: "fd00:40::/125", want: "service-size"},
		{pods: dualPods, services: "10.40.0.0/16,fd00:40::/64", want: "service-size"},

		// Masks.
		{pods: "10.32.0.0/24"},
		{pods: "10.32.0.0/25", flags: "mask-ipv4=26"},
		{pods: "10.32.0.0/28", flags: "mask-ipv4=28"},
		{pods: "10.0.0.0/8", services: "172.20.0.0/16", flags: "mask-ipv4=24"},
		{pods: "10.0.0.0/8", services: "172.20.0.0/16", flags: "mask=25"},
		{pods: "10.32.0.0/25", flags: "allocate-node-cidrs=false"},
		{flags: "mask-ipv4=8 mask-ipv4=24"},
		{pods: "fd00:32::/48", services: services6},
		{pods: "fd00:32::/64", services: services6},
		{pods: "fd00:32::/112", services: services6, flags: "mask-ipv6=120"},
		{pods: "10.32.0.0/25", want: "node-mask"},
		{pods: "10.32.0.0/25", flags: "mask=26", want: "refused-value"},
		{flags: "mask-ipv4=15", want: "node-mask"},
		{flags: "mask-ipv4=24 mask-ipv4=8", want: "node-mask"},
		{pods: "10.32.0.0/29", flags: "mask-ipv4=29", want: "node-mask"},
		{pods: "10.0.0.0/8", services: "172.20.0.0/16", flags: "mask-ipv4=25", want: "node-mask"},
		{pods: "10.0.0.0/7", services: "172.20.0.0/16", want: "node-mask"},
		{pods: "0.0.0.0/0", want: "node-mask"},
		{flags: "mask-ipv4=abc", want: "invalid-value"},
		{flags: "mask-ipv4=0", want: "refused-value"},
		{pods: "fd00:32::/47", services: services6, want: "node-mask"},
		{pods: "fd00:32::/112", services: services6, want: "node-mask"},
		{pods: "fd00:32::/64", services: services6, flags: "mask-ipv6=120", want: "node-mask"},
		{pods: "10.32.0.0/25", flags: "allocate-node-cidrs=False", want: "refused-value"},
		{pods: "10.32.0.0/29", flags: "allocate-node-cidrs=false", want: "node-mask"},

		// Works not.
		{services: "10.32.0.0/16", want: "overlap-pod-service"},
		{pods: pods6, want: "family-mismatch"},
		{flags: "mask=8", want: "node-mask"},
		{flags: "mask-ipv4=32", want: "node-mask"},
		{flags: "mask-ipv4=33", want: "node-mask"},
		{flags: "mask-ipv6=64", want: "flag-conflict"},
		{flags: "mask=24 mask-ipv4=24", want: "flag-conflict"},
		{pods: dualPods, services: dualServices, flags: "mask=24", want: "flag-conflict"},
	} {
		checkVerdict(t, kubeadmWith(cmp.Or(c.pods, "10.32.0.0/16"), cmp.Or(c.services, "10.40.0.0/16"), c.flags), c.want)
	}
	checkVerdict(t, kubeadmWith("", "", ""), "")
}

func TestKubeadmShapes(t *testing.T) {
	const list, mapping = "[{name: node-cidr-mask-size-ipv4, value: '25'}]", "{node-cidr-mask-size-ipv4: '25'}"
	for _, c := range []struct{ version, pods, args, want string }{
		{"v1beta4", "10.32.0.0/16", list, ""},
		{"v1beta3", "10.32.0.0/16", mapping, ""},
		{"v1beta4", "10.32.0.0/16", mapping, "refused-value"},
		{"v1beta3", "10.32.0.0/16", list, "refused-value"},
		{"v1beta4", "10.32.0.0/16", strings.ReplaceAll(list, "'", ""), "refused-value"},
		{"v1beta4", "[10.32.0.0/16]", list, "refused-value"},
	} {
		files := fmt.Sprintf("apiVersion: kubeadm.k8s.io/%s\nkind: ClusterConfiguration\nnetworking: {podSubnet: %s}\ncontrollerManager: {extraArgs: %s}", c.version, c.pods, c.args)
		checkVerdict(t, files, c.want)
		cluster := read(t, files)
		assert.Equal(t, "pod=10.32.0.0/16 "+defaultServices, networks(cluster), "the values are read all the same")
		assert.Equal(t, 25, cluster.IPv4Bits)
	}
}

func TestControllerManagerVerdicts(t *testing.T) {
	const mask, services = "--node-cidr-mask-size", "--service-cluster-ip-range="
	for _, c := range []struct{ pods, flags, node, want string }{
		{pods: dualPods},
		{pods: " 10.32.0.0/16"},
		{pods: "010.32.1.5/16"},
		{pods: "10.32.0.0/25", flags: mask + "=26"},
		{pods: "10.32.0.0/16", flags: mask + "=0"},
		{pods: "10.0.0.0/8", flags: mask + "-ipv4=25"},
		{pods: "fd00:32::/48"},
		{pods: "10.32.0.0/16", flags: services + "bogus"},
		{pods: "10.32.0.0/16", flags: services + "10.32.0.0/20"},
		{pods: "fd00:32::/56,10.32.0.0/16", flags: services + dualServices},
		{pods: dualPods, node: "10.32.0.0/24"},

		{want: "flag-conflict"},
		{pods: "10.32.0.0/16,10.33.0.0/16", want: "refused-value"},
		{pods: dualPods + ",10.33.0.0/16", want: "refused-value"},
		{pods: "10.32.0.0/16, fd00:32::/56", want: "refused-value"},
		{pods: "::ffff:10.32.0.0/112", want: "refused-value"},
		{pods: "10.32.0.0/25", want: "node-mask"},
		{pods: "10.32.0.0/16", flags: mask + "=8", want: "node-mask"},
		{pods: "fd00:32::/47", want: "node-mask"},
		{pods: dualPods, flags: mask + "=24", want: "flag-conflict"},
		{pods: "10.32.0.0/16", flags: mask + "=24 " + mask + "-ipv4=24", want: "flag-conflict"},
		{pods: "10.32.0.0/16", flags: mask + "-ipv6=64", want: "flag-conflict"},
		{pods: "fd00:32::/56", flags: mask + "-ipv4=24", want: "flag-conflict"},
		{pods: "10.32.0.0/16", flags: services + "10.40.0.0/16,10.41.0.0/16", want: "refused-value"},
		{pods: "10.33.0.0/16", node: "10.32.0.0/24", want: "node-foreign"},
		{pods: "10.32.0.0/16", node: "10.32.0.0/24, 'fd00:32::/64'", want: "node-foreign"},
		{pods: "fd00:32::/56,10.32.0.0/16", node: "10.32.0.0/24, 'fd00:32::/64'", want: "node-foreign"},
	} {
		flags := append(strings.Fields(c.flags), "--allocate-node-cidrs=true", "--cluster-cidr="+c.pods)
		checkVerdict(t, component("kube-controller-manager", flags...)+node("n", "podCIDRs: ["+c.node+"]"), c.want)
	}
}

func TestAPIServerVerdicts(t *testing.T) {
	for _, c := range []struct{ services, flag, want string }{
		{},
		{services: dualServices},
		{services: "10.40.0.0/29"},
		{services: "10.0.0.0/8"},
		{services: "10.40.0.0/16,fd00:40::/48"},
		{services: "10.040.0.1/16"},
		{services: "::ffff:10.40.0.0/112"},

		{services: "10.40.0.0/16,10.41.0.0/16", want: "refused-value"},
		{services: dualServices + ",10.41.0.0/16", want: "refused-value"},
		{services: "10.40.0.0/16, fd00:40::/112", want: "refused-value"},
		{services: "fd00:40::/112,10.40.0.0/16", want: "family-mismatch"},
		{services: "10.40.0.0/16", flag: "--advertise-address=2001:db8::3", want: "family-mismatch"},
		{services: "10.40.0.0/30", want: "service-size"},
		{services: "10.0.0.0/8", flag: "--emulated-version=1.33", want: "service-size"},
	} {
		checkVerdict(t, pod(fmt.Sprintf("image: 'k/kube-apiserver:v1.34.3', args: [--advertise-address=192.0.2.3, '--service-cluster-ip-range=%s', '%s']", c.services, c.flag)), c.want)
	}
}

func TestServiceCIDRVerdicts(t *testing.T) {
	first := object("networking.k8s.io/v1", "ServiceCIDR", "kubernetes", "spec: {cidrs: [10.96.0.0/12]}")
	for cidrs, want := range map[string]string{
		"10.96.0.0/16": "", "10.0.0.0/8": "", "10.1.0.0/32": "", "'fd00::/48'": "",
		"10.1.0.1/24": "refused-value", "010.1.0.0/24": "refused-value", "10.1.0.0/024": "refused-value",
		"'::ffff:10.1.0.0/120'": "refused-value", "'FD00::/112'": "refused-value", "10.1.0.0/24, 10.2.0.0/24": "refused-value",
	} {
		checkVerdict(t, first+object("networking.k8s.io/v1", "ServiceCIDR", "more", "spec: {cidrs: ["+cidrs+"]}"), want)
	}
}
