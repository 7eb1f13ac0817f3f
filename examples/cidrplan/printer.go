package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"
	"unicode/utf8"
)

const indent = "  "

// A style is an ANSI graphic rendition.
type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func wantsColor(terminal bool, getenv func(string) string) bool {
	// Windows' old console prints the codes as text, and sets neither variable.
	oldConsole := runtime.GOOS == "windows" && getenv("TERM") == "" && getenv("WT_SESSION") == ""
	return terminal && getenv("NO_COLOR") == "" && getenv("TERM") != "dumb" && !oldConsole
}

// A span is text in one style. Make it with textf, which escapes the text: all
// output passes through there, so no name in a file can control the terminal.
type span struct {
	text  string
	style style
}

func textf(format string, args ...any) span {
	return span{text: escape(fmt.Sprintf(format, args...))}
}

func (s span) in(st style) span { return span{s.text, st} }

func cells(texts ...string) []span {
	spans := make([]span, len(texts))
	for i, text := range texts {
		spans[i] = textf("%s", text)
	}
	return spans
}

func header(titles ...string) []span {
	spans := cells(titles...)
	for i := range spans {
		spans[i].style = dim
	}
	return spans
}

// escape writes what is not printable as Go does: \n, \x1b, \u202e.
func escape(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r != utf8.RuneError && strconv.IsPrint(r) {
			b.WriteString(s[:size])
		} else {
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return b.String()
}

// A printer writes a command's output. Its writer must remember any error, as
// a bufio.Writer does.
type printer struct {
	w       io.Writer
	color   bool
	started bool // something has been written
}

func (p *printer) line(spans ...span) {
	for _, s := range spans {
		if p.color && s.style != "" && s.text != "" {
			s.text = "\x1b[" + string(s.style) + "m" + s.text + "\x1b[0m"
		}
		fmt.Fprint(p.w, s.text)
	}
	fmt.Fprintln(p.w)
	p.started = true
}

func (p *printer) printf(format string, args ...any) { p.line(textf(format, args...)) }

// text prints each line of s after prefix.
func (p *printer) text(prefix, s string) {
	for line := range strings.Lines(s) {
		p.printf("%s", strings.TrimRight(prefix+line, " \n"))
	}
}

// blank prints an empty line, unless nothing has been printed yet.
func (p *printer) blank() {
	if p.started {
		p.line()
	}
}

func (p *printer) heading(title string) {
	p.blank()
	p.line(textf("%s", title).in(bold))
}

// table prints indented, aligned rows. A column that is empty below its header is dropped.
func (p *printer) table(rows [][]span) {
	used := map[int]bool{}
	for i, row := range rows {
		for col, cell := range row {
			used[col] = used[col] || cell.text != "" && (i > 0 || cell.style != dim)
		}
	}
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, len(indent), ' ', 0)
	kept := make([][]span, len(rows))
	for i, row := range rows {
		for col, cell := range row {
			if used[col] {
				kept[i] = append(kept[i], cell)
				fmt.Fprint(w, cell.text, "\t")
			}
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // A Builder cannot fail.
	for i, line := range strings.Split(aligned.String(), "\n")[:len(rows)] {
		p.line(restyle(indent+line, kept[i])...)
	}
}

// restyle gives the cells in an aligned line their styles back. They are aligned
// without them, since tabwriter would count color codes as width.
func restyle(line string, cells []span) []span {
	var spans []span
	for _, cell := range cells {
		padding, rest, _ := strings.Cut(line, cell.text)
		spans, line = append(spans, span{text: padding}, cell), rest
	}
	return spans
}

// json prints v. Package json leaves C1 controls and direction marks as they
// are, so those are escaped here; a program reads the same strings.
func (p *printer) json(v any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	var safe []byte
	for _, r := range text.String() {
		if r == '\n' || strconv.IsPrint(r) {
			safe = utf8.AppendRune(safe, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	fmt.Fprintf(p.w, "%s", safe)
	return nil
}

// list makes a nil slice [] in JSON, rather than null.
func list[S ~[]E, E any](s S) S {
	if s == nil {
		return S{}
	}
	return s
}
