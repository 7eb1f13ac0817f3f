package hierarchy_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/netip"
	"os"
	"path/filepath"

	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/hierarchy"
)

type tier struct {
	name string
	bits int
}

// apply states the whole plan, on top of what earlier runs saved in file.
func apply(file string, zones []string, tiers []tier, acquired ...netip.Prefix) (*hierarchy.Tree, error) {
	tree := new(hierarchy.Tree)
	if data, err := os.ReadFile(file); !errors.Is(err, fs.ErrNotExist) {
		if err := cmp.Or(err, json.Unmarshal(data, tree)); err != nil {
			return nil, err
		}
	}
	failed := tree.Import("", netip.MustParsePrefix("10.0.0.0/8"))
	ensure := func(path string, bits int, order ipam.Order) {
		n, err := tree.Ensure(path, hierarchy.Size{IPv4Bits: bits, Order: order})
		if errors.Is(err, ipam.ErrConflict) { // it has another length
			_, err = tree.Resize(path, n.Blocks[0], bits)
		}
		failed = cmp.Or(failed, err)
	}
	ensure("eu", 12, ipam.BestFit)
	if len(acquired) > 0 {
		failed = cmp.Or(failed, tree.Import("eu/acquired", acquired...))
	}
	ensure("eu/prod", 16, ipam.BestFit)
	for _, zone := range zones {
		ensure("eu/prod/"+zone, 19, ipam.BestFit)
		for _, t := range tiers {
			ensure("eu/prod/"+zone+"/"+t.name, t.bits, ipam.Spread) // with room to grow
		}
	}
	data, err := json.MarshalIndent(tree, "", "  ")
	if err := cmp.Or(failed, err); err != nil {
		return nil, err
	}
	if err := os.WriteFile(file+".new", data, 0o600); err != nil {
		return nil, err
	}
	return tree, os.Rename(file+".new", file)
}

// An organization's plan is kept in a file. On the second run it gains a zone and
// a tier, the web subnets double, and a VPC that clashes is imported. Nothing moves.
func Example_organization() {
	dir, err := os.MkdirTemp("", "plan")
	if err != nil {
		log.Fatal(err)
	}
	file := filepath.Join(dir, "plan.json")
	_, first := apply(file, []string{"a"}, []tier{{"web", 24}, {"db", 24}})
	tree, second := apply(file, []string{"a", "b"}, []tier{{"web", 23}, {"cache", 26}, {"db", 24}},
		netip.MustParsePrefix("10.0.0.0/16"))
	if err := errors.Join(first, second, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	for n := range tree.All() {
		fmt.Printf("%-15s %v\n", cmp.Or(n.Path, "(root)"), n.Blocks)
	}
	for _, c := range tree.Conflicts() {
		fmt.Println(c.A, "and", c.B, "share", c.Shared)
	}
	// Output:
	// (root)          [10.0.0.0/8]
	// eu              [10.0.0.0/12]
	// eu/acquired     [10.0.0.0/16]
	// eu/prod         [10.0.0.0/16]
	// eu/prod/a       [10.0.0.0/19]
	// eu/prod/a/cache [10.0.8.0/26]
	// eu/prod/a/db    [10.0.16.0/24]
	// eu/prod/a/web   [10.0.0.0/23]
	// eu/prod/b       [10.0.32.0/19]
	// eu/prod/b/cache [10.0.48.0/26]
	// eu/prod/b/db    [10.0.40.0/24]
	// eu/prod/b/web   [10.0.32.0/23]
	// eu/acquired and eu/prod share 10.0.0.0/16
}
