package installer

import (
	"cmp"
	"slices"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kube"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// cniName returns RKE2's spelling of a CNI, or "" if it has no such CNI.
func cniName(text string) string {
	for _, name := range []string{noCNI, "canal", "calico", "cilium", "flannel", "multus"} {
		if field.SameWord(text, name) {
			return name
		}
	}
	return ""
}

// cniSetting reads which CNI a config asks for, if it says.
func (r *k3s) cniSetting(config field.Flags) {
	if backend := config["flannel-backend"]; backend.Text() == noCNI || field.IsPlaceholder(backend.Text()) {
		r.cni = backend
	}
	var names []string
	for item := range config["cni"].Items() {
		for _, written := range field.SplitList(item.Text()) {
			name := cniName(written)
			switch {
			case name == written, field.IsPlaceholder(item.Text()):
			case name == "":
				r.Report(plan.SeverityError, plan.CodeRefusedValue, field.Label(item)+" names a CNI that rke2 does not have, so it exits",
					"write canal, calico, cilium or flannel, or none to deploy your own", field.Source(item))
			default:
				r.Misspelling(plan.SeverityError, item.WithText(written), name)
			}
			names, r.cni = append(names, name), item.WithText(cmp.Or(name, item.Text()))
		}
	}
	if len(names) > 0 && !slices.Contains(names, "") && (len(names) > 2 || (names[0] == "multus") != (len(names) == 2)) {
		r.Refused(config["cni"], "rke2 takes one CNI, or multus and then one", "write one name, or a list such as [multus, canal]")
	}
}

// runCNI states what follows from the CNI setting of all the configs.
func (r *k3s) runCNI() {
	distro := cmp.Or(r.distro, plan.K3s)
	if at := r.cni.Or(r.server); at.Exists() {
		bundleCNI(r.Context, at, distro, r.cni.Text())
	}
	if distro == plan.RKE2 && r.cni.Text() != noCNI {
		kube.ProxyInstaller(r.Context, proxymode.Windows, r.cni.Or(r.server).Or(r.last), distro)
	}
}
