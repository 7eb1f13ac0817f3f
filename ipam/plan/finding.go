package plan

import (
	"strconv"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/phrase"
)

// A Finding is one problem in a [Cluster], or a group of problems of one kind.
type Finding struct {
	// Code is one of the Code constants here or in proxymode, "overlap-" and two
	// roles, or a code from [Cluster.Findings]. Codes are stable; wording is not.
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`       // what is wrong, and what will happen
	Fix      string   `json:"fix,omitempty"` // what to do
	// Range holds the addresses at fault. For a group, it is the first member's.
	Range cidr.Range `json:"range,omitzero"`
	// Sources are the places involved, as far as they are known, starting with the
	// one to change. For a group, they are those of the members that Message names.
	Sources []Source `json:"sources,omitempty"`
}

// String returns f on one line, for a log:
// "file:line: severity: message [code]; fix: what to do".
func (f Finding) String() string {
	text := string(f.Severity) + ": " + f.Message + " [" + f.Code + "]"
	if len(f.Sources) > 0 && f.Sources[0] != (Source{}) {
		text = f.Sources[0].String() + ": " + text
	}
	if f.Fix != "" {
		text += "; fix: " + f.Fix
	}
	return phrase.Printable(text)
}

// A Severity says how much a [Finding] matters.
type Severity string

// The severities, worst first. They are strings, so compare them with == only.
const (
	SeverityError   Severity = "error"   // something will fail
	SeverityWarning Severity = "warning" // something may fail, now or later
	SeverityInfo    Severity = "info"    // nothing fails
)

// A Source is the place where a value was written. The zero Source means that
// it is not known.
type Source struct {
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`  // from 1
	Field string `json:"field,omitempty"` // as its tool names it: "networking.podSubnet"
}

// String returns "file:line", or as much of that as is known, or else the
// field. Text that holds unprintable characters is quoted.
func (s Source) String() string {
	switch {
	case s.File == "":
		return phrase.Printable(s.Field)
	case s.Line <= 0:
		return phrase.Printable(s.File)
	}
	return phrase.Printable(s.File) + ":" + strconv.Itoa(s.Line)
}
