package plan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest"
)

// What a dump of a liveCluster holds, beside its nodes and configs.
const (
	fullDump   = "pods, and when ConfigMaps changed"
	podsDump   = "pods"
	configDump = "no pods"
)

// A liveCluster keeps what is configured apart from what runs, as a real one does.
type liveCluster struct {
	scenario
	dump string

	config       plan.Cluster // as last edited
	allocates    bool         // in the installer's config
	cniConfig    map[string]string
	cniIPv6      bool
	pools        string            // nodeipam's file, if it is applied
	nodeIPAM     string            // "", "DaemonSet" or "Pod"
	serviceCIDRs map[string]string // by name
	machines     []plan.Node

	clock  int
	edited map[string]int          // when each ConfigMap changed
	pods   map[string][]runningPod // by program
}

type runningPod struct {
	flags   []string
	created int
}

type object = map[string]any

func (s scenario) start(dump string) *liveCluster {
	if s.proxy == "unread" || s.installer == "" || s.installer == plan.Kubeadm { // No dump of theirs shows that it is disabled.
		s.proxy = "read"
	}
	c := s.cluster()
	l := &liveCluster{
		scenario: s, dump: dump, config: c, allocates: c.Allocator == plan.ControllerManager, cniIPv6: s.dualStack, machines: c.Nodes,
		edited: map[string]int{}, pods: map[string][]runningPod{}, serviceCIDRs: map[string]string{},
	}
	l.cniConfig = l.renderCNI()
	if s.kubernetesMinor >= 33 {
		l.serviceCIDRs["kubernetes"] = l.stated(plan.RoleService)
	}
	if s.allocator != "" {
		l.pools, l.nodeIPAM = poolsFileOf(c), "Pod"
	}
	for _, program := range l.programs() {
		l.restart(program, func(string) {})
	}
	return l
}

// programs returns those that run in pods.
func (l *liveCluster) programs() []string {
	var programs []string
	if l.installer != plan.K3s {
		programs = append(programs, "kube-controller-manager", "kube-apiserver")
		if l.proxy != "disabled" {
			programs = append(programs, "kube-proxy")
		}
	}
	if name := l.cniProgram(); name != "" {
		programs = append(programs, name)
	}
	return programs
}

func (l *liveCluster) cniProgram() string {
	switch {
	case strings.Contains(l.cni, "Cilium"):
		return "cilium-agent"
	case l.cni == flannel, l.cni == canal, l.cni == builtIn && l.installer != plan.K3s:
		return "kube-flannel"
	}
	return ""
}

// restart replaces a program's pods one at a time, and pauses before each.
func (l *liveCluster) restart(program string, pause func(string)) {
	if !slices.Contains(l.programs(), program) {
		return
	}
	count := l.nodes
	if strings.HasPrefix(program, "kube-a") || strings.HasPrefix(program, "kube-c") {
		count = min(l.servers, l.nodes)
	}
	for i := range count {
		if i == len(l.pods[program]) {
			l.pods[program] = append(l.pods[program], runningPod{})
		} else if flags := l.flags(program); flags == nil || !slices.Equal(flags, l.pods[program][i].flags) {
			if i > 0 || l.installer != "" || flags == nil { // With no installer, the edit is the restart.
				pause(fmt.Sprintf("%s has restarted on %d nodes", program, i))
			}
		}
		l.clock++
		l.pods[program][i] = runningPod{l.flags(program), l.clock}
	}
}

func (l *liveCluster) edit(configMap string) {
	l.clock++
	l.edited[configMap] = l.clock
}

func joined(networks []plan.Network) string {
	var texts []string
	for _, n := range networks {
		if !slices.Contains(texts, n.Range.String()) {
			texts = append(texts, n.Range.String())
		}
	}
	return strings.Join(texts, ",")
}

// stated returns the installer's ranges or, if there is none, the flags'.
func (l *liveCluster) stated(role plan.Role) string {
	flag := map[plan.Role]plan.Component{plan.RolePod: plan.KubeControllerManager, plan.RoleService: plan.KubeAPIServer}[role]
	return joined(slices.DeleteFunc(slices.Clone(l.config.Networks), func(n plan.Network) bool {
		return n.Role != role || n.Component != l.installer && (l.installer != "" || n.Component != flag)
	}))
}

