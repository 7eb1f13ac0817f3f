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
		"\x00a\x00:\x00 \x00b":                    "a=b@1",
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
		{"a: 1\nb: 1\nc: [d\ne: f", 3, "did not find expected ',' or ']'"},
		{"a: 1\n---\nb: *c", 2, "an alias has no anchor"},
		{"a:\n  b: 1\n\tc: 2", 3, "a tab"},
		{"```yaml\na: 1", 1, "fence"},
		{"// note\n{\"a\": 1}", 1, "comment"},
		{"a:\u00a0b\nc: d", 1, "no-break"},
		{"a: \xe9", 1, "neither UTF-8 nor UTF-16"},
		{"a: 1\n{% if b %}", 2, "render it first"},
		{"{\"a\": 1,\n\"b\": ]}", 2, "not valid JSON"},
		{"{\"a\": [\n{\"b\": \"c", 2, "cut short"},
		{"\xff\xfea", 0, "half a character"},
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
		{nest("- ", "", 20_000), "nested"},
		{"a: &a [*a]", "nested"},
		{"a: &a {<<: *a}", "nested"},
		{laughs, "aliases"},
		{"[{}" + strings.Repeat(",1", maxMembers) + "]", "entries"},
		{"a: " + strings.Repeat("[", maxValues+1), "values"},
	} {
		err := Walk("f", []byte(c.text), func(Node) {})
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

func stream(text string) (Node, bool) {
	o := &origin{aliased: new(int)}
	v, ok := o.streamList(piece{[]byte(text), 1})
	return Node{value: v, origin: o}, ok
}

func TestStreamedListsReadAsWholeOnesDo(t *testing.T) {
	check := func(t require.TestingT, text string) {
		doc, ok := stream(text)
		require.True(t, ok, text)
		require.Equal(t, scalars(decodeWhole(t, text)), scalars(doc), text)
		require.Nil(t, doc.origin.err)
	}
	for _, text := range []string{
		"items:\n\n# c\n- a\n-\n  b: c\nkind: List",
		"items: # c\r\n  - a\r\n  - - b\r\n    - c\r\n",
		"items:\n- a\n- &x b\n- *x\n- c",
		"base: &x a\nitems:\n- b\n- *x",
		"items:\n- [a, 'b\n- c']\n- d",
		"items:\n- a\n- \"b\n- c\"\n- d",
		"items:\n- kind: x\n  data:\n    images:\n    - kept\n  status:\n    text: |\n      images:\n        kept",
	} {
		check(t, text)
	}
	rapid.Check(t, func(t *rapid.T) {
		text, err := json.Marshal(rapid.SliceOfN(anyValue(2), 1, 4).Draw(t, "items"))
		require.NoError(t, err)
		var items []yaml.Node
		require.NoError(t, yaml.Unmarshal(text, &items))
		block, err := yaml.Marshal(map[string]any{"items": items, "kind": "List"})
		require.NoError(t, err)
		check(t, string(block))
	})
}

func TestStreaming(t *testing.T) {
	for _, text := range []string{"a: b", "items: []", "a: \"\nitems:\n- b\nc\"", "items:\n- &x a\nb: *x", "items:\n- a\nitems: b"} {
		_, ok := stream(text)
		assert.False(t, ok, text)
	}
	doc, _ := stream("items:\n- kind: Node\n  status:\n    images:\n    - names:\n      - x\n    phase: y\n- a: b: c\n")
	assert.Equal(t, []string{"items[0].kind=Node@2", "items[0].status.phase=y@7"}, scalars(doc))
	assert.Equal(t, 8, doc.origin.err.Line)
	for _, text := range []string{"items:\n- a\n- 'b", "items:\n- a\n- *b\n- c"} {
		doc, _ = stream(text)
		assert.Equal(t, []string{"items[0]=a@2"}, scalars(doc))
		assert.NotNil(t, doc.origin.err)
	}
}
