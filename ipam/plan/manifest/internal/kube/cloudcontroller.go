package kube

import (
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/internal/component"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// cloudController reads the workload of a cloud controller manager.
type cloudController struct{ *reader.Context }

func newCloudController(c *reader.Context) reader.Reader {
	r := cloudController{c}
	return reader.Reader{Container: r.container, Values: r.values}
}

func isCloudController(c reader.Container) bool {
	// kube-vip's only gives out addresses for Services, and initializes no node.
	isKubeVIP := func(name string) bool { return strings.HasPrefix(name, "kube-vip") }
	return !slices.ContainsFunc(c.Names, isKubeVIP) && slices.ContainsFunc(c.Names, func(name string) bool {
		return strings.Contains(name, "cloud-controller") && !strings.HasSuffix(name, "-operator") ||
			c.Flags["cloud-provider"].Exists() && (strings.Contains(name, "ccm") || strings.Contains(name, "cloud-provider"))
	})
}

// container skips --cluster-cidr unless node IPAM runs: most use it for routes only.
func (r cloudController) container(c reader.Container) bool {
	if !isCloudController(c) {
		return false
	}
	w, controllers := bootstrapWorkload(c), c.Flags[statement.FlagControllers]
	// The cloud-node controller removes the taint. Azure has another workload run it.
	initializes := runs(controllers, hasStar(controllers), "cloud-node", "cloud-node-controller")
	w.AwaitsCloud = initializes && !tolerates(c, statement.TaintUninitialized)
	w.AssignsPodCIDRs = r.nodeIPAM(c.Flags, c.Is(talosCloud))
	switch {
	case c.IsPatch():
	case w.AssignsPodCIDRs,
		c.Flags.IsOn(statement.FlagAllocate) && runs(controllers, hasStar(controllers), "route", "node-route-controller") && !w.HostNetwork: // It makes the pod network's routes, so it cannot be on it.
		r.AddBootstrap(w)
	case initializes:
		r.AddCloudController(w)
	}
	return true
}

const talosCloud = "talos-cloud-controller-manager"

// values reads the chart of Talos' cloud controller, if it turns node IPAM on.
func (r cloudController) values(values tree.Node, _ reader.Chart) bool {
	controllers := values.Get("enabledControllers")
	if !controllers.IsList() {
		return false
	}
	f, _ := field.CommandLine(values.Get("extraArgs"))
	f.Set("", statement.FlagControllers, controllers.WithText(strings.Join(controllers.Texts(), ",")))
	return r.nodeIPAM(f, true)
}

// nodeIPAM reads the flags of a cloud controller's node IPAM, and reports whether
// that runs. Most have none, and Talos' runs only if --controllers names it.
func (r cloudController) nodeIPAM(f field.Flags, isTalos bool) bool {
	controllers, allocator := f[statement.FlagControllers], f[statement.FlagAllocatorType]
	if !f.IsOn(statement.FlagAllocate) || !runs(controllers, !isTalos && allocator.Exists() && hasStar(controllers), nodeIPAMNames...) {
		return false
	}
	s := field.Syntax{Component: component.CloudController, Role: plan.RolePod, Rules: field.Commas | field.Trimmed | field.OnePerFamily}
	if isTalos {
		s.Component = talosCloud
	}
	r.SetRanges(f[statement.FlagClusterCIDR], statement.Running, s)
	r.Set(statement.CloudIPAM, f[statement.FlagAllocate].WithText(string(s.Component)), statement.Default)
	for _, name := range []string{statement.FlagAllocatorType, statement.FlagMask, statement.FlagMaskIPv4, statement.FlagMaskIPv6} {
		r.Set(statement.CloudFlag(name), f[name], statement.Patch) // A release's values are layered.
	}
	return true
}

func bootstrapWorkload(c reader.Container) plan.Workload {
	name := c.Object.Get("metadata", "name")
	return plan.Workload{
		Name:              name.Text(),
		HostNetwork:       c.Pod.Get("hostNetwork").IsTrue(),
		ToleratesNotReady: tolerates(c, statement.TaintNotReady),
		DirectAPI:         hasDirectAPI(c),
		Source:            field.Source(name),
	}
}

// tolerates reports whether c can start on a node with the taint, as NoSchedule.
func tolerates(c reader.Container, taint string) bool {
	if isUnscheduled(c) {
		return true
	}
	for t := range c.Pod.Get("tolerations").Items() {
		key, effect := t.Get("key").Text(), t.Get("effect").Text()
		if (key == taint || key == "" && t.Get("operator").Text() == "Exists") && (effect == "" || effect == "NoSchedule") {
			return true
		}
	}
	return false
}

// isUnscheduled reports whether c gets to its node without the scheduler: by
// nodeName, or as a static pod, which cannot have a service account.
func isUnscheduled(c reader.Container) bool {
	return !c.Pod.Get("nodeName").IsEmpty() ||
		!c.Object.Get("spec", "template").Exists() && !c.Pod.HasAny("serviceAccountName", "serviceAccount")
}

func hasDirectAPI(c reader.Container) bool {
	given := func(n tree.Node) bool { return !n.IsEmpty() }
	if slices.ContainsFunc([]tree.Node{c.Env["KUBERNETES_SERVICE_HOST"], c.Env["KUBECONFIG"], c.Flags["kubeconfig"], c.Flags["master"]}, given) {
		return true
	}
	for from := range c.Get("envFrom").Items() {
		if from.Get("configMapRef", "name").Text() == "kubernetes-services-endpoint" {
			return true
		}
	}
	return false
}