func (l *liveCluster) managerArgs() map[string]string {
	args := map[string]string{"allocate-node-cidrs": fmt.Sprint(l.allocates)}
	if l.config.IPv4Bits != 0 {
		args["node-cidr-mask-size-ipv4"] = fmt.Sprint(l.config.IPv4Bits)
	}
	if l.config.IPv6Bits != 0 {
		args["node-cidr-mask-size-ipv6"] = fmt.Sprint(l.config.IPv6Bits)
	}
	return args
}

func (l *liveCluster) proxyArgs() map[string]string {
	args := map[string]string{}
	if p := l.config.Proxy; p != nil {
		args["detect-local-mode"], args["pod-interface-name-prefix"] = p.DetectLocalMode, p.DetectLocal.InterfaceNamePrefix
	}
	maps.DeleteFunc(args, func(_, value string) bool { return value == "" })
	return args
}

func assignments(prefix string, args map[string]string) []string {
	texts := []string{}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		texts = append(texts, prefix+name+"="+args[name])
	}
	return texts
}

func (l *liveCluster) proxyHasConfigMap() bool {
	return l.installer == "" || l.installer == plan.Kubeadm
}

// flags returns those that a program would start with now, or nil if it has a ConfigMap.
func (l *liveCluster) flags(program string) []string {
	services, pods := "--service-cluster-ip-range="+l.stated(plan.RoleService), "--cluster-cidr="+l.stated(plan.RolePod)
	switch {
	case program == "kube-apiserver":
		return []string{services}
	case program == "kube-controller-manager":
		return append(assignments("--", l.managerArgs()), pods, services)
	case program == "kube-proxy" && !l.proxyHasConfigMap():
		return append(assignments("--", l.proxyArgs()), pods)
	}
	return nil
}

func asJSON(v any) string {
	data, _ := json.Marshal(v) // maps, lists and strings
	return string(data)
}

// renderCNI returns the data of the CNI's ConfigMap.
func (l *liveCluster) renderCNI() map[string]string {
	if l.cniProgram() == "kube-flannel" {
		networks := joined(slices.SortedFunc(slices.Values(podsOf(l.config, plan.Flannel)), func(a, b plan.Network) int { return a.Range.Compare(b.Range) }))
		if l.cni == builtIn {
			networks = l.stated(plan.RolePod)
		}
		ipv4, ipv6, dual := strings.Cut(networks, ",")
		conf := object{"Network": ipv4, "Backend": object{"Type": "vxlan"}}
		if dual {
			conf["EnableIPv6"], conf["IPv6Network"] = true, ipv6
		}
		return map[string]string{"net-conf.json": asJSON(conf)}
	}
	data := map[string]string{"identity-allocation-mode": "crd", "enable-ipv4": "true", "enable-ipv6": fmt.Sprint(l.cniIPv6)}
	data["ipam"] = map[string]string{ciliumNodes: "kubernetes", clusterPool: "cluster-pool", multiPool: "multi-pool"}[l.cni]
	for _, p := range l.config.CNI.NativeRouting.Prefixes() {
		data["routing-mode"], data[familyKey(cidr.FamilyOf(p.Addr()))+"-native-routing-cidr"] = "native", p.String()
	}
	for _, n := range podsOf(l.config, plan.Cilium) {
		if key := "cluster-pool-" + familyKey(n.Range.Family()); l.cni == clusterPool {
			data[key+"-cidr"], data[key+"-mask-size"] = strings.TrimSpace(data[key+"-cidr"]+" "+n.Range.String()), fmt.Sprint(n.Bits)
		}
	}
	return data
}

func familyKey(f cidr.Family) string { return strings.ToLower(f.String()) }

func (l *liveCluster) cniConfigMap() string {
	switch {
	case l.cniProgram() == "cilium-agent":
		return "cilium-config"
	case l.cni == canal:
		return "canal-config"
	case l.cni == builtIn && l.installer == plan.RKE2:
		return "rke2-canal-config"
	}
	return "kube-flannel-cfg"
}

func poolsFileOf(c plan.Cluster) string {
	c.Allocator = plan.Tolerant
	return asJSON(object{"pools": c.IPAMConfig().Pools})
}

