package manifest

import (
	"slices"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

const (
	taintNotReady      = "node.kubernetes.io/not-ready"
	taintUninitialized = "node.cloudprovider.kubernetes.io/uninitialized"
)

func isCloudController(c container) bool {
	return slices.ContainsFunc(c.names, func(name string) bool {
		return strings.Contains(name, "cloud-controller") && !strings.HasSuffix(name, "-operator") ||
			c.flags["cloud-provider"].Exists() && (strings.Contains(name, "ccm") || strings.Contains(name, "cloud-provider"))
	})
}

// cloudController passes over --cluster-cidr: most of them use it for routes only.
func (r *reader) cloudController(c container) {
	w := bootstrapWorkload(c)
	w.AwaitsCloud = !c.tolerates(taintUninitialized)
	w.AssignsPodCIDRs = c.flags.isOn(flagAllocate) &&
		(c.flags["cidr-allocator-type"].Exists() || strings.Contains(c.flags["controllers"].Text(), "ipam"))
	r.addBootstrap(c, w)
}

// addBootstrap leaves out a container with no image. That is a patch, and says
// nothing by what it lacks.
func (r *reader) addBootstrap(c container, w plan.Workload) {
	if c.Get("image").Exists() {
		r.cluster.Bootstrap = append(r.cluster.Bootstrap, w)
	}
}

func bootstrapWorkload(c container) plan.Workload {
	name := c.object.Get("metadata", "name")
	return plan.Workload{
		Name:              name.Text(),
		HostNetwork:       c.pod.Get("hostNetwork").IsTrue(),
		ToleratesNotReady: c.tolerates(taintNotReady),
		DirectAPI:         c.hasDirectAPI(),
		Source:            source(name),
	}
}

// tolerates reports whether c can start on a node with the taint, as NoSchedule.
func (c container) tolerates(taint string) bool {
	if c.isUnscheduled() {
		return true
	}
	for t := range c.pod.Get("tolerations").Items() {
		key, effect := t.Get("key").Text(), t.Get("effect").Text()
		if (key == taint || key == "" && t.Get("operator").Text() == "Exists") && (effect == "" || effect == "NoSchedule") {
			return true
		}
	}
	return false
}

// isUnscheduled reports whether c gets to its node without the scheduler: by
// nodeName, or as a static pod, which cannot have a service account.
func (c container) isUnscheduled() bool {
	return !isEmpty(c.pod.Get("nodeName")) ||
		!c.object.Get("spec", "template").Exists() && !hasAny(c.pod, "serviceAccountName", "serviceAccount")
}

func (c container) hasDirectAPI() bool {
	given := func(n tree.Node) bool { return !isEmpty(n) }
	if slices.ContainsFunc([]tree.Node{c.env["KUBERNETES_SERVICE_HOST"], c.env["KUBECONFIG"], c.flags["kubeconfig"], c.flags["master"]}, given) {
		return true
	}
	for from := range c.Get("envFrom").Items() {
		if from.Get("configMapRef", "name").Text() == "kubernetes-services-endpoint" {
			return true
		}
	}
	return false
}
