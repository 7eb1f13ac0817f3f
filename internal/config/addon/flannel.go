package addon

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// flannel reads Flannel's net-conf.json and chart.
type flannel struct {
	*reader.Context
	at          tree.Node // its config, or else its values
	runs        tree.Node // its first network
	hasIPv6     bool      // a network of that family was read
	mayHaveIPv6 bool      // some file turns it on, or may
}

func newFlannel(c *reader.Context) reader.Reader {
	r := &flannel{Context: c}
	return reader.Reader{
		Marks: reader.Marks{Pods: "podCidr podCidrv6", Keys: "net-conf.json", Signs: "Network network+backend+type IPv6Network EnableIPv6 SubnetLen"},
		Keys:  r.config, InConfigMap: true, ConfigMap: r.checkJSON, Finish: r.finish,
		Entry:  func(_, key, _ string) (string, bool) { return "", key == "net-conf.json" },
		Values: r.values, Charts: []string{"flannel"}, Subcharts: []string{"flannel"},
	}
}

func (r *flannel) finish() {
	if !r.runs.Exists() {
		return
	}
	plugin := plan.Plugin{Name: plan.Flannel, IPAM: plan.IPAMPodCIDRs}
	if r.hasIPv6 || !r.mayHaveIPv6 {
		plugin.IPv6 = r.CNISwitch(cidr.IPv6, r.hasIPv6, r.at)
	}
	r.RunsCNI(r.runs, statement.Config, plugin)
}

// checkJSON reports a net-conf.json that reads as YAML, but not as the JSON that Flannel takes.
func (r *flannel) checkJSON(_ string, data tree.Node) bool {
	entry := data.Get("net-conf.json")
	if text := entry.Text(); text != "" && !field.IsPlaceholder(text) && !json.Valid([]byte(text)) && entry.Walk(func(tree.Node) {}) == nil {
		r.Report(plan.SeverityError, plan.CodeRefusedValue, field.Label(entry)+" is not valid JSON, so Flannel exits",
			field.JSONRemedy, field.Source(entry))
	}
	return false // Its content is read as any other entry's is.
}

// config reads net-conf.json, whose keys may be in any case.
func (r *flannel) config(doc tree.Node) bool {
	ipv4, ipv6, backend := doc.GetFold("Network"), doc.GetFold("IPv6Network"), doc.GetFold("Backend")
	// Many files have a "network". Alone, it has to be in Flannel's case and look like a CIDR.
	if written, _ := ipv4.Misspelled(); written.IsScalar() && backend.GetFold("Type").Exists() {
		r.CheckSpelling(ipv4)
		return true
	}
	if !ipv6.IsScalar() && (!ipv4.IsScalar() && ipv4.Text() == "" || !backend.IsMap() && !strings.Contains(doc.Get("Network").Text(), "/")) {
		return false
	}
	enableIPv4, enableIPv6 := doc.GetFold("EnableIPv4"), doc.GetFold("EnableIPv6")
	for _, on := range []tree.Node{enableIPv4, enableIPv6} {
		if on.IsString() && (on.IsTrue() || on.IsFalse()) {
			r.Refused(on, "Flannel takes no string here, and exits", "write "+strconv.FormatBool(on.IsTrue())+", without quotes")
		}
	}
	r.RequireJSON(doc, "Flannel")
	r.CheckTypes(doc, field.Types{Decoder: "Flannel", Strings: "Network IPv6Network"})
	r.at, r.mayHaveIPv6 = doc, r.mayHaveIPv6 || enableIPv6.Exists() && !enableIPv6.IsFalse()
	switch {
	case enableIPv4.IsFalse():
		ipv4 = tree.Node{}
	case ipv4.IsEmpty():
		r.Refused(ipv6, "Flannel also needs a Network, since IPv4 is on by default, and exits without one", `add "EnableIPv4": false, or a Network`)
	}
	switch {
	case !enableIPv6.IsTrue():
		if !ipv6.IsEmpty() {
			r.Usable(enableIPv6) // A placeholder there hides a network.
		}
		if enableIPv6.IsFalse() && !enableIPv6.IsString() && !ipv6.IsEmpty() { // It sets up masquerading for a network that has no lease.
			r.Report(plan.SeverityWarning, plan.CodeRefusedValue, field.Label(ipv6)+" is set while EnableIPv6 is false, on which flanneld 0.28 panics",
				"remove IPv6Network", field.Source(ipv6))
		}
		ipv6 = tree.Node{}
	case ipv6.IsEmpty():
		r.Refused(enableIPv6, "Flannel exits without an IPv6Network", "add an IPv6Network that covers the IPv6 pod range")
	}
	r.setNetworks(ipv4, ipv6, nil)
	if kind := backend.GetFold("Type"); kind.Exists() {
		r.SetTo(statement.WindowsOverlay, strings.EqualFold(kind.Text(), "vxlan"), kind, statement.Default)
	}
	return true
}

// values reads the values of its chart.
func (r *flannel) values(values tree.Node, from reader.Chart) bool {
	if from.Name == "rke2-canal" || from.Name == "rke2-flannel" { // RKE2 passes cluster-cidr, which overrides theirs.
		return false
	}
	hasRange, named, shaped := values.HasAny("podCidr", "podCidrv6"), from.Name == "flannel", values.Get("flannel").IsMap()
	if (!hasRange || !named && !shaped) && (!named || !shaped) { // Any one of the three is common in other files.
		return false
	}
	r.at, r.mayHaveIPv6 = r.at.Or(values), r.mayHaveIPv6 || from.Partial || !values.Get("podCidrv6").IsEmpty()
	ipv4 := values.Get("podCidr")
	var defaults []plan.Network
	if !ipv4.Exists() && !from.Partial {
		defaults = flannelSyntax.ComponentDefaults(ipv4, cidr.IPv4)
	}
	r.setNetworks(ipv4.WithText(ipv4.Text()), values.Get("podCidrv6"), defaults)
	return true
}

var flannelSyntax = field.Syntax{Component: plan.Flannel, Role: plan.RolePod, Rules: field.OnePerFamily | field.NoZeros}

func (r *flannel) setNetworks(ipv4, ipv6 tree.Node, defaults []plan.Network) {
	at, rank := ipv4.Or(ipv6), statement.Config
	if len(defaults) > 0 {
		rank = statement.Default
	}
	if networks := slices.Concat(defaults, r.Ranges(ipv4, flannelSyntax.Only(cidr.IPv4)), r.Ranges(ipv6, flannelSyntax.Only(cidr.IPv6))); len(networks) > 0 {
		r.PutRanges(statement.NewRanges(at, rank, flannelSyntax, networks))
		r.hasIPv6 = r.hasIPv6 || field.HasFamily(networks, cidr.IPv6)
	}
	r.runs = r.runs.Or(at).Or(r.at)
}
