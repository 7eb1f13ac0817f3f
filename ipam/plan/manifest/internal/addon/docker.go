package addon

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/internal/component"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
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
		Keys: r.config, Finish: r.finish,
	}
}

var dockerSyntax = field.Syntax{Component: plan.Docker, Role: plan.RoleReserved, Rules: field.NoZeros}

func (r *docker) config(doc tree.Node) bool {
	if !doc.HasAny("bip", "bip6", "fixed-cidr", "fixed-cidr-v6", "default-address-pools",
		"exec-opts", "log-driver", "log-opts", "storage-driver", "data-root", "registry-mirrors", "insecure-registries", "live-restore") {
		return false
	}
	s := dockerSyntax
	r.Add(r.Ranges(doc.Get("bip"), s.With(field.Gateway).Only(cidr.IPv4))...)
	r.Add(r.Ranges(doc.Get("bip6"), s.With(field.Gateway).Only(cidr.IPv6))...)
	r.Add(r.Ranges(doc.Get("fixed-cidr"), s.Only(cidr.IPv4))...)
	r.Add(r.Ranges(doc.Get("fixed-cidr-v6"), s.Only(cidr.IPv6))...)
	pools := doc.Get("default-address-pools")
	for pool := range pools.Items() {
		r.Add(tentative(r.Ranges(pool.GetFold("base"), s))...)
		r.hasPool = true
	}
	r.pools = pools.WithText("default")
	return true
}

func (r *docker) finish() {
	if r.pools.Exists() && !r.hasPool {
		r.Add(tentative(dockerSyntax.Defaults(r.pools, component.Of(plan.Docker).DefaultReserved...))...)
	}
}

func tentative(networks []plan.Network) []plan.Network {
	for i := range networks {
		networks[i].Tentative = true
	}
	return networks
}
