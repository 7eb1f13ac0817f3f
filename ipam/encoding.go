package ipam

import (
	"encoding/json"
	"errors"
	"unicode/utf8"

	"example.com/cidrplan/internal/strictjson"
)

// UnmarshalJSON fails with [ErrInvalid], and names the key, if one in the config
// or its pools is unknown or repeated: dropping it could free reserved addresses.
// On error c is unchanged.
func (c *Config) UnmarshalJSON(data []byte) error {
	type config Config
	initial := config(*c.DeepCopy())
	// encoding/json would decode each pool over the one in its place, and mix the two.
	var present struct{ Pools json.RawMessage }
	if json.Unmarshal(data, &present) == nil && present.Pools != nil {
		initial.Pools = nil
	}
	return decodeInto((*config)(c), initial, data)
}

// UnmarshalYAML reads YAML as [Config.UnmarshalJSON] reads JSON.
func (c *Config) UnmarshalYAML(unmarshal func(any) error) error {
	return strictjson.FromYAML(unmarshal, c)
}

// UnmarshalJSON fails with [ErrInvalid], and names the key, if one is unknown or
// repeated: dropping it could free held addresses. On error a is unchanged.
func (a *Allocation) UnmarshalJSON(data []byte) error {
	type allocation Allocation
	return decodeInto((*allocation)(a), allocation(*a), data)
}

// UnmarshalYAML reads YAML as [Allocation.UnmarshalJSON] reads JSON.
func (a *Allocation) UnmarshalYAML(unmarshal func(any) error) error {
	return strictjson.FromYAML(unmarshal, a)
}

// decodeInto decodes data over initial, and on success stores that in out.
func decodeInto[T any](out *T, initial T, data []byte) error {
	err := strictjson.Unmarshal(data, &initial)
	if key := (*strictjson.KeyError)(nil); errors.As(err, &key) {
		return invalidf(key.Key, "this key %s", key.Reason)
	}
	if err == nil {
		*out = initial
	}
	return err
}

// stored is the format of an Allocator. A missing key leaves its field nil.
type stored struct {
	Config      *Config      `json:"config" yaml:"config"`
	Allocations []Allocation `json:"allocations" yaml:"allocations"`
}

// MarshalJSON returns the config and the allocations as they are at one moment,
// which is all of a's state but the position that [NextFit] has reached. It fails
// with [ErrInvalid] if an owner or a pool's name is not UTF-8, which JSON would alter.
func (a *Allocator) MarshalJSON() ([]byte, error) {
	state, err := a.MarshalYAML()
	if err != nil {
		return nil, err
	}
	return json.Marshal(state)
}

// MarshalYAML returns what [Allocator.MarshalJSON] encodes, for a YAML encoder.
func (a *Allocator) MarshalYAML() (any, error) {
	a.lock()
	state := stored{a.config.DeepCopy(), a.unsorted()}
	a.mu.Unlock()
	sortByOwner(state.Allocations)
	for _, p := range state.Config.Pools {
		if !utf8.ValidString(p.Name) {
			return nil, invalidf("name", "%q is not UTF-8, so it cannot be stored; rename the pool", p.Name)
		}
	}
	for _, held := range state.Allocations {
		if !utf8.ValidString(held.Owner) {
			return nil, invalidf("owner", "%q is not UTF-8, so it cannot be stored; encode such keys, as in hex", held.Owner)
		}
	}
	return state, nil
}

// byValue has the methods that an encoder finds on an Allocator that is not a pointer,
// which it would otherwise write as {}, with no error.
type byValue struct{}

// MarshalText fails with [ErrInvalid]. An encoder calls it only if it cannot reach
// [Allocator.MarshalJSON] or [Allocator.MarshalYAML], and so would lose the allocations.
func (byValue) MarshalText() ([]byte, error) {
	return nil, invalidf("allocations", "an Allocator is stored only as JSON or YAML, and through a pointer; use an *ipam.Allocator")
}

// IsZero reports false, so that no encoder leaves an Allocator out.
func (byValue) IsZero() bool { return false }

// UnmarshalJSON replaces the config and the allocations with those that
// [Allocator.MarshalJSON] wrote. It fails as [New] does, or with [ErrInvalid] if a
// key is unknown, repeated or missing, and then changes nothing.
func (a *Allocator) UnmarshalJSON(data []byte) error {
	var state *stored
	if err := decodeInto(&state, nil, data); err != nil || state == nil {
		return err // null changes nothing, by convention
	}
	if state.Config == nil {
		return invalidf("config", "is missing; restore the whole of what was stored")
	}
	if state.Allocations == nil {
		return invalidf("allocations", "is missing, which would free every block; write [] if there are none")
	}
	for _, held := range state.Allocations {
		if held.CIDRs.IsZero() {
			return invalidf("cidrs", "is missing for %q, which would free its blocks; restore them, or remove the allocation", held.Owner)
		}
	}
	restored, err := New(*state.Config, state.Allocations...)
	if err != nil {
		return err
	}
	a.lock()
	defer a.mu.Unlock()
	a.space, a.holders, a.config = restored.space, restored.holders, restored.config
	for _, held := range state.Allocations {
		a.recordCall(held.Owner, ignoreList)
	}
	return nil
}

// UnmarshalYAML reads YAML as [Allocator.UnmarshalJSON] reads JSON.
func (a *Allocator) UnmarshalYAML(unmarshal func(any) error) error {
	return strictjson.FromYAML(unmarshal, a)
}
