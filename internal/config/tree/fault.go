package tree

import "fmt"

// MaxSize is the most bytes of a file that are read, before or after [Text].
const MaxSize = 256 << 20

// The limits keep time in proportion to the size of the input, and memory bounded:
// the YAML parser and a tree need some 400 bytes for each value.
const (
	maxDepth     = 256       // collections within collections
	maxEmbedding = 4         // documents within strings within documents
	maxAliased   = 1_000_000 // values that the aliases of one file expand to
	maxValues    = 1_000_000 // of a document, or of one item of a List
	maxYAMLBytes = 32 << 20  // likewise
)

// A Fault says why a text could not be decoded. It never quotes a value.
type Fault struct {
	Line   int
	Limit  bool   // the text exceeds a limit, and may be well formed
	Reason string // "what is wrong; what to do"
}

func limitError(line int, format string, limit int) *Fault {
	return &Fault{Line: line, Limit: true, Reason: fmt.Sprintf(format, limit)}
}

func tooDeep(line int) *Fault {
	return limitError(line, "nested more than %d levels deep; flatten it, or leave this file out", maxDepth)
}

func tooManyValues(line int) *Fault {
	return limitError(line, "a document has more than %d values; split it, or leave this file out", maxValues)
}

func truncated(line int) *Fault {
	return &Fault{Line: line, Reason: "the document was cut short, so objects may be missing; save or dump it again"}
}
