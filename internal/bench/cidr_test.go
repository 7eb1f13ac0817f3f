package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go4.org/netipx"

	"example.com/cidrplan/cidr"
)

func TestTwinsGiveTheSameResults(t *testing.T) {
	for _, d := range []values{newValues("IPv4"), newValues("IPv6")} {
		for _, twin := range d.twins() {
			twin.ours.run()
			twin.theirs.run()
			require.Equal(t, twin.ours.count, twin.theirs.count, twin.name)
			for i := range twin.ours.count {
				require.Equal(t, resultText(twin.theirs.result(i)), resultText(twin.ours.result(i)), "%s, %s", twin.name, d.family)
			}
		}
	}
}

func TestEveryCallOfCIDRHasATwin(t *testing.T) {
	var words []string
	for _, twin := range newValues("IPv4").twins() {
		words = append(words, strings.FieldsFunc(twin.name, func(c rune) bool { return c == ' ' || c == ',' })...)
	}
	calls := exportedCalls(t, "../../cidr")
	require.Contains(t, calls, "Range.Covers")
	for _, call := range calls {
		if !strings.HasPrefix(call, "Must") && !strings.HasPrefix(call, "ParseError.") {
			require.True(t, slices.Contains(words, call), "%s has no row", call)
		}
	}
}

// exportedCalls returns the functions of the package in dir, and its methods as Type.Method.
func exportedCalls(t *testing.T, dir string) (calls []string) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.go"))) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for _, decl := range file.Decls {
			f, ok := decl.(*ast.FuncDecl)
			if !ok || !f.Name.IsExported() {
				continue
			}
			name := f.Name.Name
			if f.Recv != nil {
				name = strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*") + "." + name
			}
			if ast.IsExported(name) {
				calls = append(calls, name)
			}
		}
	}
	return calls
}

// resultText prints equal addresses alike, whichever package's type holds them.
func resultText(result any) string {
	toRange := func(r netipx.IPRange) cidr.Range { return cidr.RangeFrom(r.From(), r.To()) }
	switch r := result.(type) {
	case netipx.IPRange:
		result = toRange(r)
	case []netipx.IPRange:
		result = convert(r, toRange)
	case []*net.IPNet:
		result = convert(r, (*net.IPNet).String)
	case [2]netip.Prefix:
		result = r[:]
	case cidr.DualStack:
		result = strings.Split(r.String(), ",")
	}
	return fmt.Sprint(result)
}
