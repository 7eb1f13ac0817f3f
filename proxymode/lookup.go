package proxymode

import (
	"cmp"
	"slices"
)

// Lookup returns the status of mode m on os in release v. The empty Mode is
// the [Default], the zero OS is Linux, and the zero Version is the latest
// known release. A mode or OS that kube-proxy never had is [Unavailable]. Later
// releases are assumed to match the latest known, except for announced changes.
func Lookup(m Mode, os OS, v Version) Support {
	os, v = cmp.Or(os, Linux), orLatest(v)
	var byDefault release
	if m == "" {
		m, byDefault = valueAt(v, defaultOn(os))
	}
	s, row := valueAt(v, supportOf(m, os))
	gate, gateRow := valueAt(v, stateOf(s.Gate))
	s.Stage = cmp.Or(s.Stage, Unavailable)
	s.NeedsGate = gate == alpha || gate == off
	s.Planned = row.planned || gateRow.planned || byDefault.planned
	return s
}

// Default returns the mode that kube-proxy uses on os in release v when none is
// set, or "" if there was no kube-proxy for os. Zero arguments are read as by
// [Lookup], and Lookup("", os, v).Planned says if the answer is only announced.
func Default(os OS, v Version) Mode {
	m, _ := valueAt(orLatest(v), defaultOn(cmp.Or(os, Linux)))
	return m
}

// A column reads one fact from a row of history, if that row states it.
type column[T any] func(release) (T, bool)

func entry[K comparable, V any](m map[K]V, key K) (V, bool) {
	v, ok := m[key]
	return v, ok
}

func supportOf(m Mode, os OS) column[Support] {
	return func(r release) (Support, bool) {
		switch os {
		case Linux:
			return entry(r.linux, m)
		case Windows:
			return entry(r.windows, m)
		}
		return Support{}, false
	}
}

func defaultOn(os OS) column[Mode] {
	return func(r release) (Mode, bool) { return entry(r.defaults, os) }
}

func stateOf(gate string) column[gateState] {
	return func(r release) (gateState, bool) { return entry(r.gates, gate) }
}

func presenceOf(t trait) column[bool] {
	return func(r release) (bool, bool) { return entry(r.traits, t) }
}

func kernelFor(m Mode) column[Version] {
	return func(r release) (Version, bool) { return entry(r.kernels, m) }
}

func skewLimit(r release) (int, bool) { return r.maxSkew, r.maxSkew != 0 }

// valueAt returns the fact that holds in v and the row that set it, or zeros.
func valueAt[T any](v Version, read column[T]) (T, release) {
	for _, r := range slices.Backward(history) {
		if fact, ok := read(r); ok && r.version().Compare(v) <= 0 {
			return fact, r
		}
	}
	var none T
	return none, release{}
}

// nextChange returns the first row after v that states the fact, if any.
func nextChange[T any](v Version, read column[T]) (fact T, row release, ok bool) {
	for _, r := range history {
		if fact, ok := read(r); ok && r.version().Compare(v) > 0 {
			return fact, r, true
		}
	}
	return fact, release{}, false
}

func orLatest(v Version) Version {
	for _, r := range slices.Backward(history) {
		if v.IsZero() && !r.planned {
			v = r.version()
		}
	}
	return v
}

func (r release) version() Version { return Version{1, r.minor} }

// String names the release for a message, and says if it is only planned.
func (r release) String() string {
	if r.planned {
		return r.version().String() + " (planned)"
	}
	return r.version().String()
}

// has and lacks are both false for an unknown version, so that its checks are skipped.
func (v Version) has(t trait) bool {
	present, _ := valueAt(v, presenceOf(t))
	return present
}

func (v Version) lacks(t trait) bool { return !v.IsZero() && !v.has(t) }

// introduced returns the first release that has t.
func introduced(t trait) release {
	_, row, _ := nextChange(Version{}, presenceOf(t))
	return row
}
