// Package rangelist finds the first range in a list that covers or overlaps some
// addresses and is not known to be full. Unlike in an interval tree, "first" is
// by the caller's order, which is the order of an allocator's pools and ranges.
//
// The ranges are the leaves of a tree. Each node summarizes those below it, so a
// search skips a node in which no range can match:
//
//	level 1   [ 0-9 20-39,  room ]         [ 50-59, full ]
//	            /    |     \                  /      \
//	level 0   20-39  0-9   25-29 …         50-59    52-53 …
//	          full   room  full            full     full
//
// A search takes O(log² n) time, or O(log n) for one block among disjoint ranges.
// It may take longer if it asks for both addresses and room, and many ranges
// have one but not the other.
package rangelist

import (
	"math"
	"slices"
	"sort"

	"example.com/cidrplan/internal/ipnum"
)

const (
	logFanout = 3
	fanout    = 1 << logFanout
	// noLimit is the limit of a range that has not been marked full.
	noLimit = math.MaxUint8
)

// List is a fixed sequence of ranges, divided into consecutive sections.
type List struct {
	levels    [][]node  // the ranges first; the last level has at most fanout nodes
	starts    []int     // the position of each section, and then of the end
	sectionOf []int32   // by position
	disjoint  byAddress // nil if ranges overlap, or are few
	marked    int       // the number of ranges that are marked full
}

// A node summarizes one range, or up to fanout nodes of the level below.
type node struct {
	// outermost has the ranges that no other covers. Both ends are ascending.
	outermost []ipnum.Interval
	// union has the addresses of all the ranges, if they overlap so much that a
	// few intervals describe them. Otherwise it is nil.
	union  []ipnum.Interval
	limit  uint8 // no range has a free block of this order or more
	marked bool  // some range is marked full
}

// New returns a list of the ranges in sections, none of them marked full.
func New(sections [][]ipnum.Interval) *List {
	ranges := slices.Concat(sections...)
	l := &List{starts: make([]int, 1, len(sections)+1), sectionOf: make([]int32, 0, len(ranges))}
	for i, section := range sections {
		for range section {
			l.sectionOf = append(l.sectionOf, int32(i))
		}
		l.starts = append(l.starts, len(l.sectionOf))
	}
	if len(ranges) > fanout {
		l.disjoint = sortIfDisjoint(ranges)
	}
	level := make([]node, len(ranges))
	for i := range level {
		level[i] = node{outermost: ranges[i : i+1], limit: noLimit}
	}
	l.levels = [][]node{level}
	for width := fanout; len(level) > fanout; width *= fanout {
		level = parents(level)
		for i := range level {
			level[i].union = smallUnion(level[i].outermost, min(width, len(ranges)-i*width))
		}
		l.levels = append(l.levels, level)
	}
	return l
}

func parents(level []node) (above []node) {
	var ranges []ipnum.Interval
	for children := range slices.Chunk(level, fanout) {
		ranges = ranges[:0]
		for _, child := range children {
			ranges = append(ranges, child.outermost...)
		}
		above = append(above, node{outermost: slices.Clone(outermost(ranges)), limit: noLimit})
	}
	return above
}

// outermost sorts ranges in place, and drops those that another covers.
func outermost(ranges []ipnum.Interval) []ipnum.Interval {
	slices.SortFunc(ranges, func(a, b ipnum.Interval) int {
		if a.From != b.From {
			return a.From.Compare(b.From)
		}
		return b.To.Compare(a.To)
	})
	kept := ranges[:1]
	for _, r := range ranges[1:] {
		if kept[len(kept)-1].To.Less(r.To) {
			kept = append(kept, r)
		}
	}
	return kept
}

// smallUnion joins the overlapping ones of a node's outermost ranges. It returns
// nil unless that leaves at most fanout, and fewer than the node's count of ranges.
func smallUnion(outermost []ipnum.Interval, count int) []ipnum.Interval {
	union := []ipnum.Interval{outermost[0]}
	for _, r := range outermost {
		if last := &union[len(union)-1]; last.Overlaps(r) {
			last.To = r.To
		} else if union = append(union, r); len(union) > fanout {
			return nil
		}
	}
	if len(union) == count {
		return nil
	}
	return union
}

