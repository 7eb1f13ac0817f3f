package installer

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// ansible gathers Ansible variables from all files, for the playbooks that it knows.
type ansible struct {
	*reader.Context
	variables statement.Settings
	k3s       k3s               // takes what they would put in config.yaml
	configs   []statement.Value // the variables that hold a whole one
}

func newAnsible(c *reader.Context) reader.Reader {
	r := &ansible{Context: c, variables: statement.NewSettings(c.Parser), k3s: k3s{Context: c}}
	return reader.Reader{
		Marks: reader.Marks{
			Pods:     "cluster_cidr rke2_cluster_cidr kube_pods_subnet kube_pods_subnet_ipv6 calico_pool_cidr",
			Services: "service_cidr rke2_service_cidr kube_service_addresses kube_service_addresses_ipv6",
			Keys:     strings.Join(distinctVariables, " "),
			Signs: kubesprayVariables + otherPodVariables + otherServiceVariables + ` k3s_version k3s_release_version rke2_version rke2_cni
 rke2_server_options apiserver_endpoint server_config_yaml k3s_cluster k8s_cluster kube_control_plane kube_node rke2_cluster`,
		},
		Keys: r.document, Finish: func() {
			r.kubespray()
			r.k3sPlaybook()
			r.reportExpressions()
		},
	}
}

var (
	knownVariables = strings.Fields(kubesprayVariables + k3sVariables + otherPodVariables + otherServiceVariables)
	// distinctVariables mark a file as Ansible's, wherever it is.
	distinctVariables = strings.Fields(`kube_pods_subnet kube_pods_subnet_ipv6 kube_service_addresses metallb_config metallb_ip_range
		kube_vip_address metal_lb_ip_range kube_vip_lb_ip_range extra_server_args rke2_cluster_cidr rke2_service_cidr`)
)

// document reads a file of variables, a play or a YAML inventory. As in Ansible,
// its directory says what a file of variables is for, and a role's rank lowest.
func (r *ansible) document(doc tree.Node) bool {
	dirs := strings.Split(path.Dir(tree.CleanPath(doc.File)), "/")
	switch in := func(name string) bool { return slices.Contains(dirs, name) }; {
	case doc.HasAny("hosts") && doc.HasAny("vars"):
		return r.vars(doc.Get("vars"), statement.Patch, false)
	case in("group_vars"), in("host_vars"):
		return r.vars(doc, statement.Patch, true)
	case dirs[len(dirs)-1] == "defaults", in("roles") && (in("defaults") || in("vars")):
		return r.vars(doc, statement.Default, true)
	}
	return r.groups(doc, false) || r.vars(doc, statement.Patch, false)
}

// groups reads the groups of an inventory, and the addresses of the hosts in a cluster's.
func (r *ansible) groups(groups tree.Node, ofCluster bool) (understood bool) {
	for name, group := range groups.Entries() {
		if !group.IsMap() || !group.HasOnly("hosts", "children", "vars") {
			continue
		}
		ofCluster := ofCluster || slices.Contains([]string{"k3s_cluster", "k8s_cluster", "kube_control_plane", "kube_node", "rke2_cluster"}, name)
		ofCluster = ofCluster || group.Get("children").HasAny("kube_control_plane") // Kubespray has the addresses under "all".
		for host, vars := range group.Get("hosts").Entries() {
			if ofCluster {
				hostAddress(r.Context, vars.Get("ip").Or(vars.Get("ansible_host")).Or(vars.WithText(host)))
				understood = true
			}
		}
		understood = r.vars(group.Get("vars"), statement.Patch, ofCluster || name == "all") || understood
		understood = r.groups(group.Get("children"), ofCluster) || understood
	}
	return understood
}

