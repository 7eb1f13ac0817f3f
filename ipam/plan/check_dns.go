package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/cidrplan/cidr"
)

// checkDNS reports name servers of pods that are not the DNS Service.
func (k *checker) checkDNS() {
	if len(k.services) == 0 {
		return
	}
	var servers []netip.Addr
	for _, a := range k.DNS {
		// A node-local cache listens on a link-local address, and a local resolver on loopback.
		if a = a.Unmap().WithZone(""); a.IsValid() && !a.IsLinkLocalUnicast() && !a.IsLoopback() {
			servers = append(servers, a)
		}
	}
	slices.SortFunc(servers, netip.Addr.Compare)
	servers = slices.Compact(servers)

	inServices := newAddressSet(rangesOf(k.liveServices()))
	clusterIPs := sorted(filter(k.Held, func(n Network) bool { return n.Role == RoleService && n.isValid() }))
	taken, dnsServices := newAddressSet(rangesOf(clusterIPs)), filter(clusterIPs, isDNSService)
	for _, a := range servers {
		family := cidr.FamilyOf(a)
		services, dns := append(ofFamily(k.services, family), k.services...)[0], ofFamily(dnsServices, family)
		f := Finding{Code: CodeDNSWrongService, Severity: SeverityWarning, Range: rangeOfAddr(a), Sources: []Source{k.source("dns"), services.Source}}
		switch {
		case !inServices.Contains(a):
			f.Code = CodeDNSOutsideService
			f.Message = fmt.Sprintf("the DNS address %s is outside %s: no Service can have it, so pods resolve no names unless something else answers there", a, describe(services))
		case a == k.services[0].Range.From().Next():
			f.Severity = errorIf(len(servers) == 1)
			f.Message = fmt.Sprintf(`the DNS address %s is the first of %s, which belongs to the Service "kubernetes": no name is resolved there`, a, describe(services))
		case len(dns) > 0 && !taken.Contains(a):
			f.Sources[1] = dns[0].Source
			f.Message = fmt.Sprintf("the DNS address is %s, but Service %q has %s: pods resolve no names unless another Service answers there", a, dns[0].Name, dns[0].Range.From())
		default:
			continue
		}
		f.Fix = "use the address of the DNS Service"
		if len(dns) > 0 && inServices.covers(dns[0].Range) {
			f.Fix += ", " + dns[0].Range.From().String()
		} else if usual, ok := dnsAddress(services.Range); ok {
			f.Fix += ", by convention " + usual.String()
		}
		k.report(f)
	}
}

// isDNSService reports whether a held cluster IP is of the Service that installers make for DNS.
func isDNSService(n Network) bool {
	namespace, name, _ := strings.Cut(n.Name, "/")
	return name == "kube-dns" || namespace == "kube-system" && strings.HasSuffix(name, "coredns")
}

// dnsAddress returns the address that installers give the DNS Service.
func dnsAddress(services cidr.Range) (netip.Addr, bool) {
	p, _ := services.Prefix()
	a, err := cidr.Host(p, 10)
	return a, err == nil
}
