package proxymode

import (
	"fmt"
	"maps"
	"slices"
)

const fieldGates = "featureGates"

// checkGates reports the known gates that this release refuses as they are set.
func (e *exam) checkGates() {
	v := e.env.Version
	if v.IsZero() {
		return
	}
	for _, gate := range slices.Sorted(maps.Keys(e.cfg.FeatureGates)) {
		_, first, known := nextChange(Version{}, stateOf(gate))
		if !known {
			continue
		}
		var cause string
		value := e.cfg.FeatureGates[gate]
		switch state, row := inForce(v, stateOf(gate)); {
		case state == unborn:
			cause = fmt.Sprintf("came in %s", first)
		case state == retired:
			cause = fmt.Sprintf("is removed from %s on", row)
		case state == lockedOn && !value, state == lockedOff && value:
			cause = fmt.Sprintf("cannot be %t from %s on", value, row)
		default:
			continue
		}
		e.refuse(fieldGates, fmt.Sprintf("feature gate %s %s and this is %s", gate, cause, v),
			fmt.Sprintf("remove %s from featureGates", gate))
		delete(e.mended.FeatureGates, gate)
	}
}

// enabled reports whether the feature behind gate is on, or may be, in a
// release that is not known.
func (e *exam) enabled(gate string) bool {
	if e.env.Version.IsZero() {
		return true
	}
	state, _ := inForce(e.env.Version, stateOf(gate))
	if value, set := e.cfg.FeatureGates[gate]; set && (state == off || state == on) {
		return value
	}
	return state == on || state == lockedOn || state == retired
}

// reportGateOff reports that a feature in use lacks its gate. If mend is set, a
// gate that is merely off by default is turned on; an explicit false stands.
func (e *exam) reportGateOff(gate, feature string, mend bool) {
	state, row := inForce(e.env.Version, stateOf(gate))
	_, explicit := e.cfg.FeatureGates[gate]
	why := fmt.Sprintf("is off by default in %s", e.env.Version)
	switch {
	case state == unborn:
		why = fmt.Sprintf("%s does not have", e.env.Version)
	case explicit:
		why = "is set to false"
	case row.planned:
		why = fmt.Sprintf("is off by default from %s", row)
	}
	e.fatal(CodeModeGate, fieldGates,
		fmt.Sprintf("%s needs the feature gate %s, which %s", feature, gate, why)+willNotStart, e.howToEnable(gate))
	if mend && state == off && !explicit {
		if e.mended.FeatureGates == nil {
			e.mended.FeatureGates = map[string]bool{}
		}
		e.mended.FeatureGates[gate] = true
	}
}

func (e *exam) howToEnable(gate string) string {
	set := fmt.Sprintf("set featureGates: {%s: true}", gate)
	if state, _ := inForce(e.env.Version, stateOf(gate)); state == unborn {
		_, first, _ := nextChange(e.env.Version, stateOf(gate))
		return fmt.Sprintf("upgrade to %s or later and %s", first, set)
	}
	return set
}
