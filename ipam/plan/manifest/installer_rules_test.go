package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const k3sDualStack = "cluster-cidr: 10.32.0.0/16,fd00::/56\nservice-cidr: 10.40.0.0/16,fd01::/112\n"

func TestK3sServersAndAgents(t *testing.T) {
	const first, joins = "-- a.yaml --\ncluster-init: true\ncluster-cidr: 10.32.0.0/16\n", "-- b.yaml --\nserver: https://192.0.2.1:6443\ntoken: t\n"
	proxyArg := func(name, arg string) string { return "-- " + name + " --\nkube-proxy-arg: [" + arg + "]\n" }
	checkOutcomes(t, []outcome{
		{"a server joins without the range", first + joins + "tls-san: [k.example.test]\n", "contradiction?", "copy cluster-cidr here"},
		{"with it", first + joins + "tls-san: [k.example.test]\ncluster-cidr: 10.32.0.0/16\n", "", ""},
		{"with it in a drop-in", first + joins + "tls-san: [k.example.test]\n-- b.yaml.d/c.yaml --\ncluster-cidr: 10.32.0.0/16\n", "", ""},
		{"the range is the default", "-- a.yaml --\nservice-cidr: 10.43.0.0/16\n" + joins + "tls-san: [k.example.test]\n", "", ""},
		{"an agent needs none", first + joins + "write-kubeconfig-mode: '0644'\n", "", ""},
		{"and advertises nothing", first + joins + "write-kubeconfig-mode: '0644'\nnode-external-ip: '2001:db8::1'\n", "", ""},
		{"nodes have kube-proxy flags of their own", proxyArg("a", "nodeport-addresses=192.0.2.0/24") + proxyArg("b", "nodeport-addresses=198.51.100.0/24"),
			"contradiction?", "only the first was checked"},
	})
}

func TestK3sSettings(t *testing.T) {
	const narrow = "cluster-cidr: 10.32.0.0/25\nkube-controller-arg: [node-cidr-mask-size=26]\n"
	checkOutcomes(t, []outcome{
		{"the first node-ip is advertised", k3sDualStack + "node-ip: 2001:db8::1,192.0.2.1", "family-mismatch", "kube-apiserver will not start"},
		{"in the right order", k3sDualStack + "node-ip: 192.0.2.1,2001:db8::1", "", ""},
		{"an external address comes first", k3sDualStack + "node-ip: 2001:db8::1,192.0.2.1\nnode-external-ip: 198.51.100.1", "", ""},
		{"a VPN replaces the address", "advertise-address: '2001:db8::1'\nvpn-auth-file: f", "", ""},
		{"a space between addresses", k3sDualStack + "node-ip: 192.0.2.1, 2001:db8::1", "refused-value", `write "192.0.2.1,2001:db8::1"`},
		{"also for DNS", k3sDualStack + "cluster-dns: 10.40.0.10 fd01::a", "refused-value", `write "10.40.0.10,fd01::a"`},
		{"a list of them", k3sDualStack + "node-ip: [192.0.2.1, '2001:db8::1']", "", ""},
		{"a host may have only IPv6", "cluster-cidr: fd00::/56", "", ""},
		{"but this one has IPv4", "cluster-cidr: fd00::/56\nnode-ip: 192.0.2.1", "family-mismatch family-mismatch", ""},
		{"the older name of the controller's flags", narrow, "", ""},
		{"which RKE2 does not take", narrow + "cni: canal", "node-mask", ""},
		{"a CNI that RKE2 lacks", "cluster-cidr: 10.32.0.0/16\ncni: weave", "refused-value", "or none to deploy your own"},
		{"a CNI to fill in", "cluster-cidr: 10.32.0.0/16\ncni: '{{ rke2 cni }}'", "", ""},
	})
}

