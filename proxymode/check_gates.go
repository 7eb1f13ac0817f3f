package proxymode

import (
	"fmt"
	"maps"
	"slices"
)

const fieldGates = "featureGates"

// KnowsGate reports whether [Check] judges a feature gate, as it does those that concern
// modes. It passes any other, though kube-proxy exits on one that its release lacks.
func KnowsGate(name string) bool {
	_, _, known := nextChange(Version{}, stateOf(name))
	return known || name == "AllAlpha" || name == "AllBeta"
}

// checkGates reports the known gates that this release rejects as they are set.
func (k *checker) checkGates() {
	v := k.env.Version
	if v.IsZero() {
		return
	}
	for _, gate := range slices.Sorted(maps.Keys(k.cfg.FeatureGates)) {
		_, first, known := nextChange(Version{}, stateOf(gate))
		if !known {
			continue
		}
		var cause string
		value := k.cfg.FeatureGates[gate]
		switch state, row := valueAt(v, stateOf(gate)); {
		case state == absent:
			cause = fmt.Sprintf("was added in %s", first)
		case state == retired:
			cause = fmt.Sprintf("is removed from %s on", row)
		case state == lockedOn && !value, state == lockedOff && value:
			cause = fmt.Sprintf("cannot be %t from %s on", value, row)
		default:
			continue
		}
		k.invalid(fieldGates, fmt.Sprintf("feature gate %s %s and this is %s", gate, cause, v),
			fmt.Sprintf("remove %s from featureGates", gate))
		delete(k.fixed.FeatureGates, gate)
	}
}

// enabled reports whether the feature behind gate is on. In an unknown release
// it is assumed to be.
func (k *checker) enabled(gate string) bool {
	if k.env.Version.IsZero() {
		return true
	}
	if key, ok := k.overrideOf(gate); ok {
		return k.cfg.FeatureGates[key]
	}
	state, _ := valueAt(k.env.Version, stateOf(gate))
	return state == beta || state == on || state == lockedOn || state == retired
}

// overrideOf returns the key of featureGates that overrides gate's default: its
// own name, or else AllAlpha or AllBeta.
func (k *checker) overrideOf(gate string) (key string, ok bool) {
	var keys []string
	switch state, _ := valueAt(k.env.Version, stateOf(gate)); state {
	case alpha:
		keys = []string{gate, "AllAlpha"}
	case beta:
		keys = []string{gate, "AllBeta"}
	case on, off:
		keys = []string{gate}
	}
	for _, key := range keys {
		if _, set := k.cfg.FeatureGates[key]; set {
			return key, true
		}
	}
	return "", false
}

// reportGateOff reports that a feature in use lacks its gate. If enable is set, a
// gate that is only off by default is turned on; an explicit false is kept.
func (k *checker) reportGateOff(gate, feature string, enable bool) {
	state, row := valueAt(k.env.Version, stateOf(gate))
	key, explicit := k.overrideOf(gate)
	why := fmt.Sprintf("is off by default in %s", k.env.Version)
	switch {
	case state == absent:
		why = fmt.Sprintf("%s does not have", k.env.Version)
	case key == gate:
		why = "is set to false"
	case explicit:
		why = fmt.Sprintf("is turned off by %s: false", key)
	case row.planned:
		why = fmt.Sprintf("is off by default from %s", row)
	}
	k.fatal(CodeModeGate, fieldGates,
		fmt.Sprintf("%s needs the feature gate %s, which %s", feature, gate, why)+willNotStart, k.howToEnable(gate))
	if enable && (state == alpha || state == off) && !explicit {
		if k.fixed.FeatureGates == nil {
			k.fixed.FeatureGates = map[string]bool{}
		}
		k.fixed.FeatureGates[gate] = true
	}
}

func (k *checker) howToEnable(gate string) string {
	set := fmt.Sprintf("set featureGates: {%s: true}", gate)
	if state, _ := valueAt(k.env.Version, stateOf(gate)); state == absent {
		_, first, _ := nextChange(k.env.Version, stateOf(gate))
		return fmt.Sprintf("upgrade to %s or later and %s", first, set)
	}
	return set
}
