package hierarchy

import (
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"unicode/utf8"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/strictjson"
)

// stored is a Tree's JSON, with each network as an N.
type stored[N any] struct {
	Networks []N `json:"networks"`
}

// A storedNetwork is a Network that has yet to be checked.
type storedNetwork struct {
	Path   *string  `json:"path"` // a missing path must not be taken for the root's
	Blocks []string `json:"blocks"`
}

// MarshalJSON returns {"networks": [...]}, with each [Network] in the order of
// [Tree.All]. Every later release reads it.
func (t *Tree) MarshalJSON() ([]byte, error) { return json.Marshal(stored[Network]{t.sorted()}) }

// MarshalYAML gives the yaml packages the same form as [Tree.MarshalJSON].
func (t *Tree) MarshalYAML() (any, error) { return stored[Network]{t.sorted()}, nil }

// byValue has the methods that an encoder finds on a Tree that is not a pointer,
// which it would otherwise write as {}, with no error.
type byValue struct{}

// MarshalText fails with [ipam.ErrInvalid]. An encoder calls it only if it cannot
// reach [Tree.MarshalJSON] or [Tree.MarshalYAML], and so would lose the networks.
func (byValue) MarshalText() ([]byte, error) {
	return nil, invalidf("networks", "a Tree is stored only as JSON or YAML, and through a pointer; use a *hierarchy.Tree")
}

// IsZero reports false, so that no encoder leaves a Tree out. Each has a root.
func (byValue) IsZero() bool { return false }

// UnmarshalYAML reads YAML by the rules of [Tree.UnmarshalJSON].
func (t *Tree) UnmarshalYAML(unmarshal func(any) error) error {
	return strictjson.FromYAML(unmarshal, t)
}

// UnmarshalJSON replaces all of t with what [Tree.MarshalJSON] wrote. The networks
// may be in any order. It fails with [ipam.ErrInvalid] on a key that is unknown or
// repeated, a path that is listed twice, a missing root or parent, or a block
// that [cidr.ParsePrefix] refuses.
func (t *Tree) UnmarshalJSON(data []byte) error {
	if !utf8.Valid(data) { // encoding/json would rename a network, and Ensure would then add it anew
		return invalidf("networks", "the text is not UTF-8; save it as that")
	}
	var doc stored[storedNetwork]
	if err := strictjson.Unmarshal(data, &doc); err != nil {
		if keyErr := new(strictjson.KeyError); errors.As(err, &keyErr) {
			return invalidf(keyErr.Key, "%v", keyErr)
		}
		return invalidf("networks", "%v", err)
	}
	loaded, err := load(doc.Networks)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.networks, t.blocks = loaded.networks, loaded.blocks
	return nil
}

func load(networks []storedNetwork) (*Tree, error) {
	if i := slices.IndexFunc(networks, func(n storedNetwork) bool { return n.Path == nil }); i >= 0 {
		return nil, invalidf("path", `network %d of %d has none; give it one, which is "" for the root`, i+1, len(networks))
	}
	slices.SortFunc(networks, func(a, b storedNetwork) int { return comparePaths(*a.Path, *b.Path) })
	if len(networks) == 0 || *networks[0].Path != "" {
		return nil, invalidf("networks", `the root is missing; list a network whose path is ""`)
	}
	t := new(Tree)
	var blocks []netip.Prefix
	for i, n := range networks {
		if i > 0 && *n.Path == *networks[i-1].Path {
			return nil, invalidf("path", "%s is listed twice; list it once, with all of its blocks", quote(*n.Path))
		}
		blocks = blocks[:0]
		for _, text := range n.Blocks {
			p, err := cidr.ParsePrefix(text)
			if err != nil {
				return nil, invalidf("blocks", "of %s: %v", quote(*n.Path), err)
			}
			blocks = append(blocks, p)
		}
		if err := t.Import(*n.Path, blocks...); err != nil {
			return nil, err
		}
	}
	return t, nil
}
