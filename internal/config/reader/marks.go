package reader

import (
	"bytes"
	"slices"
	"strings"
)

// Marks are the words by which a format is known in text that cannot be decoded, such
// as a template or a broken file. Spaces separate them.
type Marks struct {
	Pods, Services string // the keys and flags that set those ranges
	Keys           string // those that set anything else about the network
	// Signs are keys that only show the format, and so do not count in a template.
	// "a+b" needs both.
	Signs string
	Tools string // the names of its programs and ConfigMaps; Reader.Charts count too
}

// Mentions says which marks some text has.
type Mentions struct {
	Pods, Services bool
	Key            bool // one of those or of Keys, or a kind that is particular to a cluster's network
	Sign           bool // one of Signs, or a tool in a kind of object that can hold it
	Tool           bool
	Kind           bool // a particular kind, in any API group, as the target of a patch has
	Address        bool // it has what looks like an address
}

type mark uint8

const (
	markPods mark = 1 << iota
	markServices
	markKey
	markSign
)

// vocabulary holds the marks of all readers.
type vocabulary struct {
	words map[string]mark
	signs [][]string
	tools []string
}

func (c *Context) vocabulary() *vocabulary {
	if c.marks != nil {
		return c.marks
	}
	v := &vocabulary{words: map[string]mark{}}
	for _, r := range c.readers {
		for m, words := range map[mark]string{markPods: r.Marks.Pods, markServices: r.Marks.Services, markKey: r.Marks.Keys, markSign: r.Marks.Signs} {
			for word := range strings.FieldsSeq(strings.ReplaceAll(words, "+", " ")) {
				v.words[word] |= m
			}
		}
		for sign := range strings.FieldsSeq(r.Marks.Signs) {
			v.signs = append(v.signs, strings.Split(sign, "+"))
		}
		v.tools = slices.Concat(v.tools, strings.Fields(r.Marks.Tools), r.Charts)
	}
	c.marks = v
	return v
}

// Mentions looks for the readers' marks in text, outside its comments.
func (c *Context) Mentions(text []byte) Mentions {
	v, m := c.vocabulary(), Mentions{}
	keys, groups, kinds := map[string]bool{}, map[string]bool{"": true}, map[string]bool{}
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); bytes.HasPrefix(line, []byte("#")) || bytes.HasPrefix(line, []byte("//")) {
			continue
		}
		if !bytes.HasPrefix(line, []byte(`{"`)) && !bytes.HasPrefix(line, []byte("[")) { // JSON has no comments.
			line, _, _ = bytes.Cut(line, []byte(" #"))
		}
		m.Tool = m.Tool || slices.ContainsFunc(v.tools, func(tool string) bool { return bytes.Contains(line, []byte(tool)) })
		m.Address = m.Address || bytes.Contains(line, []byte("::"))
		for previous := []byte(nil); len(line) > 0; {
			var word []byte
			var inPath bool
			word, inPath, line = nextWord(line)
			switch found := v.words[string(word)]; {
			case string(previous) == "kind" && c.MayRead(string(word)):
				kinds[string(word)], m.Kind = true, m.Kind || c.KnowsKind(string(word))
			case string(previous) == "apiVersion" && bytes.HasPrefix(line, []byte("/")):
				groups[string(word)] = true
			case found != 0 && (inPath || endsKey(line)):
				keys[string(word)] = true
				m.Pods, m.Services, m.Key = m.Pods || found&markPods != 0, m.Services || found&markServices != 0, m.Key || found&^markSign != 0
			case len(word) > 0 && word[0] <= '9' && bytes.Count(word, []byte(".")) >= 3:
				m.Address = true
			}
			previous = word
		}
	}
	m.Key = m.Key || c.knowsAny(groups, kinds)
	m.Sign = m.Tool && len(kinds) > 0 || slices.ContainsFunc(v.signs, func(sign []string) bool {
		return !slices.ContainsFunc(sign, func(key string) bool { return !keys[key] })
	})
	return m
}

// nextWord returns the first word of line, without the dashes of a flag, and whether it
// is part of a JSON patch's path.
func nextWord(line []byte) (word []byte, inPath bool, rest []byte) {
	isWord := func(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' }
	start := 0
	for ; start < len(line) && !isWord(line[start]); start++ {
		if line[start] == '\\' { // An escape in a JSON string, such as \n, ends a word.
			start++
		}
	}
	start = min(start, len(line))
	end := start
	for end < len(line) && (isWord(line[end]) || line[end] == '-' || line[end] == '.') {
		end++
	}
	return line[start:end], start > 0 && line[start-1] == '/', line[end:]
}

// endsKey reports whether rest follows a key or a flag, even one whose colon is missing.
func endsKey(rest []byte) bool {
	rest = bytes.TrimLeft(rest, "+\"'\\ \t")
	return len(rest) == 0 || bytes.ContainsAny(rest[:1], ":=0123456789")
}

// knowsAny reports whether one of the kinds, in one of the groups, is particular
// to a cluster's network. Those that any application has are not.
func (c *Context) knowsAny(groups, kinds map[string]bool) bool {
	return len(kinds) > 0 && slices.ContainsFunc(c.known[c.wrapping:], func(k GroupKind) bool { return groups[k.Group] && kinds[k.Kind] })
}

// KnowsKind reports whether a kind, in any group, is particular to a cluster's network.
// Many tools have a Cluster.
func (c *Context) KnowsKind(kind string) bool {
	return kind != "Cluster" && slices.ContainsFunc(c.known[c.wrapping:], func(k GroupKind) bool { return k.Kind == kind })
}

// MayRead reports whether some objects of a kind are read.
func (c *Context) MayRead(kind string) bool {
	return kind == "Service" || strings.HasSuffix(kind, "Cluster") || slices.ContainsFunc(c.known, func(k GroupKind) bool { return k.Kind == kind })
}