func TestTalosSectionsThatDocumentsReplace(t *testing.T) {
	const whole, patch = "-- whole.yaml --\n" + talosWhole, "-- patch.yaml --\n"
	proxy := talosDocument("KubeProxyConfig", "enabled: true")
	outcomes := []outcome{
		{"a patch deletes the document", whole + "cluster: {}\n" + proxy + patch + "cluster: {proxy: {mode: ipvs}}\n" + talosDocument("KubeProxyConfig", "$patch: delete"), "", ""},
		{"a patch adds it", whole + "cluster: {proxy: {mode: ipvs}}\n" + patch + proxy, "flag-conflict", ""},
		{"and deletes the section", whole + "cluster: {proxy: {mode: ipvs}}\n" + patch + "cluster: {proxy: {$patch: delete}}\n" + proxy, "", ""},
		{"or removes it", whole + "cluster: {proxy: {mode: ipvs}}\n" + patch + "[{op: remove, path: /cluster/proxy}]\n" + proxy, "", ""},
		{"a patch for one of two machines", whole + "cluster: {}\n" + proxy + "-- old.yaml --\n" + talosWhole + "cluster: {}\n" + patch + "cluster: {proxy: {mode: ipvs}}", "flag-conflict?", ""},
		{"two patches", patch + "cluster: {proxy: {mode: ipvs}}\n-- other.yaml --\n" + proxy, "flag-conflict?", ""},
		{"two machines", whole + "cluster: {}\n" + proxy + "-- old.yaml --\n" + talosWhole + "cluster: {proxy: {mode: ipvs}}\n", "", ""},
	}
	for kind, section := range map[string]string{
		"KubeNetworkConfig":           "cluster: {network: {cni: {name: none}}}",
		"KubeFlannelCNIConfig":        "cluster: {network: {dnsDomain: x}}",
		"KubeProxyConfig":             "cluster: {proxy: {disabled: true}}",
		"KubeAPIServerConfig":         "cluster: {apiServer: {certSANs: [x]}}",
		"KubeControllerManagerConfig": "cluster: {controllerManager: {extraArgs: {v: '2'}}}",
		"KubeletConfig":               "machine: {kubelet: {extraConfig: {maxPods: 100}}}",
	} {
		outcomes = append(outcomes, outcome{kind, whole + "cluster: {}\n" + talosDocument(kind, "") + patch + section, "flag-conflict", "beside a " + kind})
	}
	checkOutcomes(t, outcomes)
}

func TestTalosSkipsIgnoredInterfaces(t *testing.T) {
	assert.Equal(t, "node=192.0.2.1/32", networks(read(t, "machine: {network: {interfaces: [{ignore: true, addresses: [10.244.0.1]}, {addresses: [192.0.2.1]}]}}")))
}

func TestOpenShiftMachineNetwork(t *testing.T) {
	config := func(platform, networking string) string {
		return "{apiVersion: v1, baseDomain: example.test, platform: {" + platform + "}, networking: {" + networking + "}}"
	}
	const machines, outside, same = "machineNetwork: [{cidr: 192.0.2.0/24}]", "apiVIPs: [192.0.2.5], ingressVIPs: [198.51.100.6]", "apiVIP: 192.0.2.5, ingressVIP: 192.0.2.5"
	const users, onJoinSubnet = ", loadBalancer: {type: UserManaged}", "machineNetwork: [{cidr: 100.64.0.0/24}]"
	checkOutcomes(t, []outcome{
		{"a VIP outside", config("baremetal: {"+outside+"}", machines), "flag-conflict", "outside machineNetwork, which is 192.0.2.0/24"},
		{"it may be in one to fill in", config("baremetal: {"+outside+"}", "machineNetwork: [{cidr: 192.0.2.0/24}, {cidr: '${MORE}'}]"), "unresolved-value", ""},
		{"vSphere allows that", config("vsphere: {"+outside+"}", machines), "", ""},
		{"and so does your own load balancer", config("baremetal: {"+outside+users+"}", machines), "", ""},
		{"one VIP for both", config("vsphere: {"+same+"}", machines), "flag-conflict", "an address of its own"},
		{"on your own load balancer", config("vsphere: {"+same+users+"}", machines), "", ""},
		{"on the join subnet", config("none: {}", onJoinSubnet), "overlap-node-reserved", "internalJoinSubnet"},
		{"which is moved", config("none: {}", onJoinSubnet+", ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 100.65.0.0/16}}"), "", ""},
	})
}
