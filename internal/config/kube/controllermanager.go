package kube

import (
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

func newControllerManager(r *reader.Context) reader.Reader {
	return reader.Reader{
		Marks: reader.Marks{Pods: "cluster-cidr", Signs: "node-cidr-mask-size node-cidr-mask-size-ipv4 node-cidr-mask-size-ipv6", Tools: "kube-controller-manager"},
		Container: reader.OnContainer(func(c reader.Container) {
			ControllerManagerFlags(r, c.Flags, statement.Running)
			if len(c.Flags) > 0 && !c.IsPatch() {
				r.SetTo(statement.ManagerKnown, true, c.Node, statement.Config)
				r.SetTo(statement.ManagerFlag(statement.FlagAllocate), false, c.Get("command").Or(c.Get("args")), statement.Default)
			}
		}, "kube-controller-manager"),
	}
}

// ControllerManagerFlags reads kube-controller-manager's flags.
func ControllerManagerFlags(r *reader.Context, f field.Flags, rank statement.Rank) {
	// It takes a mapped range for IPv4, but with its IPv6 length, so no mask fits.
	pods := field.Syntax{Component: plan.KubeControllerManager, Role: plan.RolePod, Rules: field.Commas | field.Trimmed | field.OnePerFamily | field.NoMapped}
	services := field.Syntax{Component: plan.KubeControllerManager, Role: plan.RoleService, Rules: field.Commas | field.Trimmed | field.OnePerFamily | field.Optional}
	if f[statement.FlagAllocate].IsFalse() || rank == statement.Running && !f[statement.FlagAllocate].Exists() {
		pods.Rules, services.Rules = field.Optional, field.Optional // Only the allocator parses them.
	}
	r.CheckFlags(f, statement.FlagClusterCIDR, statement.FlagServiceRange, statement.FlagAllocate, statement.FlagMask, statement.FlagMaskIPv4, statement.FlagMaskIPv6)
	r.SetRanges(f[statement.FlagClusterCIDR], rank, pods)
	r.SetRanges(f[statement.FlagServiceRange], rank, services)
	r.SetBool(statement.ManagerFlag(statement.FlagAllocate), f[statement.FlagAllocate], rank)
	for _, name := range []string{statement.FlagMask, statement.FlagMaskIPv4, statement.FlagMaskIPv6} {
		if f[name].Text() != "0" { // Zero means the default.
			r.Set(statement.ManagerFlag(name), f[name], rank)
		}
	}
	r.Set(statement.ManagerFlag(statement.FlagAllocatorType), f[statement.FlagAllocatorType], rank)
	if controllers := f[statement.FlagControllers]; controllers.Exists() {
		// An installer may put a "*" of its own before what it is given.
		on := runs(controllers, rank != statement.Running || hasStar(controllers), nodeIPAMNames...)
		r.SetTo(statement.NodeIPAMRuns, on, controllers, rank)
	}
}

// RunsNodeIPAM reports whether the whole value of --controllers leaves node IPAM on.
func RunsNodeIPAM(controllers tree.Node) bool {
	return runs(controllers, hasStar(controllers), nodeIPAMNames...)
}

// nodeIPAMNames are the names of the node IPAM controller in --controllers.
var nodeIPAMNames = []string{"node-ipam-controller", "nodeipam", "node-ipam"}

// runs reports whether --controllers turns on the controller with these names.
// Its first mention decides, and else the fallback.
func runs(controllers tree.Node, fallback bool, names ...string) bool {
	for item := range strings.SplitSeq(controllers.Text(), ",") {
		if name, off := strings.CutPrefix(item, "-"); slices.Contains(names, name) {
			return !off
		}
	}
	return fallback
}

// hasStar reports whether --controllers turns on those that it does not mention.
func hasStar(controllers tree.Node) bool {
	return runs(controllers, !controllers.Exists() || field.IsPlaceholder(controllers.Text()), "*")
}
