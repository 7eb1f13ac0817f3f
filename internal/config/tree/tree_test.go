package tree

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"example.com/cidrplan/internal/iptest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

// scalars lists what is under n as "field=text@line".
func scalars(n Node) []string {
	if n.IsScalar() {
		return []string{fmt.Sprintf("%s=%s@%d", n.Field, n.Text(), n.Line)}
	}
	var all []string
	for _, value := range n.Entries() {
		all = append(all, scalars(value)...)
	}
	if n.IsList() {
		for item := range n.Items() {
			all = append(all, scalars(item)...)
		}
	}
	return all
}

func flatten(text string) (string, *Fault) {
	var all []string
	err := Walk("f", []byte(text), func(doc Node) { all = append(all, scalars(doc)...) })
	return strings.Join(all, " "), err
}

func parse(t *testing.T, text string) (doc Node) {
	t.Helper()
	require.Nil(t, Walk("f", []byte(text), func(n Node) { doc = n }))
	return doc
}

func TestWalk(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n  b.c: [x, null, y]": "a[b.c][0]=x@2 a[b.c][2]=y@2",
		"a: 1\na: 2":              "a=2@2",
		"a: 1\n...\nb: 2\n--- # c\n\nc: 3\n--- {d: 4}":                 "a=1@1 b=2@3 c=3@6 d=4@7",
		"%YAML 1.2\n---\na: ---\n---x: 1":                              "---x=1@4 a=---@3",
		"a: 1\n\ufeff---\nb: 2":                                        "a=1@1 b=2@3",
		"- &x {a: 1, b: 1}\n- &y {a: 2, c: 2}\n- {b: 3, <<: [*x, *y]}": "[0].a=1@1 [0].b=1@1 [1].a=2@2 [1].c=2@2 [2].a=1@1 [2].b=3@3 [2].c=2@2",
		"a: {{ b.c }}":    "a={{...}}@1",
		"a: 1.30\nb: 010": "a=1.30@1 b=010@2",
		"{\"a\":\t\"\\/\\ud83d\\ude00\"}\n{\"b\":[1,true,null,\"]\\\"\"]}": "a=/😀@1 b[0]=1@2 b[1]=true@2 b[3]=]\"@2",
		"# c\n{\"a\": b, c: 'd',}":                "a=b@2 c=d@2",
		"\xff\xfea\x00:\x00 \x00\x3d\xd8\x00\xde": "a=😀@1",
		"\xfe\xff\x00a\x00:\x00 \x00b":            "a=b@1",
		"# caf\xe9\na: b":                         "a=b@2",
		"a: 1\n\ufeffa: 2":                        "a=1@1 a=2@2",
		"# c\n{\"a\": \"\\/\"} # d\n# e\n":        "a=/@2",
		"# c\ra: 1\r---\rb: 2":                    "a=1@2 b=2@4",
	} {
		got, err := flatten(text)
		assert.Nil(t, err, "%q", text)
		assert.Equal(t, want, got, "%q", text)
	}
}

func TestSyntaxErrors(t *testing.T) {
	for _, c := range []struct {
		text   string
		line   int
		reason string
	}{
		{"a: 1\n---\nb: 1\nc: d: e", 4, "mapping values are not allowed"},
		{"a: 1\nb: 1\nc: [d\ne: f", 2, "did not find expected ',' or ']'"},
		{"a: 1\n---\nb: *c", 2, "an alias with no anchor"},
		{"a:\n  b: 1\n\tc: 2", 3, "a tab"},
		{"```yaml\na: 1", 1, "fence"},
		{"// note\n{\"a\": 1}", 1, "comment"},
		{"a:\u00a0b\nc: d", 1, "no-break"},
		{"a\x00:\x00 \x00b\x00", 1, "no byte order mark"},
		{"{\"a\": 1,\n\"b\": ]}", 2, "not valid JSON"},
		{"{\"a\": [\n{\"b\": \"c", 2, "cut short"},
		{"{\"items\": [\n{\"b\": 1},\n{\"b\": 2}", 3, "cut short"},
		{"apiVersion: v1\nitems:\n- a\n- b\n", 4, "cut short"},
		{"apiVersion: v1\nitems:\n- a\napiVersion: v1\nitems: []\nkind: List", 3, "cut short"},
		{"apiVersion: v1\nitems:\n- a\n- b: c: d\n- e\nkind: List", 4, "mapping values are not allowed"},
	} {
		_, err := flatten(c.text)
		require.NotNil(t, err, "%q", c.text)
		assert.False(t, err.Limit)
		assert.Equal(t, c.line, err.Line, "%q", c.text)
		assert.Contains(t, err.Reason, c.reason)
	}
}

