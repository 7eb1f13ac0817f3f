package kube

import (
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/ipam/plan"
)

func newAPIServer(r *reader.Context) reader.Reader {
	return reader.Reader{
		Marks: reader.Marks{Services: "service-cluster-ip-range", Tools: "kube-apiserver"},
		Container: reader.OnContainer(func(c reader.Container) {
			r.SetVersion(statement.ClusterVersion, field.ImageTag(c.Get("image")), statement.Running)
			APIServerFlags(r, c.Flags, statement.Running)
			if len(c.Flags) > 0 && !c.IsPatch() {
				r.DefaultRanges(c.Get("command").Or(c.Get("args")), apiServerSyntax, cidr.IPv4)
			}
		}, "kube-apiserver"),
	}
}

var apiServerSyntax = field.Syntax{Component: plan.KubeAPIServer, Role: plan.RoleService, Rules: field.Commas | field.OnePerFamily}

// APIServerFlags reads kube-apiserver's flags.
func APIServerFlags(r *reader.Context, f field.Flags, rank statement.Rank) {
	r.CheckFlags(f, statement.FlagServiceRange, "advertise-address")
	r.SetRanges(f[statement.FlagServiceRange], rank, apiServerSyntax)
	r.AddAddresses(f["advertise-address"], plan.Network{
		Role: plan.RoleNode, Component: plan.KubeAPIServer,
		// Only the endpoint reconciler needs the address to be of the Service's family.
		Advertised: f["endpoint-reconciler-type"].Text() != "none",
	})
	r.APIPort(f["secure-port"])
	APIServerGates(r, f["feature-gates"], rank)
	emulated := f["emulated-version"]
	for version := range strings.SplitSeq(emulated.Text(), ",") { // Each is "1.33" or "component=1.33".
		r.SetVersion(statement.EmulatedVersion, emulated.WithText(strings.TrimPrefix(version, "kube=")), rank)
	}
}
