package kube

import (
	"slices"
	"strings"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// cloudController reads the workload of a cloud controller manager.
type cloudController struct{ *reader.Context }

func newCloudController(c *reader.Context) reader.Reader {
	r := cloudController{c}
	return reader.Reader{
		Marks:     reader.Marks{Signs: "cloud-provider+containers", Tools: "cloud-controller"},
		Container: r.container, Values: r.values,
	}
}

func isCloudController(c reader.Container) bool {
	// kube-vip's only gives out addresses for Services, and initializes no node.
	isKubeVIP := func(name string) bool { return strings.HasPrefix(name, "kube-vip") }
	return !slices.ContainsFunc(c.Names, isKubeVIP) && slices.ContainsFunc(c.Names, func(name string) bool {
		return strings.Contains(name, "cloud-controller") && !strings.HasSuffix(name, "-operator") ||
			c.Flags["cloud-provider"].Exists() && (strings.Contains(name, "ccm") || strings.Contains(name, "cloud-provider"))
	})
}

// container takes --cluster-cidr for the pod range only if node IPAM runs: most use it for routes.
func (r cloudController) container(c reader.Container) bool {
	if !isCloudController(c) {
		return false
	}
	w, controllers := bootstrapWorkload(c), c.Flags[statement.FlagControllers]
	// The cloud-node controller removes the taint. Azure has another workload run it.
	initializes := runs(controllers, hasStar(controllers), "cloud-node", "cloud-node-controller")
	w.AwaitsCloud = initializes && !tolerates(c, statement.TaintUninitialized)
	w.AssignsPodCIDRs = r.nodeIPAM(c.Flags, providerOf(c))
	routes := makesRoutes(c.Flags) && !c.Env[hcloudRoutes].IsFalse()
	if routes && !w.AssignsPodCIDRs {
		r.CloudRoutes(c.Flags[statement.FlagClusterCIDR])
	}
	switch {
	case c.IsPatch():
	case w.AssignsPodCIDRs, routes && !w.HostNetwork: // It makes the pod network's routes, so it cannot be on it.
		r.AddBootstrap(w)
	case initializes:
		w.Optional = true
		r.AddBootstrap(w)
	}
	return true
}

// hcloudRoutes is the variable with which Hetzner's controller turns its routes off.
const hcloudRoutes = "HCLOUD_NETWORK_ROUTES_ENABLED"

func makesRoutes(f field.Flags) bool {
	controllers := f[statement.FlagControllers]
	return f.IsOn(statement.FlagAllocate) && !f["configure-cloud-routes"].IsFalse() &&
		runs(controllers, hasStar(controllers), "route", "node-route-controller")
}

// The cloud controllers that have a row of their own in the component table.
const (
	talosCloud plan.Component = "talos-cloud-controller-manager"
	azureCloud plan.Component = "azure-cloud-controller-manager"
)

func providerOf(c reader.Container) plan.Component {
	switch {
	case c.Is(string(talosCloud)):
		return talosCloud
	case c.Flags["cloud-provider"].Text() == "azure":
		return azureCloud
	}
	return component.CloudController
}

// values reads the chart of Hetzner's cloud controller if it makes routes, and that of Talos' if it turns node IPAM on.
func (r cloudController) values(values tree.Node, from reader.Chart) bool {
	if networking := values.Get("networking"); from.Name == "hcloud-cloud-controller-manager" && networking.Get("enabled").IsTrue() {
		routes := networking.Get("clusterCIDR")
		if !routes.Exists() && !from.Partial {
			routes = routes.WithText("10.244.0.0/16") // chart/values.yaml in hetznercloud/hcloud-cloud-controller-manager
		}
		if !values.Get("env", hcloudRoutes, "value").IsFalse() {
			r.CloudRoutes(routes)
		}
		return true
	}
	controllers := values.Get("enabledControllers")
	if !controllers.IsList() {
		return false
	}
	f, _ := field.CommandLine(values.Get("extraArgs"))
	f.Set("", statement.FlagControllers, controllers.WithText(strings.Join(controllers.Texts(), ",")))
	return r.nodeIPAM(f, talosCloud)
}

// nodeIPAM reads the flags of a cloud controller's node IPAM, and reports whether
// that runs. Most have none, so it takes a flag or the table to show one.
func (r cloudController) nodeIPAM(f field.Flags, provider plan.Component) bool {
	row, controllers := component.Of(provider), f[statement.FlagControllers]
	byDefault := row.RunsNodeIPAM || provider == component.CloudController && f[statement.FlagAllocatorType].Exists()
	if !f.IsOn(statement.FlagAllocate) || !runs(controllers, byDefault && hasStar(controllers), nodeIPAMNames...) {
		return false
	}
	s := field.Syntax{Component: provider, Role: plan.RolePod, Rules: field.Commas | field.Trimmed | field.OnePerFamily}
	r.SetRanges(f[statement.FlagClusterCIDR], statement.Running, s)
	r.Set(statement.CloudIPAM, f[statement.FlagAllocate].WithText(string(provider)), statement.Default)
	for _, name := range []string{statement.FlagAllocatorType, statement.FlagMask, statement.FlagMaskIPv4, statement.FlagMaskIPv6} {
		if f[name].Text() != "0" && (name != statement.FlagMask || !row.FamilyMasksOnly) {
			r.Set(statement.CloudFlag(name), f[name], statement.Patch) // A release's values are layered.
		}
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