func timestamp(clock int) string { return fmt.Sprintf("2030-01-01T00:%02d:%02dZ", clock/60, clock%60) }

func newObject(apiVersion, kind, name string, fields object) object {
	o := object{"apiVersion": apiVersion, "kind": kind, "metadata": object{"name": name, "namespace": "kube-system"}}
	maps.Copy(o, fields)
	return o
}

func (l *liveCluster) configMap(name string, data map[string]string) object {
	o := newObject("v1", "ConfigMap", name, object{"data": data})
	if l.dump == fullDump {
		o["metadata"].(object)["managedFields"] = []object{{"time": timestamp(0)}, {"time": timestamp(l.edited[name])}}
	}
	return o
}

func (l *liveCluster) podSpec(program string, flags []string) object {
	container := object{"name": program, "image": fmt.Sprintf("example.com/%s:v1.%d.0", program, l.kubernetesMinor), "command": append([]string{program}, flags...)}
	spec := object{"hostNetwork": true, "tolerations": []object{{"operator": "Exists"}}, "containers": []object{container}}
	switch program {
	case "kube-flannel":
		spec["volumes"] = []object{{"configMap": object{"name": l.cniConfigMap()}}}
	case "kube-proxy":
		if flags == nil {
			container["args"], spec["volumes"] = []string{"--config=/config.conf"}, []object{{"configMap": object{"name": program}}}
		}
	case "nodeipam":
		container["env"] = []object{{"name": "KUBERNETES_SERVICE_HOST", "value": "192.0.2.1"}}
	}
	return spec
}

func (l *liveCluster) podObjects() []object {
	pods := maps.Clone(l.pods)
	if l.nodeIPAM == "Pod" {
		pods["nodeipam"] = []runningPod{{}}
	}
	var objects []object
	for _, program := range slices.Sorted(maps.Keys(pods)) {
		for i, p := range pods[program] {
			if l.dump == configDump && (l.installer != "" || p.flags == nil) { // With no installer, static pods are the config.
				continue
			}
			spec := l.podSpec(program, p.flags)
			o := newObject("v1", "Pod", fmt.Sprint(program, "-", i), object{"spec": spec})
			if l.dump != configDump {
				spec["nodeName"], o["metadata"].(object)["creationTimestamp"] = fmt.Sprint("n", i), timestamp(p.created)
				o["status"] = object{"conditions": []object{{"type": "Ready", "status": "True"}}}
			}
			objects = append(objects, o)
		}
	}
	if l.cni == canal {
		spec := l.podSpec("kube-flannel", nil)
		spec["containers"] = append(spec["containers"].([]object), object{"name": "calico-node", "image": "calico/node", "env": []object{{"name": "USE_POD_CIDR", "value": "true"}}})
		objects = append(objects, newObject("apps/v1", "DaemonSet", "canal", object{"spec": object{"template": object{"spec": spec}}}))
	}
	if l.nodeIPAM != "" {
		objects = append(objects, newObject("apps/v1", "DaemonSet", "nodeipam", object{
			"spec": object{"template": object{"spec": l.podSpec("nodeipam", nil)}}, "status": object{"numberReady": len(pods["nodeipam"])},
		}))
	}
	return objects
}

func (l *liveCluster) nodeObjects() []object {
	var objects []object
	for _, n := range l.machines {
		addresses := []object{{"type": "InternalIP", "address": n.Addresses[0]}}
		o := newObject("v1", "Node", n.Name, object{"spec": object{"podCIDRs": n.PodCIDRs.Strings()}, "status": object{"addresses": addresses}})
		if n.ControlPlane {
			o["metadata"].(object)["labels"] = object{"node-role.kubernetes.io/control-plane": ""}
		}
		objects = append(objects, o)
		if ipam := (object{"podCIDRs": n.CNIBlocks}); len(n.CNIBlocks) > 0 {
			if l.cni == multiPool {
				ipam = object{"pools": object{"allocated": []object{{"pool": "default", "cidrs": n.CNIBlocks}}}}
			}
			objects = append(objects, newObject("cilium.io/v2", "CiliumNode", n.Name, object{"spec": object{"ipam": ipam}}))
		}
	}
	return objects
}

