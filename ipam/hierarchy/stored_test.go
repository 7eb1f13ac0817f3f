package hierarchy_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/hierarchy"
)

// The fixture is a stored format: it may grow, but nothing in it may be edited or removed.
func fixture(t *testing.T) (*hierarchy.Tree, string) {
	data, tree := must(os.ReadFile("testdata/tree.json")), new(hierarchy.Tree)
	require.NoError(t, json.Unmarshal(data, tree))
	return tree, string(data)
}

func TestTheFixtureOpensWhole(t *testing.T) {
	tree, text := fixture(t)
	assert.JSONEq(t, text, string(must(json.Marshal(tree))))
	assert.Equal(t, prefix("10.1.64.0/18"), must(tree.Ensure("eu/prod/zone-b", v4(18))).Blocks[0])
	assert.Len(t, tree.Conflicts(), 1)
}

func TestUnmarshalReplacesTheTree(t *testing.T) {
	tree, _ := fixture(t)
	require.NoError(t, json.Unmarshal([]byte(`{"networks": [
		{"path": "a/b", "blocks": ["10.0.0.0/24"]}, {"path": "a"}, {"path": "", "blocks": ["10.0.0.0/8"]}
	]}`), tree))
	assert.Equal(t, slices.Collect(imported(t, "10.0.0.0/8", "a", "a/b 10.0.0.0/24").All()), slices.Collect(tree.All()))
}

func TestDecodingIsStrict(t *testing.T) {
	tree, text := fixture(t)
	withRoot := func(network string) string { return `{"networks": [{"path": ""}, ` + network + `]}` }
	for bad, says := range map[string]string{
		`null`:                                 "the root is missing",
		`{}`:                                   "the root is missing",
		`{"networks": [{"path": "eu"}]}`:       "the root is missing",
		`{"network": []}`:                      `key "network" is unknown`,
		`[]`:                                   "cannot unmarshal array",
		withRoot(`{"path": "a", "cidrs": []}`): `key "cidrs" is unknown; use one of path, blocks`,
		withRoot(`{"path": "a", "blocks": ["10.0.0.0/8"], "blocks": []}`): `key "blocks" is repeated`,
		withRoot(`{"blocks": ["10.0.0.0/8"]}`):                            "network 2 of 2 has none",
		withRoot(`null`):                                                  "network 2 of 2 has none",
		withRoot(`{"path": "a"}, {"path": "a"}`):                          `"a" is listed twice`,
		withRoot(`{"path": "a/b"}`):                                       `the parent of "a/b" does not exist`,
		withRoot("{\"path\": \"Z\xfcrich\"}"):                             "not UTF-8",
		withRoot(`{"path": "a/"}`):                                        "an empty name",
		withRoot(`{"path": "a", "blocks": ["10.0.0.1/8"]}`):               `of "a": cidr: "10.0.0.1/8"`,
		withRoot(`{"path": "a", "blocks": [""]}`):                         "not an IP address",
		withRoot(`{"path": "a", "blocks": [null]}`):                       "not an IP address",
		withRoot(`{"path": "a", "blocks": "10.0.0.0/8"}`):                 "networks.blocks",
	} {
		err := json.Unmarshal([]byte(bad), tree)
		require.ErrorIs(t, err, ipam.ErrInvalid, bad)
		require.ErrorContains(t, err, says)
		assert.JSONEq(t, text, string(must(json.Marshal(tree))))
	}
}

func TestAFieldIsStoredWholeOrNotAtAll(t *testing.T) {
	tree, text := fixture(t)
	var direct struct {
		Tree hierarchy.Tree `json:"tree,omitzero" yaml:"tree,omitempty"`
	}
	require.NoError(t, direct.Tree.UnmarshalJSON([]byte(text)))
	assert.JSONEq(t, `{"tree":`+text+`}`, string(must(json.Marshal(&direct))))
	require.ErrorIs(t, errOf(yaml.Marshal(&direct)), ipam.ErrInvalid)
	require.ErrorIs(t, errOf(json.Marshal(map[string]hierarchy.Tree{"a": {}})), ipam.ErrInvalid)

	type pointers struct {
		Tree, None *hierarchy.Tree `json:",omitzero" yaml:",omitempty"`
	}
	var back pointers
	require.NoError(t, yaml.Unmarshal(must(yaml.Marshal(pointers{Tree: tree})), &back))
	assert.JSONEq(t, `{"Tree":`+text+`}`, string(must(json.Marshal(back))))
}

func TestYAML(t *testing.T) {
	tree, text := fixture(t)
	var back hierarchy.Tree
	require.NoError(t, yaml.Unmarshal(must(yaml.Marshal(tree)), &back))
	assert.JSONEq(t, text, string(must(json.Marshal(&back))))
	require.ErrorIs(t, yaml.Unmarshal([]byte("networks: [{path: '', block: [10.0.0.0/8]}]"), &back), ipam.ErrInvalid)

	var size hierarchy.Size
	require.NoError(t, yaml.Unmarshal([]byte("{ipv4Bits: 24, ipv6Bits: 64, order: highest}"), &size))
	assert.Equal(t, hierarchy.Size{IPv4Bits: 24, IPv6Bits: 64, Order: ipam.Highest}, size)
}
