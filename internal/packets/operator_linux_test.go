package packets

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
)

// An operator knows nothing of a migration but the text of its steps.
type operator struct {
	*lab
	scenario
}

// nodeIPAMDir is where the steps find deploy/rbac.yaml.
const nodeIPAMDir = "../../examples/nodeipam/"

// cidrplan runs a command on a fresh dump.
func (o operator) cidrplan(args ...string) []byte {
	dump := o.kubectl("get", "nodes,configmaps,pods,servicecidrs", "-A", "-o", "json", "--show-managed-fields")
	return o.pipe(string(dump), slices.Concat([]string{"cidrplan"}, args, []string{"-"})...)
}

func (o operator) plan() (m plan.Migration) {
	require.NoError(o.t, json.Unmarshal(o.cidrplan(append([]string{"migrate", "--json"}, o.flags...)...), &m))
	return m
}

func (o operator) openSteps() []plan.Step {
	return slices.DeleteFunc(o.plan().Steps, func(s plan.Step) bool { return s.Done })
}

var (
	sentenceEnd = regexp.MustCompile(`\. |\.$`)
	place       = regexp.MustCompile(` \(<stdin>[^)]*\)`)
	command     = regexp.MustCompile("`([^`]*)`")
	quoted      = regexp.MustCompile(`"([^"]*)"`)
)

func firstSentence(step string) string {
	return place.ReplaceAllString(sentenceEnd.Split(step, 2)[0], "")
}

// follow takes a step: the edits that its first sentence names, and then its commands.
// left counts the steps from this one on.
func (o operator) follow(step string, left int) {
	what := firstSentence(step)
	if strings.HasPrefix(what, "Re-create ") {
		for _, name := range quoted.FindAllStringSubmatch(what, -1) {
			m := o.machine(name[1])
			o.traffic.without(m, func() { o.runCommands(step, m) })
		}
		return
	}
	edits := &edits{operator: o, documents: map[configFile]fields{}}
	for clause := range strings.SplitSeq(strings.ToLower(what[:1])+what[1:], "; ") {
		edits.take(clause)
	}
	if edits.save() {
		require.GreaterOrEqual(o.t, len(o.openSteps()), left, "an edit alone has ticked or dropped a step")
	}
	o.runCommands(step, nil)
}

// runCommands runs those between backquotes, with m as NODE.
func (o operator) runCommands(step string, m *machine) {
	for _, match := range command.FindAllStringSubmatch(step, -1) {
		line := strings.ReplaceAll(match[1], "deploy/", nodeIPAMDir+"deploy/")
		if m != nil {
			line = strings.ReplaceAll(line, "NODE", m.name)
		}
		switch args := strings.Fields(line); {
		case strings.Contains(line, " edit configmap "): // The edits have been made.
		case line == "systemctl reboot":
			o.reboot(m)
		case line == "cidrplan migrate --pools-file":
			o.apply(string(o.cidrplan(append(args[1:], o.flags...)...)))
			manifests := regexp.MustCompile(`then (\S+) and (\S+), but not`).FindStringSubmatch(step)
			o.kubectl("apply", "-f", nodeIPAMDir+manifests[1], "-f", nodeIPAMDir+manifests[2])
		case args[0] == "kubeadm":
			o.runKubeadm(line)
		case strings.HasPrefix(line, "kubectl get pods") && m != nil:
			o.awaitPod(m, "kube-flannel", "")
		case line == "kubectl delete servicecidr kubernetes":
			o.kubectl(args[1:]...)
			o.await("the ServiceCIDR is back", func() error {
				return o.kubelet.api.call(http.MethodGet, "/apis/networking.k8s.io/v1/servicecidrs/kubernetes", nil, nil)
			})
		default:
			require.Equal(o.t, "kubectl", args[0], "no action for this command")
			o.kubectl(args[1:]...)
		}
	}
}

