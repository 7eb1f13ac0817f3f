package kube

import (
	"math"
	"regexp"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/proxymode"
)

// checkProxyTypes records each value of a KubeProxyConfiguration that kube-proxy cannot decode, and so exits on.
func checkProxyTypes(r *reader.Context, doc tree.Node, os proxymode.OS) {
	for _, m := range r.CheckTypes(doc, proxyTypes) {
		var inList bool
		m.Path, _, inList = strings.Cut(m.Path, "[]") // A patch can only replace a list whole.
		if inList || m.Correction != "null" && !isCorrectable(m) {
			m.Correction = ""
		}
		r.MistypedProxyField(os, m)
	}
}

// isCorrectable reports whether the right type can make a value that kube-proxy takes.
func isCorrectable(m field.Mistyped) bool {
	switch m.Path {
	case "bindAddress", "healthzBindAddress", "metricsBindAddress", "logging.format": // Quotes make none of these of a number.
		return m.At.IsList()
	case "ipvs.excludeCIDRs":
		return phrase.IsAttempt(m.At.Text())
	}
	return m.Path != "logging.vmodule"
}

// proxyTypes has every field of v1alpha1, as kube-proxy 1.34 decodes it.
var proxyTypes = field.Types{
	Decoder: "kube-proxy",
	Mappings: `clientConnection conntrack detectLocal featureGates iptables ipvs nftables winkernel
		logging logging.options logging.options.text logging.options.json logging.vmodule[]`,
	Lists: "nodePortAddresses ipvs.excludeCIDRs logging.vmodule",
	Strings: `mode clusterCIDR detectLocalMode nodePortAddresses[] ipvs.excludeCIDRs[] ipvs.scheduler detectLocal.bridgeInterface
		detectLocal.interfaceNamePrefix winkernel.networkName winkernel.sourceVip winkernel.rootHnsEndpointName bindAddress
		healthzBindAddress metricsBindAddress hostnameOverride portRange showHiddenMetricsForVersion
		clientConnection.kubeconfig clientConnection.contentType clientConnection.acceptContentTypes logging.format logging.vmodule[].filePattern`,
	Bools: `featureGates.* ipvs.strictARP winkernel.enableDSR winkernel.forwardHealthCheckVip iptables.masqueradeAll
		iptables.localhostNodePorts nftables.masqueradeAll conntrack.tcpBeLiberal bindAddressHardFail enableProfiling windowsRunAsService
		logging.options.text.splitStream logging.options.json.splitStream`,
	Numbers: "iptables.masqueradeBit nftables.masqueradeBit conntrack.maxPerCore conntrack.min oomScoreAdj clientConnection.burst",
	Others: []field.Type{
		field.Numbers("clientConnection.qps", "a number", func(value float64) bool { return math.Abs(value) <= math.MaxFloat32 }),
		field.WholeNumbers("logging.verbosity logging.vmodule[].verbosity", "a whole number from 0 up", 0, math.MaxUint32),
		{
			Paths: `configSyncPeriod iptables.syncPeriod iptables.minSyncPeriod nftables.syncPeriod nftables.minSyncPeriod
				ipvs.syncPeriod ipvs.minSyncPeriod ipvs.tcpTimeout ipvs.tcpFinTimeout ipvs.udpTimeout
				conntrack.tcpEstablishedTimeout conntrack.tcpCloseWaitTimeout conntrack.udpTimeout conntrack.udpStreamTimeout`,
			Name: `a duration such as "30s"`, Is: isDuration, Correct: asDuration,
		},
		{Paths: "logging.flushFrequency", Name: `a duration such as "5s"`, Is: func(n tree.Node) bool { return isDuration(n) || nanoseconds.Is(n) }},
		{
			Paths: "logging.options.text.infoBufferSize logging.options.json.infoBufferSize", Name: `a quantity such as "64Ki"`,
			Is: func(n tree.Node) bool { return n.IsScalar() && quantity.MatchString(n.Text()) },
		},
	},
}

var (
	nanoseconds = field.WholeNumbers("", "", math.MinInt64, math.MaxInt64)
	// duration matches what time.ParseDuration takes.
	duration = regexp.MustCompile(`^[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$`)
	// quantity matches the start of a resource.Quantity.
	quantity = regexp.MustCompile(`^\s*[-+]?[\d.]`)
)

func isDuration(n tree.Node) bool { return n.IsString() && duration.MatchString(n.Text()) }

func asDuration(n tree.Node) string {
	if n.IsScalar() && n.Text() == "0" { // Any other number needs a unit.
		return `"0s"`
	}
	return ""
}
