package statement

import (
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// A Set holds all that the readers said.
type Set struct {
	Settings
	// Cluster holds what stands by itself, such as nodes and pools.
	Cluster plan.Cluster
	// Lists holds the lists of which a component has one: its pod and service ranges.
	Lists []Ranges
	CNIs
	// Mistyped holds the fields of kube-proxy's configs that have the wrong type.
	Mistyped map[proxymode.OS][]field.Mistyped
	// Programs and Edited, the time of each ConfigMap's last change, show what has been restarted.
	Programs []Program
	Edited   map[string]string
	// Saved is a whole plan that was read, at SavedAt. Its settings apply where no other file has them.
	Saved   plan.Cluster
	SavedAt tree.Node
	// PoolsEntry is where the first pools file in a ConfigMap is.
	PoolsEntry Entry

	networks map[plan.Network]bool // in Cluster.Networks, without their Source
	objects  map[string]Value      // pools, by kind and name
	nodes    map[string]int        // indexes in Cluster.Nodes
	names    map[plan.Component]clusterName
}

// An Entry is a key in the data of a ConfigMap.
type Entry struct {
	ConfigMap tree.Node
	Key       string
}

// Ranges is a list of ranges as one component has it.
type Ranges struct {
	Value
	Component plan.Component
	Role      plan.Role
}

// A Recorder adds to a Set.
type Recorder struct {
	Writer
	set *Set
}

// New returns an empty Set, and its Recorder.
func New() (*Set, *Recorder) {
	s := &Set{
		Settings: NewSettings(field.NewParser()),
		Mistyped: map[proxymode.OS][]field.Mistyped{},
		networks: map[plan.Network]bool{}, objects: map[string]Value{}, nodes: map[string]int{}, names: map[plan.Component]clusterName{},
	}
	return s, &Recorder{s.Writer, s}
}

// Locate records where the value at a JSON path of the cluster was written.
func (s *Set) Locate(path string, at tree.Node) {
	if s.Cluster.Sources == nil {
		s.Cluster.Sources = map[string]plan.Source{}
	}
	s.Cluster.Sources[path] = field.Source(at)
}