func TestLimits(t *testing.T) {
	nest := func(open, end string, n int) string { return strings.Repeat(open, n) + "1" + strings.Repeat(end, n) }
	laughs := "a0: &a0 " + strings.Repeat("x", 1000) + "\n"
	for i := 1; i < 20; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for _, c := range []struct{ text, reason string }{
		{nest("[", "]", maxDepth), ""},
		{nest(`{"a":`, "}", maxDepth), ""},
		{nest("[", "]", maxDepth+1), "nested"},
		{nest(`{"a":`, "}", maxDepth+1), "nested"},
		{nest("- ", "", 2_000), "nested"},
		{"a: &a [*a]", "nested"},
		{"a: &a {<<: *a}", "nested"},
		{laughs, "aliases"},
		{`{"items": [` + nest("[", "]", maxDepth) + "]}", "nested"},
		{"a: " + strings.Repeat("[", maxValues+1), "values"},
		{"a: {" + strings.Repeat("b,", maxValues/2) + "}", "values"},
		{`{"a": "` + strings.Repeat("b", maxValues*bytesPerValue) + `"}`, "values"},
		{"a: " + strings.Repeat("b", maxYAMLBytes), "larger than 32 MiB"},
	} {
		err := Walk("f", []byte(c.text), func(doc Node) { doc.Get("items").Text() })
		if c.reason == "" {
			assert.Nil(t, err)
			continue
		}
		require.NotNil(t, err, c.reason)
		assert.True(t, err.Limit)
		assert.Contains(t, err.Reason, c.reason)
	}
}

func TestEmbeddedText(t *testing.T) {
	doc := parse(t, "x: 1\nblock: |\n\n  a: 1\n  inner: |-\n    b: 2\nquoted: \"a: 1\\nb: 2\"\nbad: |\n  a: 1\n  b: c: d\n")
	var got []string
	collect := func(n Node) { got = append(got, scalars(n)...) }
	require.Nil(t, doc.Get("block").Walk(func(n Node) {
		collect(n.Get("a"))
		assert.Equal(t, []string{"p=z@4"}, scalars(n.Get("a").WithText("z").Under("p")))
		require.Nil(t, n.Get("inner").Walk(collect))
	}))
	require.Nil(t, doc.Get("quoted").Walk(collect))
	require.Nil(t, doc.Get("missing").Walk(collect))
	assert.Equal(t, []string{"block.a=1@4", "block.inner.b=2@6", "quoted.a=1@7", "quoted.b=2@7"}, got)
	assert.Equal(t, 10, doc.Get("bad").Walk(collect).Line)
	assert.Equal(t, 5, slices.Collect(doc.Get("block").Lines())[2].Line)

	var deepest *Fault
	var descend func(Node)
	descend = func(n Node) { // A word is a document that holds itself.
		if err := n.Walk(descend); err != nil {
			deepest = err
		}
	}
	descend(doc.Get("x"))
	require.NotNil(t, deepest)
	assert.True(t, deepest.Limit)
}

func TestNode(t *testing.T) {
	doc := parse(t, "Key: [a, b]\nbare: No\nquoted: '1'\nnumber: 1\nmap:\n  a: b")
	assert.Equal(t, "a", doc.GetFold("kEY").Text())
	assert.Empty(t, doc.Get("map").Text())
	assert.True(t, doc.Get("bare").IsFalse())
	assert.True(t, doc.Get("quoted").IsString())
	assert.False(t, doc.Get("number").IsString())
	missing := doc.Get("map", "x", "y")
	assert.False(t, missing.Exists() || missing.IsTrue() || missing.IsFalse())
	assert.Equal(t, []string{"map.x.y=z@5"}, scalars(missing.Or(missing.WithText("z"))))
	assert.Equal(t, []string{"Key[0]=a@1", "Key[1]=b@1", "number=1@4"}, scalars(Join(doc.Get("Key"), missing, doc.Get("number"))))
	assert.Equal(t, []string{"p.q.a=b@6"}, scalars(doc.Get("map").Under("p", "q")))
}

func anyValue(depth int) *rapid.Generator[any] {
	text := rapid.StringOf(rapid.SampledFrom([]rune("ab -:#\"'\\/{}[],\n&*é")))
	leaves := rapid.OneOf(text.AsAny(), rapid.IntRange(-9, 99).AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil))
	if depth == 0 {
		return leaves
	}
	return rapid.OneOf(leaves, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(text, anyValue(depth-1), 0, 3).AsAny())
}

