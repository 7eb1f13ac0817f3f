package proxymode

import (
	"fmt"
	"slices"
)

// CheckUpgrade returns what breaks or silently changes if c is kept while the
// cluster moves from env.Version to the release to, fatal problems first. An API
// server or kubelet older than to is assumed to be upgraded too. Problems that [Check]
// reports already are left out, unless they become fatal. If to is zero, the
// result is nil.
func CheckUpgrade(c Config, env Environment, to Version) []Problem {
	if to.IsZero() {
		return nil
	}
	moved := env
	moved.Version = to
	moved.APIServer = upgraded(env.APIServer, to)
	moved.Kubelet = upgraded(env.Kubelet, to)
	before, after := runAll(c, env), runAll(c, moved)

	after.problems = slices.DeleteFunc(after.problems, before.reported)
	if !env.Version.IsZero() && before.mode != "" && after.mode != "" {
		after.checkDefaultMode(before)
		after.checkDefaultNodePorts(before)
	}
	return fatalFirst(after.problems)
}

func upgraded(v, to Version) Version {
	if !v.IsZero() && v.Compare(to) < 0 {
		return to
	}
	return v
}

// reported reports whether p, found in another release, is among k's problems.
// Messages name the release, so they cannot be compared. Gates share one field,
// and are told apart by their fix.
func (k *checker) reported(p Problem) bool {
	return slices.ContainsFunc(k.problems, func(old Problem) bool {
		return old.Code == p.Code && old.Field == p.Field && old.Fatal == p.Fatal && (p.Field != fieldGates || old.Fix == p.Fix)
	})
}

// checkDefaultMode reports that an unset mode selects a different mode than before.
func (k *checker) checkDefaultMode(before *checker) {
	if k.cfg.Mode != "" || k.mode == before.mode {
		return
	}
	fix := fmt.Sprintf("set mode: %s before the upgrade", before.mode)
	if stage := Lookup(before.mode, k.os, k.env.Version).Stage; stage == Removed || stage == Unavailable {
		fix = fmt.Sprintf("set mode: %s and test it before the upgrade, as %s has no %s mode", k.mode, k.env.Version, before.mode)
	}
	_, row := valueAt(k.env.Version, defaultOn(k.os))
	k.problems = slices.DeleteFunc(k.problems, func(p Problem) bool { return p.Code == CodeModeUnset })
	k.warn(CodeModeUnset, "mode",
		fmt.Sprintf("mode is unset, so kube-proxy will switch from %s to %s, the default from %s", before.mode, k.mode, row), fix)
}

// checkDefaultNodePorts reports that NodePorts stop answering on most addresses.
func (k *checker) checkDefaultNodePorts(before *checker) {
	if len(k.cfg.NodePortAddresses) > 0 || before.primaryOnly() || !k.primaryOnly() {
		return
	}
	k.warn(CodeDefaultChanged, fieldNodePorts, fmt.Sprintf(
		"%s is unset, so in nftables mode on %s NodePorts will answer on each node's primary address only, where now they answer on all",
		fieldNodePorts, k.env.Version),
		"to keep the others, set "+fieldNodePorts+`: ["0.0.0.0/0", "::/0"]; nftables mode still leaves out loopback`)
}

func (k *checker) primaryOnly() bool {
	return k.mode == NFTables && k.env.Version.has(nftablesPrimaryOnly)
}
