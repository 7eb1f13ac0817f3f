// Package cidrplan is the root of a library for planning the addresses of
// networks and Kubernetes clusters. It has no code of its own.
//
// Which block does this node get?
//
//   - [example.com/cidrplan/ipam] is the allocator: many pools, dual-stack,
//     mixed sizes, and holders outside every pool.
//   - [example.com/cidrplan/ipam/assign] is the allocator for a controller: it
//     follows stored objects as they grow, move, share addresses and are deleted.
//     Its module kube does that for any Kubernetes kind.
//
// How is this space divided?
//
//   - [example.com/cidrplan/ipam/hierarchy] keeps a plan of nested networks, which
//     grows without being renumbered.
//
// What collides with what?
//
//   - [example.com/cidrplan/cidr] parses and divides prefixes, ranges and
//     dual-stack pairs. The other packages use its types.
//   - [example.com/cidrplan/overlap] finds overlaps among any number of ranges.
//   - [example.com/cidrplan/ipam/plan] checks, designs and migrates a whole
//     cluster's address plan.
//   - [example.com/cidrplan/ipam/plan/manifest] reads such a plan from the files
//     of kubeadm, k3s, Talos, MetalLB, Calico, Cilium and others.
//
// Will kube-proxy work like this?
//
//   - [example.com/cidrplan/proxymode] knows its modes by version and OS, and
//     checks and fixes its configuration.
//
// The packages are pure. They use no network, files, environment, logging or
// goroutines, and no clock or store unless the caller passes one in. Equal input gives equal
// output in the same order. Only functions named Must… panic. Errors work with
// [errors.Is] and [errors.As], and name the value, the cause and the remedy.
//
// The examples folder has three programs built on them: the cidrplan command, a
// node IPAM controller, and a store of WireGuard peers in SQLite.
package cidrplan