func (l *liveCluster) poolObjects() []object {
	var objects []object
	for _, n := range podsOf(l.config, plan.Calico) {
		spec := object{"cidr": n.Range, "disabled": n.Draining}
		if n.Bits != 0 {
			spec["blockSize"] = n.Bits
		}
		name := strings.Replace(n.Name, "default", "initial-"+familyKey(n.Range.Family()), 1)
		objects = append(objects, newObject("projectcalico.org/v3", "IPPool", name, object{"spec": spec}))
	}
	if spec := (object{}); l.cni == multiPool {
		for _, n := range podsOf(l.config, plan.Cilium) {
			family, _ := spec[familyKey(n.Range.Family())].(object)
			cidrs, _ := family["cidrs"].([]cidr.Range)
			spec[familyKey(n.Range.Family())] = object{"cidrs": append(cidrs, n.Range), "maskSize": n.Bits}
		}
		objects = append(objects, newObject("cilium.io/v2alpha1", "CiliumPodIPPool", "default", object{"spec": spec}))
	}
	if l.pools != "" {
		objects = append(objects, l.configMap("nodeipam", map[string]string{"pools.yaml": l.pools}))
	}
	for _, name := range slices.Sorted(maps.Keys(l.serviceCIDRs)) {
		if l.dumped {
			objects = append(objects, newObject("networking.k8s.io/v1", "ServiceCIDR", name, object{"spec": object{"cidrs": strings.Split(l.serviceCIDRs[name], ",")}}))
		}
	}
	return objects
}

// installerConfig returns the installer's config, or nil if it has none.
func (l *liveCluster) installerConfig() object {
	pods, services := l.stated(plan.RolePod), l.stated(plan.RoleService)
	switch l.installer {
	case plan.Kubeadm:
		return l.configMap("kubeadm-config", map[string]string{"ClusterConfiguration": asJSON(object{
			"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "ClusterConfiguration", "kubernetesVersion": fmt.Sprintf("v1.%d.0", l.kubernetesMinor),
			"networking": object{"podSubnet": pods, "serviceSubnet": services}, "controllerManager": object{"extraArgs": l.managerArgs()},
		})})
	case plan.K3s, plan.RKE2:
		config := object{
			"cluster-cidr": pods, "service-cidr": services, "disable-kube-proxy": l.proxy == "disabled",
			"kube-controller-manager-arg": assignments("", l.managerArgs()), "kube-proxy-arg": assignments("", l.proxyArgs()),
		}
		if key := map[plan.Component]string{plan.K3s: "flannel-backend", plan.RKE2: "cni"}[l.installer]; l.cni != builtIn {
			config[key] = "none"
		} else if l.installer == plan.RKE2 {
			config[key] = "canal"
		}
		return config
	case plan.Talos:
		network := object{"podSubnets": strings.Split(pods, ","), "serviceSubnets": strings.Split(services, ",")}
		if l.cni != builtIn {
			network["cni"] = object{"name": "none"}
		}
		return object{"version": "v1alpha1", "machine": object{"type": "controlplane"}, "cluster": object{
			"network": network, "controllerManager": object{"extraArgs": l.managerArgs()},
			"proxy": object{"disabled": l.proxy == "disabled", "extraArgs": l.proxyArgs()},
		}}
	}
	return nil
}

// files returns what its operator would give to cidrplan.
func (l *liveCluster) files() []manifest.File {
	items := slices.Concat(l.nodeObjects(), l.poolObjects(), l.podObjects())
	if l.cniProgram() != "" {
		items = append(items, l.configMap(l.cniConfigMap(), l.cniConfig))
	}
	if p := l.config.Proxy; l.proxy != "disabled" && l.proxyHasConfigMap() {
		items = append(items, l.configMap("kube-proxy", map[string]string{"config.conf": asJSON(object{
			"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration",
			"clusterCIDR": p.ClusterCIDR, "detectLocalMode": p.DetectLocalMode, "detectLocal": p.DetectLocal,
		})}))
	}
	files := []manifest.File{{Name: "dump.json", Data: []byte(asJSON(object{"apiVersion": "v1", "kind": "List", "items": items}))}}
	if config := l.installerConfig(); config != nil {
		files = append(files, manifest.File{Name: "config.yaml", Data: []byte(asJSON(config))})
	}
	return files
}
