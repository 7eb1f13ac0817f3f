package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"example.com/cidrplan/cidr"
)

type options struct {
	clusterCIDR        cidr.DualStack
	ipv4Bits, ipv6Bits int
	poolsFile          string
	syncPeriod         time.Duration

	kubeconfig string
	apiWait    time.Duration
	qps        float64
	burst      int

	leaderElect                               bool
	namespace                                 string
	leaseDuration, renewDeadline, retryPeriod time.Duration

	metricsAddress, probeAddress string
}

// parseFlags uses kube-controller-manager's flag names and defaults where they exist.
// For -h it writes the usage to help and returns flag.ErrHelp.
func parseFlags(args []string, help io.Writer) (options, error) {
	var o options
	fs := flag.NewFlagSet(program, flag.ContinueOnError)
	fs.TextVar(&o.clusterCIDR, "cluster-cidr", cidr.DualStack{}, "pod `CIDRs`, one per IP family, comma-separated")
	fs.IntVar(&o.ipv4Bits, "node-cidr-mask-size-ipv4", 0, "`length` of a node's IPv4 block (default 24)")
	fs.IntVar(&o.ipv6Bits, "node-cidr-mask-size-ipv6", 0, "`length` of a node's IPv6 block (default 64)")
	fs.StringVar(&o.poolsFile, "pools-file", "", "YAML `file` of pools, reloaded when it changes; replaces --cluster-cidr")
	fs.DurationVar(&o.syncPeriod, "sync-period", 5*time.Minute, "how often to list the nodes, to recover from missed events")
	fs.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: the pod's service account)")
	fs.DurationVar(&o.apiWait, "api-wait", 2*time.Minute, "how long to wait for the API server at startup")
	fs.Float64Var(&o.qps, "kube-api-qps", 20, "requests per second to the API server")
	fs.IntVar(&o.burst, "kube-api-burst", 30, "requests in a burst")
	fs.BoolVar(&o.leaderElect, "leader-elect", true, "elect one replica; several are safe without it, but slower")
	fs.StringVar(&o.namespace, "leader-elect-resource-namespace", "kube-system", "`namespace` of the Leases")
	fs.DurationVar(&o.leaseDuration, "leader-elect-lease-duration", 15*time.Second, "how long a standby waits for a leader that stops renewing")
	fs.DurationVar(&o.renewDeadline, "leader-elect-renew-deadline", 10*time.Second, "how long a leader tries to renew the Lease before it exits")
	fs.DurationVar(&o.retryPeriod, "leader-elect-retry-period", 2*time.Second, "how often to renew or try to acquire the Lease")
	fs.StringVar(&o.metricsAddress, "metrics-bind-address", "127.0.0.1:9740", "`address` of /metrics; 0 for none")
	fs.StringVar(&o.probeAddress, "health-probe-bind-address", "127.0.0.1:9741", "`address` of /healthz and /readyz; 0 for none")

	fs.SetOutput(io.Discard)
	if err := fs.Parse(args); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			fs.SetOutput(help)
			fs.Usage()
		}
		return o, err
	}
	if fs.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q; see -h", fs.Arg(0))
	}
	return o, o.validate()
}

func (o options) validate() error {
	_, ipv4 := o.clusterCIDR.Get(cidr.IPv4)
	_, ipv6 := o.clusterCIDR.Get(cidr.IPv6)
	switch {
	case o.clusterCIDR.IsZero() == (o.poolsFile == ""):
		return errors.New("set one of --cluster-cidr and --pools-file")
	case o.ipv4Bits != 0 && !ipv4:
		return errors.New("--node-cidr-mask-size-ipv4 needs an IPv4 --cluster-cidr")
	case o.ipv6Bits != 0 && !ipv6:
		return errors.New("--node-cidr-mask-size-ipv6 needs an IPv6 --cluster-cidr")
	case o.syncPeriod <= 0 || o.apiWait <= 0:
		return errors.New("--sync-period and --api-wait must be above zero")
	case o.leaderElect && o.leaseDuration <= o.renewDeadline:
		return errors.New("--leader-elect-lease-duration must exceed --leader-elect-renew-deadline")
	}
	return nil
}
