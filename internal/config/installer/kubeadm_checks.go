package installer

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kube"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// This file reports what kubeadm refuses, or gets wrong, in a config whose plan is sound.

func apiVersion(doc tree.Node) string { return path.Base(doc.Get("apiVersion").Text()) }

// checkExtraArgs reports flags about addresses that are in a shape which this
// version of kubeadm's API refuses.
func (r kubeadm) checkExtraArgs(doc, args tree.Node) {
	f, relevant := field.ExtraArgs(args), false
	for _, name := range []string{
		statement.FlagAllocate, statement.FlagClusterCIDR, statement.FlagServiceRange, statement.FlagMask, statement.FlagMaskIPv4, statement.FlagMaskIPv6,
		"advertise-address", "node-ip", "cluster-dns", "max-pods",
	} {
		value := f[name]
		relevant = relevant || value.Exists()
		if value.IsScalar() && !value.IsString() {
			r.Refused(value, "kubeadm takes only strings as the values of flags", "put it in quotes: "+phrase.Quote(value.Text()))
		}
	}
	switch version := apiVersion(doc); {
	case !relevant:
	case version == "v1beta4" && args.IsMap():
		r.Refused(args, "kubeadm's v1beta4 takes a list here, not a mapping", `write each flag as an item: {name: FLAG, value: "VALUE"}`)
	case (version == "v1beta2" || version == "v1beta3") && args.IsList():
		r.Refused(args, "kubeadm's "+version+" takes a mapping here, not a list", `write each flag as FLAG: "VALUE", or move to v1beta4`)
	}
}

// checkKubeadmMask reports where kubeadm's validator reads the flags differently
// than kube-controller-manager does, and so refuses a plan that would work.
func (r kubeadm) checkKubeadmMask(doc tree.Node, pods []plan.Network) {
	f := field.ExtraArgs(doc.Get("controllerManager", "extraArgs"))
	if f[statement.FlagAllocate].Text() == "false" {
		return
	}
	for _, pod := range pods {
		family := pod.Range.Family()
		own := f[component.MaskFlag(family)]
		mask, ok := r.Number(own)
		if !ok {
			mask = component.NodeMask.Of(family)
		}
		prefix, _ := pod.Range.Prefix()
		misfit := fmt.Sprintf("so it checks %s against a node mask of /%d, and refuses it", prefix, mask)
		switch {
		case mask == 0:
			r.Refused(own, "kubeadm takes 0 for a length, not for the default", "remove the flag")
		case mask >= prefix.Bits() && mask-prefix.Bits() <= component.Of(plan.Kubeadm).Validates.MaxMaskGap:
		case f[statement.FlagAllocate].IsFalse():
			r.Refused(f[statement.FlagAllocate], `kubeadm recognizes only the spelling "false", `+misfit, `write "false"`)
		case f[statement.FlagMask].Exists() && !own.Exists() && apiVersion(doc) >= "v1beta3":
			r.Refused(f[statement.FlagMask], "kubeadm's validation ignores this flag, "+misfit, "use "+component.MaskFlag(family)+" instead")
		case !kube.RunsNodeIPAM(f[statement.FlagControllers]):
			r.Refused(f[statement.FlagControllers], "kubeadm's validation ignores this flag, "+misfit, `also set allocate-node-cidrs to "false"`)
		}
	}
}

// checkServiceFlag reports a service range that is set only as kube-apiserver's flag.
// kubeadm still takes the DNS address and the API server's certificate from serviceSubnet.
func (r kubeadm) checkServiceFlag(doc tree.Node) {
	at, subnet := field.ExtraArgs(doc.Get("apiServer", "extraArgs"))[statement.FlagServiceRange], doc.Get("networking", "serviceSubnet")
	flag, errFlag := cidr.ParseDualStackLenient(at.Text())
	own, errOwn := cidr.ParseDualStackLenient(cmp.Or(subnet.Text(), component.Of(plan.Kubeadm).DefaultServices.IPv4))
	if errFlag != nil || errOwn != nil || flag.IsZero() {
		return
	}
	dns, err := cidr.Host(own.Primary(), 10)
	if err == nil && !slices.ContainsFunc(flag.Prefixes(), func(p netip.Prefix) bool { return p.Contains(dns) }) {
		r.Conflict(at, field.Source(subnet), "kubeadm goes by serviceSubnet, and gives the DNS Service "+dns.String()+", which the API server then refuses",
			"set networking.serviceSubnet to "+flag.String()+", and remove the flag")
	}
}
