package manifest

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A glob is a pattern of Options.Exclude. As in .gitignore, "**" stands for any
// number of folders, a pattern with no slash matches at any depth, one that ends in a
// slash matches only folders, and one that matches a folder matches all below it.
type glob struct {
	parts      []globPart // between its slashes
	onlyFolder bool
}

type globPart struct {
	text string
	*regexp.Regexp
}

var errGlob = errors.New("give a name or a pattern, such as archive or 'apps/**/old-*.yaml'")

func parseGlob(pattern string) (g glob, err error) {
	pattern, g.onlyFolder = strings.CutSuffix(pattern, "/")
	texts := segments(pattern)
	switch {
	case pattern == "":
		return glob{}, errGlob
	case pattern[0] == '!':
		return glob{}, errors.New(`"!" cannot take a file back in; name the files to read, or write \! for a name that begins so`)
	case !strings.Contains(pattern, "/"):
		texts = []string{"**", pattern}
	case strings.HasSuffix(pattern, "/**"): // all that is inside, but not a file of that name
		texts = append(texts, "*")
	}
	for _, text := range texts {
		re, err := regexp.Compile("^(?s)" + globToken.ReplaceAllStringFunc(text, tokenAsRegexp) + "$")
		if err != nil {
			return glob{}, errGlob
		}
		g.parts = append(g.parts, globPart{text, re})
	}
	return g, nil
}

// globToken matches a character class, an escaped character or any other one.
var globToken = regexp.MustCompile(`(?s)\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\\?.`)

func tokenAsRegexp(token string) string {
	switch {
	case token == "*":
		return ".*"
	case token == "?":
		return "."
	case token == "[": // A class that is not closed, which then does not compile.
		return "("
	case strings.HasPrefix(token, "[!"):
		return "[^" + token[2:]
	case token[0] == '[':
		return token
	}
	return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
}

// matches tries name as it lies below root and, if g has a slash, as it is printed.
func (g glob) matches(root, name string, isFolder bool) bool {
	below := relative(path.Clean(name), root)
	if path.IsAbs(below) { // Its folders are not ours to match.
		below = path.Base(name)
	}
	matches := func(parts []globPart, name string) bool {
		names := segments(name)
		if g.onlyFolder && !isFolder {
			names = names[:len(names)-1]
		}
		return matchesStart(parts, names)
	}
	// A leading slash stands for root, as in .gitignore.
	return g.parts[0].text == "" && matches(g.parts[1:], below) || matches(g.parts, below) || g.parts[0].text != "**" && matches(g.parts, name)
}

func matchesStart(parts []globPart, names []string) bool {
	switch {
	case len(parts) == 0:
		return true
	case parts[0].text == "**":
		return len(names) > 0 && (matchesStart(parts[1:], names) || matchesStart(parts, names[1:]))
	case len(names) == 0 || slices.Contains([]string{".", ".."}, names[0]) && parts[0].text != names[0]:
		return false
	}
	return parts[0].MatchString(names[0]) && matchesStart(parts[1:], names[1:])
}
