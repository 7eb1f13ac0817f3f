package overlap

import "example.com/cidrplan/internal/ipnum"

// indexPart holds an Index's entries of one family. The zero value is empty.
type indexPart[V any, P packed] struct {
	entries list[P]
	values  []V // in the order of entries
}

func (p *indexPart[V, P]) fill(entries []Entry[V], order []sortKey) {
	if len(order) == 0 {
		return
	}
	ranges := make([]P, len(order), len(order)+1)
	values := make([]V, len(order))
	for i, key := range order {
		e := &entries[key.position()]
		b, _ := boundsOf(&e.Range)
		pack(&ranges[i], b)
		values[i] = e.Value
	}
	p.entries, p.values = newList(ranges), values
}

// search returns false if yield did.
func (p *indexPart[V, P]) search(q bounds, f ipnum.Family, yield func(Entry[V]) bool) bool {
	var e Entry[V]
	for i, found := p.entries.first(q); found; i, found = p.entries.next(i+1, q) {
		r := &p.entries.ranges[i]
		if e.set(bounds{From: startOf(r), To: endOf(r)}, f, p.values[i]); !yield(e) {
			return false
		}
		if startsAfter(&p.entries.ranges[i+1], q.To) {
			break // as most searches do, without the cost of a call
		}
	}
	return true
}

// conflicts returns false if yield did.
func (p *indexPart[V, P]) conflicts(f ipnum.Family, yield func(Conflict[V]) bool) bool {
	var c Conflict[V]
	ranges := p.entries.ranges[:len(p.values)]
	for i := range ranges {
		// No later entry starts before this one, so those that start by its end overlap it.
		end := endOf(&ranges[i])
		for j := i + 1; j < len(ranges) && !startsAfter(&ranges[j], end); j++ {
			c.A.set(unpack(&ranges[i]), f, p.values[i])
			if c.setB(unpack(&ranges[j]), p.values[j]); !yield(c) {
				return false
			}
		}
	}
	return true
}