// The YAML parser is the model for the JSON decoder, on JSON that it can read.
func TestJSONReadsAsYAMLDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, err := json.MarshalIndent(map[string]any{"a": anyValue(3).Draw(t, "value")}, "", " ")
		require.NoError(t, err)
		got, failure := flatten(string(text))
		require.Nil(t, failure)
		require.Equal(t, strings.Join(scalars(decodeWhole(t, string(text))), " "), got)
	})
}

func decodeWhole(t require.TestingT, text string) Node {
	o := &origin{aliased: new(int)}
	values, err := o.decodeYAML(piece{[]byte(text), 1})
	require.Nil(t, err)
	return Node{value: values[0], origin: o}
}

// requireSameAsWhole compares Walk with the parser's reading of one document.
func requireSameAsWhole(t require.TestingT, text string) {
	got, err := flatten(text)
	o := &origin{aliased: new(int)}
	values, wantErr := o.decodeYAML(piece{[]byte(text), 1})
	require.Equal(t, wantErr, err, text)
	if err == nil {
		require.Equal(t, strings.Join(scalars(Node{value: values[0], origin: o}), " "), got, text)
	}
}

func TestListsReadAsTheyDoWhole(t *testing.T) {
	for _, text := range []string{
		"items:\n\n# c\n- a\n-\n  b: c\nkind: List",
		"items: # c\r\n  - a\r\n  - - b\r\n    - c\r\n",
		"items:\n- a\n- &x b\n- *x\n- c",
		"base: &x a\nitems:\n- b\n- *x",
		"items:\n- &x a\nb: *x",
		"items:\n- [a, 'b\n- c']\n- d",
		"items:\n- a\n- \"b\n- c\"\n- d",
		"a: \"\nitems:\n- b\nc\"",
		"items:\n  a: b",
		"items:\n- a\n- 'b",
		"kind: a\nitems:\n- b\n<<: {kind: c, items: d}",
	} {
		requireSameAsWhole(t, text)
	}
	t.Run("printed", rapid.MakeCheck(func(t *rapid.T) {
		text, err := yaml.Marshal(map[string]any{"items": rapid.SliceOfN(anyValue(2), 1, 4).Draw(t, "items"), "kind": "List"})
		require.NoError(t, err)
		requireSameAsWhole(t, string(text))
	}))
	lines := []string{"- a", "- a", "- k: v", "  l: w", "-", "  - b", "- &x c", "- *x", "- 'd", "- e'", "- |+", "  text", "", "# c", "- [f,", "  g]", "kind: List", "h: *x", "{i: j}"}
	t.Run("any lines", rapid.MakeCheck(func(t *rapid.T) {
		for range 20 {
			requireSameAsWhole(t, "items:\n"+strings.Join(rapid.SliceOfN(rapid.SampledFrom(lines), 0, 6).Draw(t, "lines"), "\n"))
		}
	}))
}

func TestItemsAreDecodedOneAtATime(t *testing.T) {
	got, err := flatten("items:\n- a\n- b: c: d\n")
	assert.Equal(t, "items[0]=a@2", got)
	assert.Equal(t, 3, err.Line)
}

func TestImagesReadAsAnyListDoes(t *testing.T) {
	const text = `{"items": [{"status": {"images": [
		{"names": ["a", "]"]},
		2], "nodeInfo": 3}}]}`
	got, err := flatten(text)
	require.Nil(t, err)
	assert.Equal(t, strings.Join(scalars(decodeWhole(t, text)), " "), got)
	assert.Contains(t, got, "items[0].status.images[1]=2@3")
}

func TestGrammarDoesNotDependOnSize(t *testing.T) {
	for _, n := range []int{1, 20_000} {
		for _, end := range []string{"]} # comment", "],}", "], b: c}"} {
			doc := parse(t, `{"items": [`+strings.Repeat(`{"name": "a node"}, `, n)+"{}"+end)
			assert.Len(t, slices.Collect(doc.Get("items").Items()), n+1, end)
		}
	}
}

