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
	// kube-vip's only gives out addresses for Services, and initializes no node.
	isKubeVIP := func(name string) bool { return strings.HasPrefix(name, "kube-vip") }
	return !slices.ContainsFunc(c.names, isKubeVIP) && slices.ContainsFunc(c.names, func(name string) bool {
		return strings.Contains(name, "cloud-controller") && !strings.HasSuffix(name, "-operator") ||
			c.flags["cloud-provider"].Exists() && (strings.Contains(name, "ccm") || strings.Contains(name, "cloud-provider"))
	})
}

// cloudController passes over --cluster-cidr: most of them use it for routes only.
func (r *reader) cloudController(c container) {
	w := bootstrapWorkload(c)
	w.AwaitsCloud = initializesNodes(c.flags["controllers"]) && !c.tolerates(taintUninitialized)
	w.AssignsPodCIDRs = c.flags.isOn(flagAllocate) &&
		(c.flags["cidr-allocator-type"].Exists() || strings.Contains(c.flags["controllers"].Text(), "ipam"))
	// With that flag it at least makes the routes of the pod network, so cannot be on it.
	if w.AssignsPodCIDRs || c.flags.isOn(flagAllocate) && !w.HostNetwork {
		r.addBootstrap(c, w)
	} else if c.Get("image").Exists() {
		r.cloudControllers = append(r.cloudControllers, w)
	}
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

// finishCloudControllers settles those that the CNI need not wait for. Stock CNIs
// tolerate every taint and start first, and stock cloud controllers rely on that.
// Without kube-proxy, though, Cilium needs the node's address from the controller.
func (r *reader) finishCloudControllers() {
	for _, w := range r.cloudControllers {
		var fixes []string
		if !w.HostNetwork {
			fixes = append(fixes, "set hostNetwork: true")
		}
		if !w.ToleratesNotReady {
			fixes = append(fixes, "tolerate "+taintNotReady+":NoSchedule")
		}
		switch {
		case !w.DirectAPI && (w.AwaitsCloud || r.cluster.ProxyDisabled), len(fixes) == 0 && !w.AwaitsCloud:
			r.cluster.Bootstrap = append(r.cluster.Bootstrap, w)
			continue
		case w.AwaitsCloud: // With a kubeconfig, it may be serving another cluster.
			fixes = append(fixes, "tolerate "+taintUninitialized+":NoSchedule")
		}
		r.report(plan.SeverityWarning, plan.CodeBootstrapDeadlock,
			"cloud controller "+quote(w.Name)+" cannot start first on a new node: if the CNI waits for it, "+
				"as for the node's address, neither ever starts",
			strings.Join(fixes, "; "), w.Source)
	}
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
