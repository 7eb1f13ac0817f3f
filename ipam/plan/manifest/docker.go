package manifest

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

func dockerSyntax() syntax {
	return syntax{component: plan.Docker, role: plan.RoleReserved, rules: noZeros}
}

// docker reads daemon.json. Hosts may differ, so two of them never contradict.
func (r *reader) docker(doc tree.Node) bool {
	if !hasAny(doc, "bip", "bip6", "fixed-cidr", "fixed-cidr-v6", "default-address-pools",
		"exec-opts", "log-driver", "log-opts", "storage-driver", "data-root", "registry-mirrors", "insecure-registries", "live-restore") {
		return false
	}
	s := dockerSyntax()
	r.add(r.ranges(doc.Get("bip"), s.with(gateway).only(cidr.IPv4))...)
	r.add(r.ranges(doc.Get("bip6"), s.with(gateway).only(cidr.IPv6))...)
	r.add(r.ranges(doc.Get("fixed-cidr"), s.only(cidr.IPv4))...)
	r.add(r.ranges(doc.Get("fixed-cidr-v6"), s.only(cidr.IPv6))...)
	pools := doc.Get("default-address-pools")
	for pool := range pools.Items() {
		r.add(tentative(r.ranges(pool.GetFold("base"), s))...)
		r.seen.dockerPool = pool
	}
	r.seen.docker = pools.WithText("default")
	return true
}

func (r *reader) finishDocker() {
	if r.seen.docker.Exists() && !r.seen.dockerPool.Exists() {
		r.add(tentative(defaults(r.seen.docker, dockerSyntax(), "172.17.0.0-172.31.255.255", "192.168.0.0/16"))...)
	}
}

func tentative(networks []plan.Network) []plan.Network {
	for i := range networks {
		networks[i].Tentative = true
	}
	return networks
}