// runKubeadm runs a phase with the cluster's configuration as FILE, and waits for the pod that it writes.
func (o operator) runKubeadm(line string) {
	config := o.write("FILE", o.readConfig(kubeadmConfig)+initConfiguration)
	args, controlPlane := strings.Fields(strings.Replace(line, "FILE", config, 1)), o.machines[0]
	o.runIn(controlPlane.name, args...)
	pods, err := staticPods(controlPlane)
	require.NoError(o.t, err)
	for hash, p := range pods {
		o.awaitPod(controlPlane, p.Metadata.Name, hash)
	}
}

// awaitPod waits until m has a ready pod whose name starts so, and that mirrors the static pod with that hash, if any.
func (o operator) awaitPod(m *machine, name, hash string) {
	o.await(fmt.Sprintf("%s is ready on %s", name, m.name), func() error {
		pods, err := list[pod](o.kubelet.api, "/api/v1/pods?fieldSelector=spec.nodeName="+m.name)
		if slices.ContainsFunc(pods, func(p pod) bool {
			return strings.HasPrefix(p.Metadata.Name, name) && p.Metadata.Annotations[mirrorAnnotation] == hash && p.isReady()
		}) {
			return nil
		}
		return errors.Join(errors.New("it is not"), err)
	})
}

// requireFinished requires a cluster that has only the target, and serves a new node from it.
func (o operator) requireFinished() {
	o.logf("re-creating a worker, as if it were new")
	worker, old, target := o.machines[2], cidr.MustParseDualStack(o.pods), cidr.MustParseDualStack(o.target())
	o.traffic.without(worker, func() {
		o.runCommands("`kubectl delete node NODE`, `systemctl reboot`, `kubectl wait node NODE --for=jsonpath={.spec.podCIDR} --timeout=5m`", worker)
	})
	nodes, err := list[node](o.kubelet.api, "/api/v1/nodes")
	require.NoError(o.t, err)
	for _, n := range nodes {
		require.Len(o.t, n.Spec.PodCIDRs, len(target.Prefixes()), n.Metadata.Name)
		block := n.Spec.PodCIDRs[0]
		require.True(o.t, target.Primary().Contains(block.Addr()), "%s has %s", n.Metadata.Name, block)
		if n.Metadata.Name == worker.name && target.Primary().Bits() < old.Primary().Bits() {
			require.False(o.t, old.Primary().Overlaps(block), "the new node has %s, of the old range", block)
		}
	}

	if len(target.Prefixes()) == 2 {
		o.setFamilyPolicy(`{"ipFamilyPolicy": "RequireDualStack"}`)
	}
	o.traffic.change(func() {
		o.traffic.ipv6 = len(target.Prefixes()) == 2
		if freed := old.Ranges()[0].To(); !target.Primary().Contains(freed) {
			o.ip(outside, fmt.Sprintf("address add %s dev lo", freed))
			o.traffic.hosts = append(slices.Clip(o.traffic.hosts), freed)
		}
	})
	o.traffic.requireHealthy()

	require.Empty(o.t, o.openSteps())
	require.NotContains(o.t, string(o.kubectl("get", "-A", "-o", "name", "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,leases,configmaps")), "nodeipam")
	o.cidrplan("check", "--strict")
	o.traffic.change(func() {
		o.logf("%d probes were answered, and %d lost: %q", o.traffic.answered, len(o.traffic.lost), o.traffic.lost)
	})
}

func (o operator) setFamilyPolicy(spec string) {
	for _, m := range o.machines {
		o.kubectl("patch", "service", m.name, "--type=merge", "-p", `{"spec": `+spec+"}")
	}
}

// A configFile is a document in a ConfigMap.
type configFile struct{ namespace, name, key string }

var (
	kubeadmConfig = configFile{"kube-system", "kubeadm-config", "ClusterConfiguration"}
	proxyConfig   = configFile{"kube-system", "kube-proxy", "config.conf"}
	flannelConfig = configFile{"kube-flannel", "kube-flannel-cfg", "net-conf.json"}
)

func (o operator) readConfig(f configFile) string {
	var configMap struct{ Data map[string]string }
	require.NoError(o.t, json.Unmarshal(o.kubectl("-n", f.namespace, "get", "configmap", f.name, "-o", "json"), &configMap))
	return configMap.Data[f.key]
}

