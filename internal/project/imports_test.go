package project

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "example.com/cidrplan"

var root = os.DirFS("../..")

// layers lists the pure packages. Each may import those before it, and its own
// internal packages.
var layers = []string{
	"internal", "cidr", "overlap", "proxymode", "ipam", "ipam/hierarchy", "ipam/assign", "ipam/assign/assigntest",
	"internal/component", "ipam/plan", "internal/config", "ipam/plan/manifest",
}

// pureStandard lists what they may import from the standard library. It is a
// list of the allowed, so that os, log, unsafe and their like fail by default.
var pureStandard = strings.Fields(`
	bufio bytes cmp container/heap container/list context database/sql/driver encoding encoding/binary encoding/json
	errors fmt hash/maphash io io/fs iter maps math math/big math/bits net net/netip net/url path reflect regexp slices
	sort strconv strings sync sync/atomic time unicode unicode/utf16 unicode/utf8`)

// pureNames lists what they may use of the packages that also reach the network or the clock.
var pureNames = map[string][]string{
	"net":  {"IP", "IPMask", "IPNet", "IPv4len", "IPv6len", "JoinHostPort", "SplitHostPort"},
	"time": {"Duration", "Time"},
}

// sources returns the parsed files, tests aside, of the packages that are meant to be pure.
func sources(t *testing.T) map[string]*ast.File {
	files := map[string]*ast.File{}
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if entry.IsDir() && slices.Contains([]string{".git", ".ci", "examples", "internal/bench", "internal/iptest", "internal/project", "ipam/assign/kube"}, name) {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(root, name)
		require.NoError(t, err)
		files[name], err = parser.ParseFile(token.NewFileSet(), name, text, 0)
		return err
	}))
	require.Contains(t, files, "ipam/allocator.go")
	return files
}

// layerOf returns the place in layers of a package, or of the one that it is internal to.
func layerOf(dir string) int {
	if name, ok := strings.CutPrefix(dir, "internal/"); ok {
		name, _, _ = strings.Cut(name, "/")
		return max(0, slices.Index(layers, "internal/"+name))
	}
	owner, _, _ := strings.Cut(dir, "/internal/")
	return slices.Index(layers, owner)
}

func mayImport(dir, imported string) bool {
	if own, ok := strings.CutPrefix(imported, module+"/"); ok {
		return layerOf(own) >= 0 && layerOf(own) <= layerOf(dir)
	}
	if imported == "go.yaml.in/yaml/v3" || strings.HasPrefix(imported, "golang.org/x/text/") {
		return layerOf(dir) >= layerOf("internal/config")
	}
	return imported == "go4.org/netipx" || slices.Contains(pureStandard, imported)
}

func TestPurePackagesImportOnlyWhatIsPure(t *testing.T) {
	for name, file := range sources(t) {
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			require.NoError(t, err)
			assert.True(t, mayImport(path.Dir(name), imported), "%s imports %s", name, imported)
		}
	}
	for _, imported := range []string{"os", "log", "unsafe", "k8s.io/api/core/v1", "go.yaml.in/yaml/v3", module + "/ipam/plan"} {
		assert.False(t, mayImport("ipam", imported), imported)
	}
	assert.False(t, mayImport("ipam/plan", module+"/internal/config/tree"))
	assert.False(t, mayImport("internal/component", module+"/ipam/plan"))
}

func TestPurePackagesUseNoGoroutineNetworkOrClock(t *testing.T) {
	for name, file := range sources(t) {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GoStmt:
				t.Errorf("%s starts a goroutine", name)
			case *ast.SelectorExpr:
				if pkg, ok := node.X.(*ast.Ident); ok && pureNames[pkg.Name] != nil {
					assert.Contains(t, pureNames[pkg.Name], node.Sel.Name, name)
				}
			}
		}
	}
}

func TestRootModuleNeedsNoMore(t *testing.T) {
	text, err := fs.ReadFile(root, "go.mod")
	require.NoError(t, err)
	var required []string
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(strings.TrimPrefix(line, "require")); len(fields) > 1 && strings.HasPrefix(fields[1], "v") {
			required = append(required, fields[0])
		}
	}
	require.NotEmpty(t, required)
	assert.Subset(t, []string{"github.com/stretchr/testify", "go.yaml.in/yaml/v3", "go4.org/netipx", "golang.org/x/text", "pgregory.net/rapid"}, required)
}
