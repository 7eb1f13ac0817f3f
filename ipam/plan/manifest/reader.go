package manifest

import (
	"cmp"
	"slices"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// A reader works in two passes. First each document's format adds what stands
// by itself, such as a node or a pool, and makes a claim on each setting of
// which a cluster has only one. Then finish settles the claims, so that no
// format has to know what other files say.
type reader struct {
	cluster plan.Cluster
	kinds   map[kind]readFunc

	claims   map[setting][]claim
	networks map[plan.Network]bool // in cluster.Networks, without their Source
	objects  map[string]claim      // pools, by kind and name
	nodes    map[string]int        // indexes in cluster.Nodes
	names    map[plan.Component]tree.Node
	reported map[findingID]bool
	counts   map[findingGroup]int

	// Documents that mean something only in the light of others.
	k3s              []tree.Node
	clusterAPI       clusterAPI
	operatorPools    []claim         // that Calico's operator is to make
	cloudControllers []plan.Workload // that nothing shows the CNI to wait for

	// Where something was last seen whose mere presence matters.
	seen struct {
		kubeadm           tree.Node // a whole ClusterConfiguration
		controllerManager tree.Node // its command line
		talosConfig       tree.Node // a whole machine config
		talosNetwork      tree.Node // its cluster.network
		kubeProxy         tree.Node // its workload
		windowsProxy      tree.Node // the same for Windows
		calico            tree.Node // an installation that makes a default pool
		cilium            tree.Node // a config to which its defaults apply
		docker            tree.Node // a daemon.json
		dockerPool        tree.Node // one of its default-address-pools
	}
}

func newReader() *reader {
	return &reader{
		kinds:    kinds(),
		claims:   map[setting][]claim{},
		networks: map[plan.Network]bool{},
		objects:  map[string]claim{},
		nodes:    map[string]int{},
		names:    map[plan.Component]tree.Node{},
		reported: map[findingID]bool{},
		counts:   map[findingGroup]int{},
	}
}

// finish settles all claims. Each step may rest on those before it.
func (r *reader) finish() plan.Cluster {
	r.finishK3s()
	r.finishClusterAPI()
	pods := r.finishRanges()
	r.finishControllerManager(pods)
	r.finishCalico(pods)
	r.finishCilium()
	r.finishDocker()
	r.finishProxy()
	r.finishCloudControllers()
	r.finishWindows()
	r.finishAPIServer()
	r.finishFindings()

	c := r.cluster
	c.Files, c.DNS = slices.Compact(c.Files), distinct(c.DNS)
	roles := []plan.Role{plan.RolePod, plan.RoleService, plan.RoleNode, plan.RoleLoadBalancer, plan.RoleVIP, plan.RoleReserved}
	slices.SortStableFunc(c.Networks, func(a, b plan.Network) int {
		return cmp.Or(slices.Index(roles, a.Role)-slices.Index(roles, b.Role), standing(a)-standing(b))
	})
	slices.SortStableFunc(c.Nodes, func(a, b plan.Node) int { return cmp.Compare(a.Name, b.Name) })
	return c
}

// standing puts the cluster's own ranges before the pools of its CNI.
func standing(n plan.Network) int {
	if n.Component == plan.Calico || n.Component == plan.Cilium {
		return 1
	}
	return 0
}

// add adds the networks that have not been stated alike in another place.
func (r *reader) add(networks ...plan.Network) {
	for _, n := range networks {
		key := n
		key.Source = plan.Source{}
		if !r.networks[key] {
			r.networks[key] = true
			r.cluster.Networks = append(r.cluster.Networks, n)
		}
	}
}

// addObject adds the networks of a named object. One that comes twice, as from
// a manifest and from a dump, has to say the same both times.
func (r *reader) addObject(kind string, name tree.Node, networks []plan.Network) {
	for i := range networks {
		networks[i].Name = name.Text()
	}
	key, this := kind+"/"+name.Text(), claim{at: name, text: rangesText(networks)}
	first, repeated := r.objects[key]
	if !repeated || name.Text() == "" || isPlaceholder(name.Text()) {
		r.objects[key] = this
		r.cluster.Networks = append(r.cluster.Networks, networks...)
		for _, n := range networks {
			n.Source = plan.Source{}
			r.networks[n] = true
		}
		return
	}
	if first.text != this.text {
		r.contradiction(plan.SeverityError, kind+" "+quote(name.Text()), first, this)
		r.add(networks...)
	}
}

// has reports whether any network so far matches.
func (r *reader) has(match func(plan.Network) bool) bool {
	return slices.ContainsFunc(r.cluster.Networks, match)
}

// locate records where the value at a JSON path of the cluster was written.
func (r *reader) locate(path string, at tree.Node) {
	if r.cluster.Sources == nil {
		r.cluster.Sources = map[string]plan.Source{}
	}
	r.cluster.Sources[path] = source(at)
}

func source(n tree.Node) plan.Source {
	return plan.Source{File: n.File, Line: n.Line, Field: n.Field}
}
