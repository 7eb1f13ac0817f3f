// Package proxymode checks whether kube-proxy will work with a given
// configuration, Kubernetes release and operating system, and corrects the
// configuration where there is one safe fix.
//
//	cfg := proxymode.Config{Mode: proxymode.IPVS}
//	env := proxymode.Environment{
//		Version:        proxymode.Version{Major: 1, Minor: 34},
//		VirtualServers: []netip.Addr{netip.MustParseAddr("192.0.2.200")},
//	}
//	for _, p := range proxymode.Check(cfg, env) {
//		fmt.Println(p)
//	}
//	cfg = proxymode.Fix(cfg, env) // adds 192.0.2.200/32 to ipvs.excludeCIDRs
//
// [Lookup] and [Default] cover every release from 1.0 on, on Linux and
// Windows. Changes that are announced but not released are marked as planned.
// [CheckUpgrade] reports what an upgrade breaks or silently changes.
//
// No function modifies its arguments, and all are safe for concurrent use.
package proxymode
