package overlap

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"example.com/cidrplan/internal/ipnum"
)

// A sortKey stands for an entry while it is sorted: the low half is its
// position, and the high half the bits of its start by which it is being sorted.
// Moving these, and not whole entries, keeps the sort within the CPU's cache.
type sortKey uint64

func (k sortKey) position() uint32 { return uint32(k) }
func (k sortKey) window() uint32   { return uint32(k >> 32) }

const (
	// minRadixSort is the fewest keys for which counting beats comparing.
	minRadixSort = 32
	maxDigitBits = 12
)

// sortEntries returns the positions of each family's entries, in their order.
func sortEntries[V any](entries []Entry[V]) (orders [2][]sortKey, err error) {
	// IPv4 fills keys from the front and IPv6 from the back.
	keys := make([]sortKey, len(entries))
	front, back := 0, len(keys)
	for i := range entries {
		switch _, f := boundsOf(&entries[i].Range); f {
		case ipnum.V4:
			keys[front] = sortKey(i)
			front++
		case ipnum.V6:
			back--
			keys[back] = sortKey(i)
		default:
			return orders, zeroRangeError(fmt.Sprintf("entries[%d].Range", i))
		}
	}
	slices.Reverse(keys[back:])
	orders = [2][]sortKey{keys[:front], keys[back:]}
	s := sorter[V]{entries, make([]sortKey, max(len(orders[0]), len(orders[1])))}
	s.sort(orders[0])
	s.sort(orders[1])
	return orders, nil
}

type sorter[V any] struct {
	entries []Entry[V]
	scratch []sortKey
}

func (s *sorter[V]) start(k sortKey) number {
	b, _ := boundsOf(&s.entries[k.position()].Range)
	return b.From
}

// sort orders the keys by the leading bits in which their starts differ, and
// then each run that those bits leave tied.
func (s *sorter[V]) sort(keys []sortKey) {
	var differing number
	if len(keys) >= minRadixSort {
		first := s.start(keys[0])
		for _, k := range keys {
			differing = differing.Or(s.start(k).Xor(first))
		}
	}
	if differing.IsZero() {
		slices.SortFunc(keys, s.compare)
		return
	}
	// Two digits give some 32 times more windows than keys, so ties are rare.
	digitBits := uint(min(bits.Len(uint(len(keys)))/2+3, maxDigitBits))
	shift := max(differing.Len(), 2*digitBits) - 2*digitBits
	for i, k := range keys {
		keys[i] = sortKey(s.start(k).Rsh(shift).Lo<<32) | sortKey(k.position())
	}
	scratch := s.scratch[:len(keys)]
	sortByDigit(scratch, keys, 0, digitBits)
	sortByDigit(keys, scratch, digitBits, digitBits)

	for len(keys) > 0 {
		tied := 1
		for tied < len(keys) && keys[tied].window() == keys[0].window() {
			tied++
		}
		if tied > 1 {
			s.sort(keys[:tied])
		}
		keys = keys[tied:]
	}
}

func (s *sorter[V]) compare(a, b sortKey) int {
	i, j := a.position(), b.position()
	return cmp.Or(s.entries[i].Range.Compare(s.entries[j].Range), cmp.Compare(i, j))
}

// sortByDigit copies src to dst in the order of some bits of the window, and
// otherwise in the order of src.
func sortByDigit(dst, src []sortKey, shift, width uint) {
	var table [1 << maxDigitBits]uint32
	next := table[:1<<width]
	mask := uint32(len(next) - 1)
	for _, k := range src {
		next[k.window()>>shift&mask]++
	}
	total := uint32(0)
	for digit, count := range next {
		next[digit] = total
		total += count
	}
	for _, k := range src {
		at := &next[k.window()>>shift&mask]
		dst[*at] = k
		*at++
	}
}
