package blockmap

import "example.com/cidrplan/internal/ipnum"

// Page returns the page that contains a, or nil.
func (m *Map) Page(a ipnum.Uint128) *Page { return m.pages.find(a.Rsh(m.order + pageOrder)) }

// AddPage adds an empty page for a, which has none. It returns nil if the page
// would collide with too many others, so that no input can make lookups slow.
func (m *Map) AddPage(a ipnum.Uint128) *Page {
	t := &m.pages
	if t.len*cellsPerPage >= len(t.cells) {
		t.resize(t.bits + 1)
	}
	id := a.Rsh(m.order + pageOrder)
	if _, probes := t.probe(id, nil); probes > maxProbes {
		return nil
	}
	page := &Page{id: id, order: m.order, host: m.host, bounds: m.PageAround(a)}
	t.add(page)
	return page
}

// RemovePage removes one of the Map's pages.
func (m *Map) RemovePage(page *Page) {
	cell, _ := m.pages.probe(page.id, page)
	*cell = nil
	m.pages.len--
}

// A pageTable is a hash table of pages by id, with linear probing. A Go map
// would take longer than all the rest of a query.
type pageTable struct {
	cells  []*Page // 2^bits of them
	bits   uint
	len    int
	probes uint64 // the most that any page has needed
}

const (
	minTableBits = 4
	// cellsPerPage keeps the table so empty that the first probe nearly always
	// hits. A cell is tiny beside a page.
	cellsPerPage = 8
	maxProbes    = 8
)

func (t *pageTable) find(id ipnum.Uint128) *Page {
	hash := id.Hash(t.bits)
	for i := range t.probes {
		if p := t.cells[(hash+i)&uint64(len(t.cells)-1)]; p != nil && p.id == id {
			return p
		}
	}
	return nil
}

// probe returns the first cell for id that holds want, and the probes it took.
func (t *pageTable) probe(id ipnum.Uint128, want *Page) (cell **Page, probes uint64) {
	for hash := id.Hash(t.bits); ; probes++ {
		if cell = &t.cells[(hash+probes)&uint64(len(t.cells)-1)]; *cell == want {
			return cell, probes + 1
		}
	}
}

func (t *pageTable) add(page *Page) {
	cell, probes := t.probe(page.id, nil)
	*cell, t.probes = page, max(t.probes, probes)
	t.len++
}

func (t *pageTable) resize(bits uint) {
	old := t.cells
	*t = pageTable{cells: make([]*Page, 1<<bits), bits: bits}
	for _, page := range old {
		if page != nil {
			t.add(page)
		}
	}
}