func TestJoinedDumps(t *testing.T) {
	dumps := []string{
		"apiVersion: v1\nitems:\n- a\nkind: List\n",
		"# c\napiVersion: v1\nitems: []\nkind: List\n",
		"apiVersion: v1\nkind: Node\n",
		"apiVersion: v1\ndata: {}\nkind: ConfigMap\nmetadata:\n  resourceVersion: \"7\"\n",
	}
	for _, a := range dumps {
		for _, b := range dumps {
			var kinds []string
			require.Nil(t, Walk("f", []byte(a+b), func(doc Node) { kinds = append(kinds, doc.Get("kind").Text()) }))
			assert.Equal(t, []string{parse(t, a).Get("kind").Text(), parse(t, b).Get("kind").Text()}, kinds)
		}
	}
}

func TestRepeatedKeysAreRecordedWhenRead(t *testing.T) {
	get := func(doc Node) { doc.Get("a", "b") }
	list := func(doc Node) {
		for key, value := range doc.Entries() {
			if key == "a" {
				value.Get("b").Or(value).Text()
			}
		}
	}
	for _, c := range []struct {
		text string
		read func(Node)
		line int
	}{
		{"a: {b: 1}\na: {}", get, 2},
		{"a:\n  b: 1\n  b: 2\n  b: 2", get, 3},
		{"{\"a\": 1,\n\"a\": null}", get, 2},
		{"a: 1\na: 2", list, 2},
		{"a: {b: 1}\na: {b: 2}", list, 2},
		{"a: 1\nA: 2", func(doc Node) { doc.GetFold("a") }, 2},
		{"s: |\n  a: 1\n  a: 2", func(doc Node) { require.Nil(t, doc.Get("s").Walk(get)) }, 3},
		{"apiVersion: a\nkind: b\napiVersion: a\nkind: c", func(doc Node) { doc.Get("kind") }, 4},
		{"a: 1\na: 1", get, 0},
		{"a: {c: 1, c: 2}\nd: 1\nd: 2", get, 0},
		{"Z: 1\nZ: 2\na: 1", list, 0},
		{"<<: [{a: 1}, {a: 2}]\na: 3", get, 0},
	} {
		doc := parse(t, c.text)
		require.Nil(t, doc.Repeats().First)
		c.read(doc)
		if got := doc.Repeats().First; c.line == 0 {
			assert.Nil(t, got, c.text)
		} else if assert.NotNil(t, got, c.text) {
			assert.Equal(t, c.line, got.Line, c.text)
		}
	}
}

func TestUTF8IsNotCopied(t *testing.T) {
	data := []byte("\ufeffa: é")
	assert.Same(t, &data[3], &Text(data)[0])
	assert.Same(t, &data[3], &Text(data[3:])[0])
}

func TestLongStreamsAreInsideTheLimit(t *testing.T) {
	item := `"a": [` + strings.Repeat("1,", 999) + "1]"
	const n = maxValues/1000 + 1
	for _, text := range []string{
		strings.Repeat("{"+item+"}", n),
		"---\n{\n  apiVersion: \"v1\",\n  items: [{\n" + strings.Repeat(item+"\n  }, {\n", n-1) + item + "\n  }],\n  kind: \"List\",\n}\n",
	} {
		count := 0
		require.Nil(t, Walk("f", []byte(text), func(doc Node) {
			for range doc.Get("items").Or(doc).Items() {
				count++
			}
		}))
		assert.Equal(t, n, count)
	}
}

func TestFlowListsReadAsTheyDoWhole(t *testing.T) {
	for _, text := range []string{
		"{\n  a: b,\n  items: [{\n    c: [{\n    }],\n    d: e,\n  }, {\n    f: g,\n  }],\n}\n",
		"{\n  items: [{\n    a: &x b,\n  }, {\n    c: *x,\n  }],\n}\n",
		"{\n  items: [{\n    a: \"b\n  }, {\n    c\",\n  }],\n}\n",
		"{\n  items: [{\n    a: b,\n  }, {\n    c: d",
		"outer:\n  items: [{\n    a: b,\n  }]\n",
	} {
		requireSameAsWhole(t, text)
	}
}

func TestNearMiss(t *testing.T) {
	for _, written := range []string{"Addresses", "adresses", "addressses", "addersses", "addresess", "address", "sddresses"} {
		assert.True(t, NearMiss(written, "addresses"), written)
	}
	for written, word := range map[string]string{"addresses": "addresses", "ipv4": "ipv6", "bip": "bip6", "id": "ip", "networkID": "networkCIDR", "": "cidr"} {
		assert.False(t, NearMiss(written, word), written)
	}
	written, key := parse(t, "a: 1\nsepc: {b: 2}").Get("spec", "b").Or(Node{}).Misspelled()
	assert.Equal(t, "sepc:2 spec", fmt.Sprint(written.Field, ":", written.Line, " ", key))
}