// vars keeps the variables that are known. Unless the file is sure to be Ansible's,
// it needs a distinct one.
func (r *ansible) vars(vars tree.Node, rank statement.Rank, sure bool) (understood bool) {
	for name, value := range vars.Entries() {
		understood = r.keepK3sConfig(name, value, rank) || understood
	}
	if !sure && !understood && !vars.HasAny(distinctVariables...) {
		return false
	}
	for _, name := range distinctVariables {
		if written, _ := vars.Get(name).Misspelled(); written.Exists() && !isOtherVariable(written, name) {
			r.CheckSpelling(vars.Get(name))
			understood = true
		}
	}
	for _, name := range knownVariables {
		// What a role computes, it computes from the other variables.
		if value := vars.Get(name); value.Exists() && (rank != statement.Default || !isTemplate(value)) {
			value = r.Variables.Expand(value)
			if strings.Contains(name, "_pool_cidr") && namesPodRange.MatchString(value.Text()) {
				value = value.WithText("") // That is what the pool is without it.
			}
			v := statement.Value{At: value, Rank: rank}
			if strings.Contains(value.Text(), "/") || slices.Contains(distinctVariables, name) { // Others may differ by host or group.
				v.Text = strings.Join(value.Texts(), ",")
			}
			r.variables.Put(statement.Setting(name), v)
			understood = true
		}
	}
	return understood
}

// isOtherVariable reports whether what is written, though close to name, is a variable of its own. Two
// playbooks spell lb_ip_range differently, and Kubespray computes kube_pods_subnets.
func isOtherVariable(written tree.Node, name string) bool {
	return strings.HasSuffix(name, "lb_ip_range") || strings.HasSuffix(written.Field, "subnets") && isTemplate(written)
}

var namesPodRange = regexp.MustCompile(`^\{\{\s*kube_pods_subnet(_ipv6)?\s*\}\}$`)

func isTemplate(n tree.Node) bool { return slices.ContainsFunc(n.Texts(), field.IsPlaceholder) }

// get returns the first of the variables that is set. If files differ, the last by name takes precedence.
func (r *ansible) get(names ...string) tree.Node {
	for _, name := range names {
		if value := r.variables.Get(statement.Setting(name)); value.Exists() {
			return value.At
		}
	}
	return tree.Node{}
}

// literal is like get, but skips an expression, as is usual for what is not a range.
func (r *ansible) literal(names ...string) tree.Node {
	if value := r.get(names...); !isTemplate(value) {
		return value
	}
	return tree.Node{}
}

// reportExpressions adds a gap for each that is skipped, but hides a range or a VIP.
func (r *ansible) reportExpressions() {
	hiding := []tree.Node{
		r.get("ipv4_stack"), r.get("ipv6_stack", "enable_dual_stack_networks"), r.get("loadbalancer_apiserver").Get("address"),
		r.get("apiserver_endpoint", "api_endpoint", "k3s_registration_address", "rke2_api_ip"),
	}
	if !r.get("kube_vip_enabled").IsFalse() {
		hiding = append(hiding, r.get("kube_vip_address"))
	}
	for _, value := range hiding {
		if !isTemplate(value) || field.IsHostName(value.Text()) {
			continue
		}
		r.Usable(value)
		if strings.Contains(value.Text(), "hostvars") || strings.Contains(value.Text(), "ansible_") { // It is one host's address.
			r.MarkMinor(value)
		}
	}
}

// pool records a load balancer's pool.
func (r *ansible) pool(name string, addresses tree.Node, by plan.Component) {
	if !addresses.IsEmpty() {
		r.AddObject(string(by)+" pool", addresses.WithText(name), r.Ranges(addresses, field.Syntax{Component: by, Role: plan.RoleLoadBalancer, Rules: field.Spans}))
	}
}

// The names that other playbooks give to the two ranges.
const (
	otherPodVariables     = " cluster_pod_subnet k8s_pod_network pod_network_cidr pod_cidr pod_subnet"
	otherServiceVariables = " cluster_service_subnet k8s_service_network"
)

// otherPlaybook states ranges with no rules of their own, which any installer's config overrides.
func (r *ansible) otherPlaybook() {
	pods, services := r.literal(strings.Fields(otherPodVariables)...), r.literal(strings.Fields(otherServiceVariables)...)
	// Either of these alone may be about any network, such as that of the hosts.
	if a, b := r.literal("cluster_cidr"), r.literal("service_cidr"); (a.Exists() || pods.Exists()) && b.Exists() {
		pods, services = pods.Or(a), services.Or(b)
	}
	s := field.Syntax{Component: "ansible"}
	r.SetRanges(pods, statement.Config, s.As(plan.RolePod))
	r.SetRanges(services, statement.Config, s.As(plan.RoleService))
}
