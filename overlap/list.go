package overlap

// A list is a sorted run of ranges that can be searched by their ends, although
// those are not in order where ranges nest. A range "reaches" an address if it
// ends at or above it. The zero value is empty.
//
// The first range that reaches a query's start decides whether there is an
// overlap: those before it end too soon, and those after it start no sooner.
type list[P packed] struct {
	// ranges ends in a sentinel that reaches every address.
	ranges []P
	// maxEnds[0] has the highest end of each group of ranges, and each further
	// level the highest of each group below it, up to a single group. With
	// groups of two:
	//
	//	ends of ranges  9 2 3 4 5 12 7 8
	//	maxEnds[0]       9   4   12   8
	//	maxEnds[1]         9       12
	maxEnds [][]number
	hints   directory
}

// groupSize is the number of ranges, or of ends on one level, under an end on the next.
const groupSize = 8

// newList takes ownership of sorted, which is not empty and should have room for one more.
func newList[P packed](sorted []P) list[P] {
	var sentinel P
	pack(&sentinel, bounds{From: highest(), To: highest()})
	l := list[P]{ranges: append(sorted, sentinel)}
	level := make([]number, (len(l.ranges)+groupSize-1)/groupSize)
	for i := range level {
		level[i] = highestEnd(l.ranges[i*groupSize : min((i+1)*groupSize, len(l.ranges))])
	}
	l.hints.root = addGrid(&l.hints, sorted, 0, maxGridDepth)
	l.maxEnds = append(l.maxEnds, level)
	for len(level) > groupSize {
		above := make([]number, (len(level)+groupSize-1)/groupSize)
		for i, end := range level {
			above[i/groupSize] = larger(above[i/groupSize], end)
		}
		l.maxEnds, level = append(l.maxEnds, above), above
	}
	return l
}

// merged returns a list of the same addresses in which ranges that touch are
// joined, or l itself if that would not halve it.
func (l *list[P]) merged() list[P] {
	ranges := l.ranges[:len(l.ranges)-1]
	count, reach := 1, endOf(&ranges[0])
	for i := range ranges {
		count += oneIf(hasGap(reach, startOf(&ranges[i])))
		if count > len(ranges)/2 {
			return *l
		}
		reach = larger(reach, endOf(&ranges[i]))
	}
	joined := make([]P, count, count+1)
	last, run := 0, unpack(&ranges[0])
	for i := range ranges {
		if start := startOf(&ranges[i]); hasGap(run.To, start) {
			last, run.From = last+1, start
		}
		run.To = larger(run.To, endOf(&ranges[i]))
		pack(&joined[last], run)
	}
	return newList(joined)
}

// hasGap reports whether there is an address above end and below start.
func hasGap(end, start number) bool { return end.Less(start) && end.Next() != start }

// first returns the position of the first range that overlaps q, if any does.
func (l *list[P]) first(q bounds) (i int, found bool) {
	ranges := l.ranges
	if len(ranges) == 0 {
		return 0, false
	}
	i = l.hints.lookup(q.From)
	// A hint is rarely more than two short. Stepping without a branch avoids a
	// misprediction, and lets the cache misses of successive queries overlap.
	i += oneIf(endsBefore(&ranges[i], q.From))
	i += oneIf(endsBefore(&ranges[i], q.From))
	if endsBefore(&ranges[i], q.From) {
		return l.next(i, q)
	}
	return i, i < len(ranges)-1 && !startsAfter(&ranges[i], q.To)
}

// next is first for the ranges from i on. Its time is logarithmic in the distance
// to the first that reaches q, and the sentinel ensures that there is one.
func (l *list[P]) next(i int, q bounds) (int, bool) {
	for endsBefore(&l.ranges[i], q.From) {
		if i++; i%groupSize == 0 {
			i = nextGroup(l.maxEnds, i/groupSize, q.From) * groupSize
		}
	}
	return i, i < len(l.ranges)-1 && !startsAfter(&l.ranges[i], q.To)
}

// nextGroup does for the ends in levels[0] what next does for ranges.
func nextGroup(levels [][]number, i int, n number) int {
	for ends := levels[0]; ends[i].Less(n); {
		if i++; i%groupSize == 0 {
			i = nextGroup(levels[1:], i/groupSize, n) * groupSize
		}
	}
	return i
}

// oneIf compiles to code without a branch.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
