// Package blockmap is a bitmap that answers overlap queries in constant time for
// ranges that are mostly blocks of one size, such as the pod CIDRs of nodes.
//
// A Map divides the addresses of one IP family into slots of the block size,
// with 64 slots in a word and 64 words in a page. It has pages only where blocks
// are dense. With /24 slots:
//
//	10.244.7.0/24 = slot 0x0af407 = page 0x0af, word 16, bit 7
//
// Each slot has two bits, so a range of another shape affects only the slots
// that it touches:
//
//	ranges   [---]         [-]    [--------]
//	slots   |  0  |  1  |  2  |  3  |  4  |  5  |
//	covered    1     0     0     0     1     0
//	touched    0     0     1     1     0     1
//
// A query in a covered slot overlaps a range, and one in a slot with neither bit
// does not. In a slot that is only touched, and outside the pages, the Map is
// not sure, and the caller must search its ranges.
package blockmap

import (
	"encoding/binary"
	"net/netip"

	"example.com/cidrplan/internal/ipnum"
)

const (
	wordOrder = 6
	pageOrder = 12
	wordSlots = 1 << wordOrder
	pageSlots = 1 << pageOrder
	allSlots  = 1<<wordSlots - 1
)

// PageWords is the number of words in a page.
const PageWords = pageSlots / wordSlots

// A Map is a set of pages.
type Map struct {
	order uint          // a slot has 2^order addresses
	host  ipnum.Uint128 // 2^order - 1
	pages pageTable
}

// New returns a Map without pages whose slots have 2^order addresses.
func New(order uint) *Map {
	m := &Map{order: order, host: ipnum.Ones(order)}
	m.pages.resize(minTableBits)
	return m
}

// Order returns the order that New was given.
func (m *Map) Order() uint { return m.order }

// Overlaps reports whether q overlaps a range, if the Map is sure.
func (m *Map) Overlaps(q ipnum.Interval) (found, sure bool) {
	first, last := q.From.Rsh(m.order), q.To.Rsh(m.order)
	page := m.pages.find(first.Rsh(pageOrder))
	if page == nil {
		return false, false
	}
	w, slots := page.words[first.Lo/wordSlots%PageWords], uint64(allSlots)<<(first.Lo%wordSlots)
	if first.Rsh(wordOrder) != last.Rsh(wordOrder) {
		found = w.covered&slots != 0 // one word can prove an overlap, but not rule it out
		return found, found
	}
	return w.test(slots & (allSlots >> (^last.Lo % wordSlots)))
}

// OverlapsPrefix is a faster Overlaps for a prefix, whose address must be of the
// Map's family or invalid. It is never sure of an invalid or IPv4-mapped prefix.
func (m *Map) OverlapsPrefix(p netip.Prefix) (found, sure bool) {
	var slot ipnum.Uint128
	// A prefix that lies in one slot needs no bounds.
	switch a, bits := p.Addr(), p.Bits()+int(m.order); {
	case !p.IsValid():
		return false, false
	case a.Is4() && bits >= 32:
		b := a.As4()
		slot.Lo = uint64(binary.BigEndian.Uint32(b[:])) >> (m.order % 64)
	case a.Is4In6():
		return false, false
	case bits >= 128:
		b := a.AsSlice()
		slot = ipnum.Uint128{Hi: binary.BigEndian.Uint64(b), Lo: binary.BigEndian.Uint64(b[8:])}.Rsh(m.order)
	default:
		q, _ := ipnum.PrefixBounds(p)
		return m.Overlaps(q)
	}
	page := m.pages.find(slot.Rsh(pageOrder))
	if page == nil {
		return false, false
	}
	return page.words[slot.Lo/wordSlots%PageWords].test(1 << (slot.Lo % wordSlots))
}

// SlotOf returns the page and slot whose addresses are exactly r. The page is nil
// if there is no such slot.
func (m *Map) SlotOf(r ipnum.Interval) (*Page, int) {
	if !isBlock(r, m.host) {
		return nil, 0
	}
	slot := r.From.Rsh(m.order)
	return m.pages.find(slot.Rsh(pageOrder)), int(slot.Lo % pageSlots)
}

// IsLarge reports whether r has more addresses than a page.
func (m *Map) IsLarge(r ipnum.Interval) bool { return r.To.Sub(r.From).Len() > m.order+pageOrder }

// Count calls [Page.Count] on the one or two pages that r, which must not be
// large, overlaps.
func (m *Map) Count(r ipnum.Interval, delta int32) {
	first, last := m.Page(r.From), m.Page(r.To)
	if first != nil {
		first.Count(r, delta)
	}
	if last != nil && last != first {
		last.Count(r, delta)
	}
}

// SlotAround returns the addresses of the slot that contains a.
func (m *Map) SlotAround(a ipnum.Uint128) ipnum.Interval { return blockAround(a, m.order) }

// PageAround returns the addresses of the page that contains a, or would.
func (m *Map) PageAround(a ipnum.Uint128) ipnum.Interval {
	return blockAround(a, m.order+pageOrder)
}

// isBlock reports whether r is a block with exactly these host bits.
func isBlock(r ipnum.Interval, host ipnum.Uint128) bool {
	return r.From.Xor(r.To) == host && r.From.And(host).IsZero()
}

func blockAround(a ipnum.Uint128, order uint) ipnum.Interval {
	host := ipnum.Ones(order)
	return ipnum.Interval{From: a.AndNot(host), To: a.Or(host)}
}
