package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// A setting is something of which a cluster has one value. Its text is how
// messages name it.
type setting string

// A rank says how a claim stands to the other claims on its setting.
type rank uint8

const (
	byDefault rank = iota // no one wrote it
	stated                // a config says it
	patched               // a patch says it, which is meant to override a config
	running               // it is what the component itself is started with
)

// A claim is what one place says of a setting. The zero claim is none.
type claim struct {
	at   tree.Node
	rank rank
	text string // for comparing; empty if the value could not be read

	// Of a list of ranges:
	networks []plan.Network
	tool     plan.Component // whose config or patch it is in
}

// made reports whether c is a claim at all, readable or not.
func (c claim) made() bool { return c.at.Exists() }

// value returns the node that holds the value, or an empty one if it is unknown.
func (c claim) value() tree.Node {
	if c.text == "" {
		return tree.Node{}
	}
	return c.at
}

// claim records the scalar or list at n, unless it is empty.
func (r *reader) claim(s setting, n tree.Node, rank rank) {
	var texts []string
	known := true
	for item := range n.Items() {
		known = r.usable(item) && known
		if text := item.Text(); text != "" {
			texts = append(texts, text)
		}
	}
	c := claim{at: n, rank: rank}
	if known {
		c.text = strings.Join(texts, ",")
	}
	if len(texts) > 0 {
		r.claims[s] = append(r.claims[s], c)
	}
}

// claimBool records a switch, in one spelling.
func (r *reader) claimBool(s setting, n tree.Node, rank rank) {
	if n.IsTrue() || n.IsFalse() {
		n = n.WithText(strconv.FormatBool(n.IsTrue()))
	}
	r.claim(s, n, rank)
}

// settle returns the claim that counts, and reports those that go against it.
// Configs that differ are reported with the given severity.
func (r *reader) settle(s setting, severity plan.Severity) claim {
	return r.settleAmong(r.claims[s], s, severity)
}

func (r *reader) settleAmong(claims []claim, s setting, severity plan.Severity) claim {
	var winner claim
	for rank := byDefault; rank <= running; rank++ {
		best := r.settleRank(claims, s, rank, severity)
		if rank == running && winner.rank != byDefault && differ(best, winner) {
			r.override(string(s), best, winner)
		}
		if best.made() {
			winner = best
		}
	}
	return winner
}

// settleRank picks the last of patches, and else the first claim that is readable.
func (r *reader) settleRank(claims []claim, s setting, rank rank, severity plan.Severity) claim {
	var best claim
	for _, c := range claims {
		switch {
		case c.rank != rank:
		case best.text == "":
			best = c
		case rank == byDefault || !differ(best, c):
		case rank == patched:
			r.override(string(s), c, best)
			best = c
		default:
			r.contradiction(severity, string(s), best, c)
		}
	}
	return best
}

func differ(a, b claim) bool { return a.text != "" && b.text != "" && a.text != b.text }

// ofThisCluster reports whether a document that gives its cluster's name is of
// the same cluster as the first that its tool had. If not, it is to be left out.
func (r *reader) ofThisCluster(tool plan.Component, name tree.Node) bool {
	if name.Text() == "" || isPlaceholder(name.Text()) {
		return true
	}
	first, ok := r.names[tool]
	if !ok {
		r.names[tool] = name
	}
	if !ok || first.Text() == name.Text() {
		return true
	}
	r.report(plan.SeverityError, codeSeveralClusters,
		fmt.Sprintf("the files describe more than one cluster: %s at %s, and %s at %s, which was left out",
			quote(first.Text()), source(first), quote(name.Text()), source(name)),
		"check each cluster's files apart", source(name), source(first))
	return false
}
