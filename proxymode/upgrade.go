package proxymode

import (
	"fmt"
	"slices"
)

// CheckUpgrade returns what breaks or silently changes if c is kept while the
// cluster moves from env.Version to the release to, fatal problems first. An API
// server or kubelet older than to is taken to move as well. Problems that [Check]
// reports already are left out, unless they turn fatal. If to is zero, the
// result is nil.
func CheckUpgrade(c Config, env Environment, to Version) []Problem {
	if to.IsZero() {
		return nil
	}
	moved := env
	moved.Version = to
	moved.APIServer = upgraded(env.APIServer, to)
	moved.Kubelet = upgraded(env.Kubelet, to)
	before, after := examine(c, env), examine(c, moved)

	after.problems = slices.DeleteFunc(after.problems, before.reported)
	if !env.Version.IsZero() && before.run != "" && after.run != "" {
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

// reported says whether p, found in another release, is among e's problems.
// Messages name the release, so they cannot be compared. Gates share one field,
// and are told apart by their remedy.
func (e *exam) reported(p Problem) bool {
	return slices.ContainsFunc(e.problems, func(old Problem) bool {
		return old.Code == p.Code && old.Field == p.Field && old.Fatal == p.Fatal && (p.Field != fieldGates || old.Fix == p.Fix)
	})
}

// checkDefaultMode reports that an unset mode means another one than before.
func (e *exam) checkDefaultMode(before *exam) {
	if e.cfg.Mode != "" || e.run == before.run {
		return
	}
	fix := fmt.Sprintf("set mode: %s before the upgrade", before.run)
	if stage := Lookup(before.run, e.os, e.env.Version).Stage; stage == Removed || stage == Unavailable {
		fix = fmt.Sprintf("set mode: %s and test it before the upgrade, as %s has no %s mode", e.run, e.env.Version, before.run)
	}
	_, row := inForce(e.env.Version, defaultOn(e.os))
	e.problems = slices.DeleteFunc(e.problems, func(p Problem) bool { return p.Code == CodeModeUnset })
	e.warn(CodeModeUnset, "mode",
		fmt.Sprintf("mode is unset, so kube-proxy will switch from %s to %s, the default from %s", before.run, e.run, row), fix)
}

// checkDefaultNodePorts reports that NodePorts stop answering on most addresses.
func (e *exam) checkDefaultNodePorts(before *exam) {
	if len(e.cfg.NodePortAddresses) > 0 || before.primaryOnly() || !e.primaryOnly() {
		return
	}
	e.warn(CodeDefaultChanged, fieldNodePorts, fmt.Sprintf(
		"%s is unset, so in nftables mode on %s NodePorts will answer on each node's primary address only, where now they answer on all",
		fieldNodePorts, e.env.Version),
		"to keep the others, set "+fieldNodePorts+`: ["0.0.0.0/0", "::/0"]; nftables mode still leaves out loopback`)
}

func (e *exam) primaryOnly() bool {
	return e.run == NFTables && e.env.Version.has(nftablesPrimaryOnly)
}
