// Package proxymode says whether kube-proxy will work with a given
// configuration, Kubernetes release and operating system, and mends the
// configuration where one remedy is safe.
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
// [Lookup] and [Default] answer for every release from 1.0 on, on Linux and
// Windows. Changes that are announced but not released are marked as planned.
// [CheckUpgrade] tells what a move to another release breaks or silently changes.
//
// Everything here is a pure function of its arguments.
package proxymode
