package manifest

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/internal/phrase"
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

var (
	prefixText = regexp.MustCompile(`(\d\.\d+\.\d+|::)/\d`)
	prefixWord = regexp.MustCompile(`[\da-f][\da-f.:]+/\d+`)
	// keyValue matches the end of a key's name, and the prefixes that follow it.
	keyValue = regexp.MustCompile(`^([a-z]\w*)?\W+([\da-f.:]+/\d+\W*)+`)
)

// sampleFile matches the path of a test or an example, which sets up no real cluster.
var sampleFile = regexp.MustCompile(`(^|/)(molecule|tests?|testdata|examples?)/|\.(example|sample)(\.\w+)?$`)

// variableUsed matches a reference with no default, which uses a range and does not set it.
var variableUsed = regexp.MustCompile(`\$\{\w+\}`)

// A mention is a line that has the key of a range.
type mention struct {
	role plan.Role
	at   plan.Source
	rank int          // the lowest is the likeliest to set the range
	sets []cidr.Range // the key's value, if it is written there and not in prose, a comment or a sample
}

// whereRangesMayBe returns the gaps of the ranges that in's unread files mention: where in
// lacks the range, whose Sources [plan.Unchecked] adds to its own, or only has a default.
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
	unchecked := plan.Unchecked(in.Cluster)
	for _, role := range []plan.Role{plan.RolePod, plan.RoleService} {
		var g plan.Gap
		networks := slices.DeleteFunc(slices.Clone(in.Cluster.Networks), func(n plan.Network) bool { return n.Role != role })
		switch i := slices.IndexFunc(unchecked, func(g plan.Gap) bool { return g.Role == role }); {
		case i < 0 && len(networks) > 0 && !slices.ContainsFunc(networks, func(n plan.Network) bool { return !n.Default }):
			g = doubtedDefault(networks, b.mentionsOf(role, unread))
		case i >= 0 && (unchecked[i].Check == plan.GapPodRange || unchecked[i].Check == plan.GapServiceRange):
			g = unchecked[i]
			g.Sources = placesOf(b.mentionsOf(role, unread))
		}
		if len(g.Sources) > 0 {
			gaps = append(gaps, g)
		}
	}
	return gaps
}

// doubtedDefault returns the gap for the mentions that give another range than the defaults.
func doubtedDefault(defaults []plan.Network, found []mention) plan.Gap {
	isOther := func(r cidr.Range) bool {
		return !slices.ContainsFunc(defaults, func(n plan.Network) bool { return n.Range == r })
	}
	places := placesOf(slices.DeleteFunc(found, func(m mention) bool { return !slices.ContainsFunc(m.sets, isOther) }))
	role := defaults[0].Role
	return plan.Gap{
		Check: plan.GapUnresolvedValue, Role: role, Sources: places,
		Reason: "the " + string(role) + " range was taken to be the default, " + defaults[0].Range.String() +
			", but another is set in " + phrase.List(places, plan.Source.String) + ", which could not be read",
		Fix: "leave out that file, if it is not this cluster's",
	}
}

// placesOf returns the likeliest line of each of the first files.
func placesOf(found []mention) (places []plan.Source) {
	found = distinct.By(found, func(m mention) string { return m.at.File })
	for _, m := range found[:min(len(found), maxMentions)] {
		places = append(places, m.at)
	}
	return places
}

// mentionsOf returns those of a range in the files, the likeliest first.
func (l *loader) mentionsOf(role plan.Role, files []string) (found []mention) {
	for _, name := range files {
		for _, m := range l.mentionsIn(name) {
			if m.role == role {
				found = append(found, m)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b mention) int { return cmp.Compare(a.rank, b.rank) })
	return found
}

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
	if len(data) <= maxSearchedFile && bytes.IndexByte(data, 0) < 0 && !bytes.Contains(data, []byte("openAPIV3Schema")) {
		found = findMentions(name, data)
	}
	l.mentions[name] = found
	return found
}

func findMentions(name string, data []byte) (found []mention) {
	isProse := slices.Contains([]string{".md", ".mdx", ".rst", ".adoc", ".txt", ".html"}, extension(name))
	isSample, number := sampleFile.MatchString(name), 0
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
		if rank == 3 { // Prose and comments count only with a range.
			continue
		}
		for role, key := range rangeKeys {
			for _, at := range key.FindAllIndex(line, maxMentions) {
				m := mention{role: role, at: plan.Source{File: name, Line: number}, rank: rank}
				if rank == 0 && !isSample {
					m.sets = rangesAfter(line[at[1]:])
				}
				found = append(found, m)
			}
		}
	}
	return found
}

// rangesAfter returns the value of a key, from the text that follows it.
func rangesAfter(text []byte) (ranges []cidr.Range) {
	for _, word := range prefixWord.FindAll(keyValue.Find(text), -1) {
		if r, err := cidr.ParseRange(string(word)); err == nil {
			ranges = append(ranges, r)
		}
	}
	return ranges
}
