package overlap

// A list is a sorted, non-empty run of ranges that can be searched by their
// ends, although those are not in order where ranges nest. A range "reaches" an
// address if it ends at or above it.
//
// The first range that reaches a query's start decides whether there is an
// overlap: those before it end too soon, and those after it start no sooner.
type list struct {
	// ranges ends in a sentinel that reaches every address.
	ranges []bounds
	// peaks[0] has the highest end of each group of ranges, and each further
	// level the highest of each group below it, up to a single group.
	peaks [][]number
	hints directory
}

// groupSize is the number of ranges, or of peaks, under one peak.
const groupSize = 8

func newList(sorted []bounds) list {
	l := list{hints: newDirectory(sorted), ranges: append(sorted, bounds{highest(), highest()})}
	level := make([]number, (len(l.ranges)+groupSize-1)/groupSize)
	for i, r := range l.ranges {
		level[i/groupSize] = larger(level[i/groupSize], r.to)
	}
	l.peaks = append(l.peaks, level)
	for len(level) > groupSize {
		above := make([]number, (len(level)+groupSize-1)/groupSize)
		for i, peak := range level {
			above[i/groupSize] = larger(above[i/groupSize], peak)
		}
		l.peaks, level = append(l.peaks, above), above
	}
	return l
}

// merged returns a list of the same addresses in which ranges that touch are
// joined, or l itself if that would not halve it.
func (l *list) merged() list {
	ranges := l.ranges[:len(l.ranges)-1]
	count, reach := 1, ranges[0].to
	for _, r := range ranges {
		count += oneIf(apart(reach, r.from))
		reach = larger(reach, r.to)
	}
	if count > len(ranges)/2 {
		return *l
	}
	joined := append(make([]bounds, 0, count+1), ranges[0])
	for _, r := range ranges {
		if last := &joined[len(joined)-1]; apart(last.to, r.from) {
			joined = append(joined, r)
		} else {
			last.to = larger(last.to, r.to)
		}
	}
	return newList(joined)
}

// apart reports whether there is an address above end and below start.
func apart(end, start number) bool { return end.Less(start) && end.Next() != start }

func (l *list) overlaps(q bounds) bool { return l.startsBy(l.first(q.from), q.to) }

// startsBy reports whether there is a range i, and it starts at or below n.
func (l *list) startsBy(i int, n number) bool {
	return oneIf(i < len(l.ranges)-1)&^oneIf(n.Less(l.ranges[i].from)) != 0
}

// first returns the position of the first range that reaches n.
func (l *list) first(n number) int {
	i := l.hints.lookup(n)
	// A hint is seldom more than two short. Stepping without a branch spares a
	// misprediction, and lets the cache misses of successive queries overlap.
	i += oneIf(l.ranges[i].to.Less(n))
	i += oneIf(l.ranges[i].to.Less(n))
	if l.ranges[i].to.Less(n) {
		return l.next(i, n)
	}
	return i
}

// next returns the position of the first range from i on that reaches n, in
// time logarithmic in the distance. The sentinel ensures that there is one.
func (l *list) next(i int, n number) int {
	for l.ranges[i].to.Less(n) {
		if i++; i%groupSize == 0 {
			i = nextPeak(l.peaks, i/groupSize, n) * groupSize
		}
	}
	return i
}

// nextPeak does for the peaks of levels[0] what next does for ranges.
func nextPeak(levels [][]number, i int, n number) int {
	for peaks := levels[0]; peaks[i].Less(n); {
		if i++; i%groupSize == 0 {
			i = nextPeak(levels[1:], i/groupSize, n) * groupSize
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
