package addon

import (
	"fmt"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// docker reads daemon.json. Hosts may differ, so two of them never contradict.
type docker struct {
	*reader.Context
	pools   tree.Node // where default-address-pools would be written
	hasPool bool
}

func newDocker(c *reader.Context) reader.Reader {
	r := &docker{Context: c}
	return reader.Reader{
		Marks: reader.Marks{Keys: strings.Join(dockerAddressKeys, " "), Signs: strings.Join(dockerKeys, " ")},
		Keys:  r.config, Finish: r.finish,
	}
}

// The keys that identify a daemon.json.
var (
	dockerAddressKeys = strings.Fields("bip bip6 fixed-cidr fixed-cidr-v6 default-address-pools")
	dockerKeys        = strings.Fields("exec-opts log-driver log-opts storage-driver data-root registry-mirrors insecure-registries live-restore")
)

var dockerSyntax = field.Syntax{Component: plan.Docker, Role: plan.RoleReserved, Rules: field.NoZeros}

func (r *docker) config(doc tree.Node) bool {
	if !doc.HasAny(dockerAddressKeys...) && !doc.HasAny(dockerKeys...) {
		return false
	}
	r.RequireJSON(doc, "Docker")
	r.CheckTypes(doc, field.Types{Decoder: "Docker", Strings: "bip bip6 fixed-cidr fixed-cidr-v6", Lists: "default-address-pools", Numbers: "default-address-pools[].size", Bools: "ipv6"})
	s, noIPv6 := dockerSyntax, !doc.Get("ipv6").IsTrue() // Only a flag could still turn it on.
	r.Add(r.Ranges(doc.Get("bip"), s.With(field.Gateway).Only(cidr.IPv4))...)
	r.Add(tentative(r.Ranges(doc.Get("bip6"), s.With(field.Gateway).Only(cidr.IPv6)), noIPv6)...)
	r.Add(r.Ranges(doc.Get("fixed-cidr"), s.Only(cidr.IPv4))...)
	r.Add(tentative(r.Ranges(doc.Get("fixed-cidr-v6"), s.Only(cidr.IPv6)), noIPv6)...)
	pools := r.CheckSpelling(doc.Get("default-address-pools"))
	for pool := range pools.Items() {
		r.pool(pool)
	}
	r.pools = pools.WithText("default")
	return true
}

// pool reads an item of default-address-pools, by the rules of moby/moby
// daemon/libnetwork/ipams/defaultipam/allocator.go.
func (r *docker) pool(pool tree.Node) {
	r.hasPool = true
	for _, n := range tentative(r.Ranges(pool.GetFold("base"), dockerSyntax), true) {
		r.Add(n)
		base, _ := n.Range.Prefix()
		if size, ok := r.Number(pool.GetFold("size")); ok && size < base.Bits() || !pool.GetFold("size").Exists() {
			r.Refused(pool.GetFold("base"), "Docker exits unless size is a prefix length that fits in the base", fmt.Sprintf("set size to %d or more", base.Bits()))
		}
	}
}

func (r *docker) finish() {
	if r.pools.Exists() && !r.hasPool {
		r.Add(tentative(dockerSyntax.Defaults(r.pools, component.Of(plan.Docker).DefaultReserved...), true)...)
	}
}

func tentative(networks []plan.Network, mark bool) []plan.Network {
	for i := range networks {
		networks[i].Tentative = mark
	}
	return networks
}
