package blockmap

import (
	"math/bits"

	"example.com/cidrplan/internal/ipnum"
)

// A Page has the bits of consecutive slots, which its methods number from 0.
//
// A page of a fixed set is filled with Mark. In a set that changes, Set and
// Clear keep the covered bits for single blocks, and Count keeps the touched
// bits for all other ranges.
type Page struct {
	id       ipnum.Uint128 // the number of its first slot, divided by pageSlots
	Data     any           // for the caller's use
	nonEmpty uint64        // a bit for each word with a slot that is set
	len      int
	order    uint // this and host are the Map's
	host     ipnum.Uint128
	bounds   ipnum.Interval
	counts   *[pageSlots / groupSlots]int32 // nil until the first Count
	words    [PageWords]word
}

// A word has the bits of 64 slots, with the first slot in the lowest bit.
type word struct {
	covered uint64 // a range covers the slot
	touched uint64 // a range may overlap the slot
}

// groupSlots is the number of slots that share a count.
const groupSlots = 16

// test has no branch on the answer, which a CPU could not predict.
func (w word) test(slots uint64) (found, sure bool) {
	covered, doubtful := w.covered&slots, w.touched&slots
	if covered != 0 {
		doubtful = 0
	}
	return covered != 0, doubtful == 0
}

// Bounds returns the addresses of the page.
func (p *Page) Bounds() ipnum.Interval { return p.bounds }

// Slot returns the slot that contains a, an address of the page.
func (p *Page) Slot(a ipnum.Uint128) int { return int(a.Rsh(p.order).Lo % pageSlots) }

// SlotBounds returns the addresses of a slot.
func (p *Page) SlotBounds(slot int) ipnum.Interval {
	from := p.bounds.From.Or(ipnum.From64(uint64(slot)).Lsh(p.order))
	return ipnum.Interval{From: from, To: from.Or(p.host)}
}

// position returns the word of a slot, and its bit there.
func position(slot int) (word uint, bit uint64) {
	return uint(slot) / wordSlots % PageWords, 1 << (uint(slot) % wordSlots)
}

// Mark records r, which lies in the page. It cannot be undone.
func (p *Page) Mark(r ipnum.Interval) {
	first := p.Slot(r.From)
	if isBlock(r, p.host) {
		i, bit := position(first)
		p.words[i].covered |= bit
		return
	}
	last := p.Slot(r.To)
	if !r.From.And(p.host).IsZero() {
		i, bit := position(first)
		p.words[i].touched |= bit
		first++
	}
	if r.To.And(p.host) != p.host {
		i, bit := position(last)
		p.words[i].touched |= bit
		last--
	}
	for ; first <= last; first += wordSlots - first%wordSlots {
		i, low := position(first)
		_, high := position(min(last, first|(wordSlots-1)))
		p.words[i].covered |= high<<1 - low
	}
}

// Len returns the number of slots that are set.
func (p *Page) Len() int { return p.len }

// Rank returns the word of a slot, the number of slots before it that are set in
// that word, and whether it is set itself.
func (p *Page) Rank(slot int) (word uint, rank int, isSet bool) {
	i, bit := position(slot)
	covered := p.words[i].covered
	return i, bits.OnesCount64(covered & (bit - 1)), covered&bit != 0
}

// Set sets a slot that is clear.
func (p *Page) Set(slot int) {
	i, bit := position(slot)
	p.words[i].covered |= bit
	p.nonEmpty |= 1 << i
	p.len++
}

// Clear clears a slot that is set.
func (p *Page) Clear(slot int) {
	i, bit := position(slot)
	if p.words[i].covered &^= bit; p.words[i].covered == 0 {
		p.nonEmpty &^= 1 << i
	}
	p.len--
}

// Next returns the first slot from slot on that is set, or -1.
func (p *Page) Next(slot int) int {
	if slot >= pageSlots {
		return -1
	}
	i, bit := position(slot)
	rest := p.words[i].covered &^ (bit - 1)
	if rest == 0 {
		later := p.nonEmpty >> i >> 1
		if later == 0 {
			return -1
		}
		i += 1 + uint(bits.TrailingZeros64(later))
		rest = p.words[i].covered
	}
	return int(i)*wordSlots + bits.TrailingZeros64(rest)
}

// Count adds delta to the number of ranges in each group of slots that r
// overlaps. r must overlap the page. A group's slots are touched while its
// count is positive.
func (p *Page) Count(r ipnum.Interval, delta int32) {
	if p.counts == nil {
		p.counts = new([pageSlots / groupSlots]int32)
	}
	r = r.Intersect(p.bounds)
	for group := p.Slot(r.From) / groupSlots; group <= p.Slot(r.To)/groupSlots; group++ {
		i, bit := position(group * groupSlots)
		slots := bit<<groupSlots - bit
		p.words[i].touched &^= slots
		if p.counts[group] += delta; p.counts[group] > 0 {
			p.words[i].touched |= slots
		}
	}
}
