package resolve

import (
	"strings"

	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// cloudControllers resolves those that the CNI need not wait for. Stock CNIs
// tolerate every taint and start first, and stock cloud controllers rely on that.
// The CNI waits only for a node's address, if the kubelet is not given one.
func (r resolver) cloudControllers(proxyDisabled bool) {
	for _, w := range r.CloudControllers {
		var fixes []string
		if !w.HostNetwork {
			fixes = append(fixes, "set hostNetwork: true")
		}
		if !w.ToleratesNotReady {
			fixes = append(fixes, "tolerate "+statement.TaintNotReady+":NoSchedule")
		}
		if proxyDisabled && !w.DirectAPI {
			fixes = append(fixes, "set KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT, since no kube-proxy serves the API's Service")
		}
		switch {
		case !w.DirectAPI && w.AwaitsCloud, len(fixes) == 0 && !w.AwaitsCloud:
			r.Cluster.Bootstrap = append(r.Cluster.Bootstrap, w)
			continue
		case w.AwaitsCloud: // With a kubeconfig, it may be serving another cluster.
			fixes = append(fixes, "tolerate "+statement.TaintUninitialized+":NoSchedule")
		}
		r.Report(plan.SeverityWarning, plan.CodeBootstrapDeadlock,
			"cloud controller "+phrase.Quote(w.Name)+" cannot start first on a new node: if the CNI waits for it, "+
				"as for the node's address, neither ever starts",
			strings.Join(fixes, "; "), w.Source)
	}
}
