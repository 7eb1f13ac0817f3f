package ipam_test

import (
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
	"example.com/cidrplan/ipam"
)

// A world is one prefix per family, in which pools, held blocks and reservations
// are drawn so that they often collide. It has 2^worldBits smallest blocks:
// few enough for the model to list, and enough for two levels of the bitmap.
type world struct {
	prefixes  map[cidr.Family]netip.Prefix
	poolNames []string
	// A crowded world has many small pools, mostly of one block size, so that
	// the pool indexes have several levels and pools fill up.
	crowded bool
}

const worldBits = 9

var (
	owners   = rapid.StringMatching(`[a-l]`)
	families = rapid.SampledFrom([][]cidr.Family{{cidr.IPv4}, {cidr.IPv6}, {cidr.IPv4, cidr.IPv6}, {cidr.IPv6, cidr.IPv4}})
)

func drawWorld(t *rapid.T, crowded bool) world {
	draw := func(label string, texts ...string) netip.Prefix {
		return netip.MustParsePrefix(rapid.SampledFrom(texts).Draw(t, label))
	}
	w := world{poolNames: []string{"p", "q", "r"}, crowded: crowded}
	if crowded {
		w.poolNames = strings.Split("abcdefghijklmnopqrstuvwx", "")
	}
	w.prefixes = map[cidr.Family]netip.Prefix{
		cidr.IPv4: draw("IPv4 world", "10.0.0.0/23", "0.0.0.0/23", "255.255.254.0/23", "10.0.0.0/18", "0.0.0.0/0"),
		cidr.IPv6: draw("IPv6 world", "2001:db8::/119", "::/119", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:fe00/119", "2001:db8::/60", "::/0"),
	}
	return w
}

// sometimes is true about once in n draws, and shrinks to false.
func sometimes(t *rapid.T, n uint64, label string) bool {
	return rapid.Uint64().Draw(t, label)*0x9e3779b97f4a7c15>>32%n == 1
}

func (w world) length(t *rapid.T, f cidr.Family) int {
	if w.crowded && !sometimes(t, 8, "odd size") {
		return w.prefixes[f].Bits() + worldBits
	}
	return w.prefixes[f].Bits() + worldBits - rapid.IntRange(0, worldBits-1).Draw(t, "size")
}

func (w world) block(t *rapid.T, f cidr.Family) netip.Prefix {
	last := uint64(1<<worldBits - 1)
	if w.crowded {
		last = 15
	}
	smallest, err := cidr.Subnet(w.prefixes[f], w.prefixes[f].Bits()+worldBits, rapid.Uint64Range(0, last).Draw(t, "index"))
	if err != nil {
		t.Fatal(err)
	}
	return netip.PrefixFrom(smallest.Addr(), w.length(t, f)).Masked()
}

func (w world) span(t *rapid.T, f cidr.Family) cidr.Range {
	a := w.block(t, f)
	if rapid.Bool().Draw(t, "is a prefix") {
		return cidr.RangeOfPrefix(a)
	}
	b := w.block(t, f)
	if b.Addr().Less(a.Addr()) {
		a, b = b, a
	}
	return cidr.RangeFrom(a.Addr(), netipx.PrefixLastIP(b))
}

func (w world) spans(t *rapid.T, most int) (ranges []cidr.Range) {
	for range rapid.IntRange(0, most).Draw(t, "ranges") {
		ranges = append(ranges, w.span(t, iptest.Family().Draw(t, "family")))
	}
	return ranges
}

// cidrs draws what an owner holds: mostly in the world, sometimes anywhere or empty.
func (w world) cidrs(t *rapid.T) cidr.DualStack {
	if sometimes(t, 10, "empty") {
		return cidr.DualStack{}
	}
	var texts []string
	for _, f := range families.Draw(t, "families") {
		p := w.block(t, f)
		if sometimes(t, 8, "outside") {
			p = iptest.Prefix(f).Draw(t, "prefix")
		} else if sometimes(t, 8, "tiny") {
			p = netip.PrefixFrom(p.Addr(), rapid.IntRange(p.Bits(), f.BitLen()).Draw(t, "length"))
		}
		texts = append(texts, p.String())
	}
	return cidr.MustParseDualStack(texts...)
}

func (w world) pool(t *rapid.T, name string) ipam.Pool {
	p := ipam.Pool{
		Name: name, IPv4Bits: w.length(t, cidr.IPv4), IPv6Bits: w.length(t, cidr.IPv6),
		Draining: sometimes(t, 5, "draining"), Manual: sometimes(t, 6, "manual"),
		Order:    ipam.Order(rapid.IntRange(0, int(ipam.Spread)).Draw(t, "order")),
		SkipEnds: rapid.Bool().Draw(t, "skipEnds"), SkipZeroAnd255: rapid.Bool().Draw(t, "skipZeroAnd255"),
	}
	for _, f := range families.Draw(t, "families") {
		for range rapid.IntRange(1, 3).Draw(t, "ranges") {
			p.Ranges = append(p.Ranges, w.span(t, f))
		}
	}
	if w.crowded && !sometimes(t, 6, "odd flags") {
		p.Draining, p.Manual, p.SkipZeroAnd255 = false, false, w.prefixes[cidr.IPv4].Addr().IsUnspecified()
	}
	if rapid.Bool().Draw(t, "excludes") {
		p.Exclude = w.spans(t, 4)
	}
	return p
}

// config draws a change of old, which may be invalid.
func (w world) config(t *rapid.T, old ipam.Config) ipam.Config {
	cfg := ipam.Config{Reserved: w.spans(t, 2)}
	for _, name := range rapid.Permutation(w.poolNames).Draw(t, "names") {
		i := slices.IndexFunc(old.Pools, func(p ipam.Pool) bool { return p.Name == name })
		switch {
		case sometimes(t, 4, "absent"):
		case i >= 0 && rapid.Bool().Draw(t, "kept"):
			kept := old.Pools[i]
			kept.Draining = !w.crowded && sometimes(t, 3, "draining")
			kept.Ranges = rapid.Permutation(kept.Ranges).Draw(t, "ranges")
			if sometimes(t, 3, "other exclusions") {
				kept.Exclude = w.spans(t, 4)
			}
			cfg.Pools = append(cfg.Pools, kept)
		default:
			// One invalid pool among so many would spoil nearly every config.
			if p := w.pool(t, name); !w.crowded || validConfig(pools(p)) {
				cfg.Pools = append(cfg.Pools, p)
			}
		}
	}
	return cfg
}

func (w world) request(t *rapid.T) ipam.Request {
	req := ipam.Request{Owner: owners.Draw(t, "owner")}
	if sometimes(t, 4, "names pools") {
		req.Pools = rapid.SliceOfN(rapid.SampledFrom(append([]string{"unknown"}, w.poolNames...)), 0, 3).Draw(t, "pools")
	}
	if sometimes(t, 4, "names families") {
		if req.Families = families.Draw(t, "families"); sometimes(t, 10, "no families") {
			req.Families = []cidr.Family{}
		}
	}
	if sometimes(t, 4, "names lengths") {
		req.IPv4Bits, req.IPv6Bits = w.length(t, cidr.IPv4), w.length(t, cidr.IPv6)
	}
	if sometimes(t, 4, "restricts") {
		req.Within = append([]cidr.Range{}, w.spans(t, 3)...)
		if rapid.Bool().Draw(t, "leaves a family free") {
			req.Within = append(req.Within, rapid.SampledFrom(everywhere()).Draw(t, "free family"))
		}
	}
	return req
}

// listing draws what New or Sync is given.
func (w world) listing(t *rapid.T, held map[string]ipam.Allocation) (listed []ipam.Allocation) {
	for _, owner := range rapid.SliceOfDistinct(owners, rapid.ID).Draw(t, "listed") {
		a := ipam.Allocation{Owner: owner, CIDRs: held[owner].CIDRs, Status: ipam.Foreign}
		if rapid.Bool().Draw(t, "differs") {
			a.CIDRs = w.cidrs(t)
		}
		if rapid.Bool().Draw(t, "hinted") {
			a.Pool = rapid.SampledFrom(w.poolNames).Draw(t, "hint")
		}
		listed = append(listed, a)
	}
	return listed
}
