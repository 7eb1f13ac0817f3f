package statement

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// Add adds the networks that have not been stated alike in another place.
func (s *Set) Add(networks ...plan.Network) {
	for _, n := range networks {
		if s.remember(n) {
			s.Cluster.Networks = append(s.Cluster.Networks, n)
		}
	}
}

func (s *Set) remember(n plan.Network) (isNew bool) {
	n.Source = plan.Source{}
	isNew, s.networks[n] = !s.networks[n], true
	return isNew
}

// Add records networks that stand by themselves, so that no other file contradicts them.
func (r *Recorder) Add(networks ...plan.Network) { r.set.Add(networks...) }

// AddObject records the networks of a named object. One that comes twice, as from
// a manifest and from a dump, has to say the same both times.
func (r *Recorder) AddObject(kind string, name tree.Node, networks []plan.Network) {
	for i := range networks {
		networks[i].Name = name.Text()
	}
	key, this := kind+"/"+name.Text(), Value{At: name, Text: field.RangesText(networks)}
	switch first, repeated := r.set.objects[key]; {
	case !repeated || name.Text() == "" || field.IsPlaceholder(name.Text()):
		r.set.objects[key] = this
		r.set.Cluster.Networks = append(r.set.Cluster.Networks, networks...)
		for _, n := range networks {
			r.set.remember(n)
		}
	case first.Text != this.Text:
		r.Contradiction(plan.SeverityError, Setting(kind+" "+phrase.Quote(name.Text())), first, this)
		r.Add(networks...)
	}
}

// AddAddresses records a network like the given one for each address at n.
func (r *Recorder) AddAddresses(n tree.Node, like plan.Network) {
	if like.Role == plan.RoleNode {
		r.MarkMinor(n)
	}
	for _, a := range r.Addresses(n) {
		like.Range, like.Source = cidr.RangeFrom(a.Addr, a.Addr), field.Source(a.At)
		r.Add(like)
	}
}

// NodeIP records the node addresses at n.
func (r *Recorder) NodeIP(n tree.Node, installer plan.Component) {
	r.AddAddresses(n, plan.Network{Role: plan.RoleNode, Component: installer})
}

// NewRanges returns the networks, which were read at n with that syntax, as one value.
func NewRanges(n tree.Node, rank Rank, s field.Syntax, networks []plan.Network) Ranges {
	return Ranges{Value{n, rank, field.RangesText(networks), networks}, s.Component, s.Role}
}

// PutRanges records a component's pod or service ranges.
func (r *Recorder) PutRanges(list Ranges) { r.set.Lists = append(r.set.Lists, list) }

// SetRanges records the pod or service ranges at n, unless it is empty, and returns them.
func (r *Recorder) SetRanges(n tree.Node, rank Rank, s field.Syntax) []plan.Network {
	if r.CheckSpelling(n).IsEmpty() {
		return nil
	}
	networks := r.Ranges(n, s)
	r.PutRanges(NewRanges(n, rank, s, networks))
	return networks
}

// DefaultRanges records that the component's defaults for the families apply
// unless there is a value at n.
func (r *Recorder) DefaultRanges(n tree.Node, s field.Syntax, families ...cidr.Family) {
	networks := s.ComponentDefaults(n, families...)
	r.PutRanges(NewRanges(n.WithText(field.RangesText(networks)), Default, s, networks))
}