// edits holds the documents that one step changes.
type edits struct {
	operator
	documents map[configFile]fields
}

func (e *edits) open(f configFile) fields {
	if e.documents[f] == nil {
		var document fields
		require.NoError(e.t, yaml.Unmarshal([]byte(e.readConfig(f)), &document))
		e.documents[f] = document
	}
	return e.documents[f]
}

// save writes the documents back, and reports whether there were any.
func (e *edits) save() bool {
	for f, document := range e.documents {
		e.kubectl("-n", f.namespace, "patch", "configmap", f.name, "--type=merge", "-p", e.toJSON(fields{"data": fields{f.key: e.toJSON(document)}}))
	}
	return len(e.documents) > 0
}

// setManagerArg sets one of kubeadm's extraArgs, or removes it if value is "".
func (e *edits) setManagerArg(name, value string) {
	manager := e.open(kubeadmConfig)["controllerManager"].(fields)
	args := slices.DeleteFunc(manager["extraArgs"].([]any), func(arg any) bool { return arg.(fields)["name"] == name })
	if value != "" {
		args = append(args, fields{"name": name, "value": value})
	}
	manager["extraArgs"] = args
}

// take does what a clause of a step says, and fails if it does not understand it.
func (e *edits) take(clause string) {
	for pattern, action := range map[string]func(v []string){
		`^set kube-proxy's (\w+) to "(.*)"$`:                    func(v []string) { e.open(proxyConfig)[v[1]] = v[2] },
		`^set Flannel's (\w*Network) to (\S+)$`:                 func(v []string) { e.open(flannelConfig)[v[1]] = v[2] },
		`^set networking\.(\w+) to (\S+)$`:                      func(v []string) { e.open(kubeadmConfig)["networking"].(fields)[v[1]] = v[2] },
		`^set (\S+) to "(.*)" in controllerManager\.extraArgs$`: func(v []string) { e.setManagerArg(v[1], v[2]) },
		`^remove (node-cidr-mask-size\S*) if it is set$`:        func(v []string) { e.setManagerArg(v[1], "") },
		`^set Flannel's (Enable\w+) to (true|false)(?:, and remove Flannel's (\w+))?`: func(v []string) {
			e.open(flannelConfig)[v[1]] = v[2] == "true"
			delete(e.open(flannelConfig), v[3])
		},
		`^give every node an IPv6 address`: func([]string) { e.giveNodesIPv6() },
		`^set ipFamilyPolicy to SingleStack`: func([]string) {
			e.traffic.change(func() { e.traffic.ipv6 = false })
			e.setFamilyPolicy(`{"ipFamilyPolicy": "SingleStack"}`)
		},
		`^restart the pods that are not on the host network`: func([]string) {
			for _, m := range e.machines {
				e.traffic.without(m, func() { e.kubectl("delete", "pod", "-l", "probe="+m.name) })
			}
		},
		`create a ServiceCIDR named (\w+) with spec.cidrs \[(.*?)\]`: func(v []string) {
			e.apply(fmt.Sprintf("{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: %s}, spec: {cidrs: [%s]}}", v[1], v[2]))
		},
		// The step's commands do these, and the lab has no other ServiceCIDR.
		`^set kube-(controller-manager|apiserver)'s --|start nodeipam|^stop nodeipam$|` +
			`restart Flannel a second time$|^delete any other ServiceCIDR`: func([]string) {},
	} {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(clause); match != nil {
			action(match)
			return
		}
	}
	require.FailNow(e.t, "no action for: "+clause)
}

func (o operator) giveNodesIPv6() {
	for _, m := range o.machines {
		var status fields
		o.kubelet.locked(func() { m.hasIPv6 = true; status = m.status() })
		o.addIPv6(m)
		require.NoError(o.t, o.kubelet.api.call(http.MethodPatch, "/api/v1/nodes/"+m.name+"/status", fields{"status": status}, nil))
	}
}
