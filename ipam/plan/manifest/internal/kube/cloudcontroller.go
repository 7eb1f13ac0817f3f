package kube

import (
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// cloudController reads the workload of a cloud controller manager.
type cloudController struct{ *reader.Context }

func newCloudController(c *reader.Context) reader.Reader {
	r := cloudController{c}
	return reader.Reader{
		Container: r.container,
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

// container skips --cluster-cidr: most of them use it for routes only.
func (r cloudController) container(c reader.Container) bool {
	if !isCloudController(c) {
		return false
	}
	w := bootstrapWorkload(c)
	w.AwaitsCloud = initializesNodes(c.Flags["controllers"]) && !tolerates(c, statement.TaintUninitialized)
	w.AssignsPodCIDRs = c.Flags.IsOn(statement.FlagAllocate) &&
		(c.Flags[statement.FlagAllocatorType].Exists() || strings.Contains(c.Flags["controllers"].Text(), "ipam"))
	switch {
	case c.IsPatch():
	case w.AssignsPodCIDRs,
		c.Flags.IsOn(statement.FlagAllocate) && !w.HostNetwork: // It makes the pod network's routes, so it cannot be on it.
		r.AddBootstrap(w)
	default:
		r.AddCloudController(w)
	}
	return true
}

// initializesNodes reports whether --controllers leaves on the controller that
// removes the taint. Azure has another workload do that.
func initializesNodes(controllers tree.Node) bool {
	names := strings.Split(controllers.Text(), ",")
	has := func(prefix string) bool {
		return slices.Contains(names, prefix+"cloud-node") || slices.Contains(names, prefix+"cloud-node-controller")
	}
	return !controllers.Exists() || has("") || slices.Contains(names, "*") && !has("-")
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