// Query selects the ranges that start at or before one address, end at or after
// another, and are not marked full for a block size.
type Query struct {
	// HasRoom, if not nil, reports whether addrs has a free block of the
	// query's order. A search uses it to rule out many overlapping ranges at
	// once, which would otherwise all be marked, and all be cleared by one release.
	HasRoom func(addrs ipnum.Interval) bool

	maxFrom, minTo ipnum.Uint128
	order          uint8
	markedOnly     bool // select the ranges that are marked full instead
}

// Covering selects the ranges that cover addrs and may have a free address.
func Covering(addrs ipnum.Interval) Query { return Query{maxFrom: addrs.From, minTo: addrs.To} }

// Overlapping selects the ranges that overlap addrs and may have a free block of
// this order.
func Overlapping(addrs ipnum.Interval, order uint8) Query {
	return Query{maxFrom: addrs.To, minTo: addrs.From, order: order}
}

func (n *node) matches(q *Query) bool {
	if q.markedOnly && !n.marked || !q.markedOnly && n.limit <= q.order {
		return false
	}
	return n.hasAddrs(q) && (n.union == nil || q.HasRoom == nil || slices.ContainsFunc(n.union, q.HasRoom))
}

func (n *node) hasAddrs(q *Query) bool {
	ranges := n.outermost
	if q.maxFrom.Less(ranges[0].From) || ranges[len(ranges)-1].To.Less(q.minTo) {
		return false
	}
	if !ranges[0].To.Less(q.minTo) {
		return true
	}
	// Of the ranges that start early enough, the last one ends latest.
	count := sort.Search(len(ranges), func(i int) bool { return q.maxFrom.Less(ranges[i].From) })
	return !ranges[count-1].To.Less(q.minTo)
}

// next returns the first position in [from, to) that q selects, or to.
func (l *List) next(from, to int, q *Query) int {
	end := to
	if l.disjoint != nil {
		from, end = l.disjoint.narrow(from, to, q)
	}
	level, i := 0, from
	if end-from > 1 {
		level, i = l.highest(0, from)
	}
	for i<<(level*logFanout) < end {
		switch {
		case !l.levels[level][i].matches(q):
			level, i = l.highest(level, i+1)
		case level == 0:
			return i
		default:
			level, i = level-1, i*fanout
		}
	}
	return to
}

// highest returns the highest node that starts where node i of this level does.
func (l *List) highest(level, i int) (int, int) {
	for i%fanout == 0 && level+1 < len(l.levels) {
		level, i = level+1, i/fanout
	}
	return level, i
}

// NextSection returns the first section, from section from on, that has a range
// that q selects. If none does, it returns the number of sections.
func (l *List) NextSection(from int, q *Query) int {
	if i := l.next(l.starts[from], len(l.sectionOf), q); i < len(l.sectionOf) {
		return int(l.sectionOf[i])
	}
	return len(l.starts) - 1
}

// HasFull reports whether any range is marked full.
func (l *List) HasFull() bool { return l.marked > 0 }

// ClearFull removes the mark from each range that overlaps freed.
func (l *List) ClearFull(freed ipnum.Interval) {
	q, end := Query{maxFrom: freed.To, minTo: freed.From, markedOnly: true}, len(l.sectionOf)
	for i := l.next(0, end, &q); i < end; i = l.next(i+1, end, &q) {
		l.setLimit(i, noLimit)
		l.marked--
	}
}

// setLimit changes the limit of the range at position i, and the summaries above it.
func (l *List) setLimit(i int, limit uint8) {
	marked := limit != noLimit
	for _, level := range l.levels {
		if level[i].limit == limit && level[i].marked == marked {
			return
		}
		level[i].limit, level[i].marked = limit, marked
		i /= fanout
		for _, sibling := range level[i*fanout : min((i+1)*fanout, len(level))] {
			limit, marked = max(limit, sibling.limit), marked || sibling.marked
		}
	}
}

// Section is a view of one section of a List. Its positions start at 0.
type Section struct {
	list  *List
	start int
}

// Section returns section i.
func (l *List) Section(i int) Section { return Section{l, l.starts[i]} }

// Next returns the first position in [from, to) that q selects, or to.
func (s Section) Next(from, to int, q *Query) int {
	return s.list.next(s.start+from, s.start+to, q) - s.start
}

// MarkFull records that the range at position i has no free block of this order
// or more, until [List.ClearFull].
func (s Section) MarkFull(i int, order uint8) {
	leaf := &s.list.levels[0][s.start+i]
	if !leaf.marked {
		s.list.marked++
	}
	s.list.setLimit(s.start+i, min(order, leaf.limit))
}
