package assign_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

// A spec is what a user asks for.
type spec struct {
	counts   [2]int       // of IPv4 and IPv6 blocks, apart from exact
	exact    netip.Prefix // none, if it is not valid
	shareKey string
	move     bool
	final    bool // another program's, whose blocks stay as they are
}

// A row is one version of a stored object. It is never changed.
type row struct {
	spec
	uid                 string
	version, generation uint64
	blocks              []netip.Prefix
	deleted             bool // in an event
}

// A write replaces the blocks of the object that was read.
type write struct {
	read   row
	blocks []netip.Prefix
	fence  int // the store's, when it was sent
}

// A store has versioned objects, and sends each change to its watchers.
type store struct {
	rows    map[string]row
	version uint64
	fence   int // how often it was taken or deleted
	notify  func(row)
	// keys has every key that an object has had since it got a block. A user may
	// edit a key at any time, and the controller cannot prevent that conflict.
	keys map[string]keysByBlock
}

type keysByBlock = map[netip.Prefix][]string

func (s *store) uids() []string { return slices.Sorted(maps.Keys(s.rows)) }

func (s *store) put(r row) row {
	s.version++
	r.version = s.version
	keys := keysByBlock{}
	for _, p := range r.blocks {
		if keys[p] = s.keys[r.uid][p]; !slices.Contains(keys[p], r.shareKey) {
			keys[p] = append(keys[p], r.shareKey)
		}
	}
	s.rows[r.uid], s.keys[r.uid] = r, keys
	s.notify(r)
	return r
}

func (s *store) delete(uid string) {
	r := s.rows[uid]
	r.deleted = true
	delete(s.rows, uid)
	delete(s.keys, uid)
	s.notify(r)
}

// duplicate returns a block that r would gain, and an object that holds a part of
// it without sharing it.
func (s *store) duplicate(r row) (netip.Prefix, string) {
	for _, p := range r.blocks {
		if slices.Contains(s.rows[r.uid].blocks, p) {
			continue
		}
		for _, uid := range s.uids() {
			for _, held := range s.rows[uid].blocks {
				shared := held == p && r.shareKey != "" && slices.Contains(s.keys[uid][held], r.shareKey)
				if uid != r.uid && held.Overlaps(p) && !shared {
					return p, uid
				}
			}
		}
	}
	return netip.Prefix{}, ""
}

func familyIndex(p netip.Prefix) int {
	return slices.Index([]cidr.Family{cidr.IPv4, cidr.IPv6}, cidr.FamilyOf(p.Addr()))
}

// allocator returns one that holds what is stored, less what is not in the way if
// r asks for exact.
func (s *store) allocator(cfg ipam.Config, r row, exact cidr.DualStack) *ipam.Allocator {
	var taken []ipam.Allocation
	for uid, other := range s.rows {
		for _, p := range other.blocks {
			shared := p == exact.Primary() && r.shareKey != "" && other.shareKey == r.shareKey
			if exact.IsZero() || uid != r.uid && !shared {
				taken = append(taken, ipam.Allocation{Owner: fmt.Sprint(len(taken)), CIDRs: must(cidr.NewDualStack(p))})
			}
		}
	}
	return must(ipam.New(cfg, taken...))
}
