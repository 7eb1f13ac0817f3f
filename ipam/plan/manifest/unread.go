package manifest

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"example.com/cidrplan/ipam/plan"
)

// The search for mentions skips larger files, which are data, and stops at the total.
// Opening a file counts as openingCost bytes.
const maxSearchedFile, maxSearched, openingCost = 1 << 20, 64 << 20, 4 << 10

// maxMentions is how many files a gap names.
const maxMentions = 20

// rangeKeys match the names that tools, their Terraform providers and scripts give the
// ranges, in lower case and with no "-" or "_".
var rangeKeys = map[plan.Role]*regexp.Regexp{
	plan.RolePod: regexp.MustCompile(`pods?(network|ip|ipv[46]|v[46]|secondary)*(cidr|subnet|range)|podnet(work)?s?\b|cluster(ipv[46]|secondary)?(cidr|range)|` +
		`clusternetwork\W*[:=]|(range|cidr)(for)?pods\b|ipv[46]poolcidr|calicopoolcidr`),
	plan.RoleService: regexp.MustCompile(`(services?|svc)(network|cluster|ip|ipv[46]|v[46]|secondary)*(cidr|subnet|range)|svcnets?\b|kubeserviceaddresses|` +
		`(cluster|service)network\W*[:=]|(range|cidr)(for)?services\b`),
}

var prefixText = regexp.MustCompile(`(\d\.\d+\.\d+|::)/\d`)

// variableUsed matches a reference with no default, which uses a range and does not set it.
var variableUsed = regexp.MustCompile(`\$\{\w+\}`)

// A mention is a line that has the key of a range.
type mention struct {
	role plan.Role
	at   plan.Source
	rank int // the lowest is the likeliest to set the range
}

// whereRangesMayBe returns a gap for each range that in lacks and that its unread files
// mention. [plan.Unchecked] adds their Sources to its own.
func (b *bundle) whereRangesMayBe(in *Input) (gaps []plan.Gap) {
	unread := slices.Concat(in.Skipped, b.others)
	for _, g := range in.Cluster.Gaps {
		for _, s := range g.Sources {
			if g.Check == plan.GapUnresolvedValue {
				unread = append(unread, s.File)
			}
		}
	}
	if len(unread) == 0 {
		return nil
	}
	slices.Sort(unread)
	unread = slices.Compact(unread)
	for _, g := range plan.Unchecked(in.Cluster) {
		role, isRange := map[string]plan.Role{plan.GapPodRange: plan.RolePod, plan.GapServiceRange: plan.RoleService}[g.Check]
		if !isRange {
			continue
		}
		var found []mention
		for _, name := range unread {
			for _, m := range b.mentionsIn(name) {
				if m.role == role {
					found = append(found, m)
				}
			}
		}
		slices.SortStableFunc(found, func(a, b mention) int { return cmp.Compare(a.rank, b.rank) })
		g.Role, g.Sources = role, nil
		for _, m := range found[:min(len(found), maxMentions)] {
			g.Sources = append(g.Sources, m.at)
		}
		if len(found) > 0 {
			gaps = append(gaps, g)
		}
	}
	return gaps
}

// mentionsIn returns the likeliest line of a file for each range.
func (l *loader) mentionsIn(name string) []mention {
	if found, ok := l.mentions[name]; ok {
		return found
	}
	data, isLoaded := l.loaded[name]
	if !isLoaded && l.searched < maxSearched {
		data, _ = readLimited(l.fsys, name, maxSearchedFile) // It was not to be read anyway.
		l.searched += len(data) + openingCost
	}
	var found []mention
	if len(data) <= maxSearchedFile && bytes.IndexByte(data, 0) < 0 {
		found = findMentions(name, data)
	}
	l.mentions[name] = found
	return found
}

func findMentions(name string, data []byte) (found []mention) {
	isProse := slices.Contains([]string{".md", ".mdx", ".rst", ".adoc", ".txt", ".html"}, extension(name))
	best, number := map[plan.Role]mention{}, 0
	for line := range bytes.Lines(bytes.ToLower(data)) {
		number++
		if !slices.ContainsFunc([]string{"pod", "cluster", "service", "svc", "pool"}, func(s string) bool { return bytes.Contains(line, []byte(s)) }) ||
			!slices.ContainsFunc([]string{"cidr", "net", "range", "addresses"}, func(s string) bool { return bytes.Contains(line, []byte(s)) }) {
			continue // The expressions are far slower.
		}
		line = variableUsed.ReplaceAll(line, []byte("$$"))
		line = bytes.TrimSpace(slices.DeleteFunc(line, func(c byte) bool { return c == '-' || c == '_' }))
		rank := 0
		if isProse || line[0] == '#' || bytes.HasPrefix(line, []byte("//")) {
			rank = 2
		}
		if !prefixText.Match(line) {
			rank++
		}
		for role, key := range rangeKeys {
			// Prose and comments count only with a range, and a bare key in a schema not at all.
			if m, ok := best[role]; rank < 3 && (!ok || rank < m.rank) && key.Match(line) {
				best[role] = mention{role, plan.Source{File: name, Line: number}, rank}
			}
		}
	}
	for _, m := range best {
		if !bytes.Contains(data, []byte("openAPIV3Schema")) {
			found = append(found, m)
		}
	}
	return found
}
