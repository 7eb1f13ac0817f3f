package tree

import "fmt"

// The limits keep time and memory in proportion to the size of the input.
const (
	maxDepth     = 256       // collections within collections
	maxEmbedding = 4         // documents within strings within documents
	maxAliased   = 1_000_000 // values that the aliases of one file stand for
	maxMembers   = 1_000_000 // of one JSON object or array
	maxValues    = 8_000_000 // of YAML that has to be decoded in one piece
)

// A Fault says why a text could not be decoded. It never quotes the text.
type Fault struct {
	Line   int  // 0 if it concerns the whole file
	Limit  bool // the text is beyond a limit, not malformed
	Reason string
}

func limitError(line int, format string, limit int) *Fault {
	return &Fault{Line: line, Limit: true, Reason: fmt.Sprintf(format, limit)}
}

func tooDeep(line int) *Fault {
	return limitError(line, "nested more than %d levels deep; flatten it, or leave this file out", maxDepth)
}

func tooAliased(line int) *Fault {
	return limitError(line, "aliases stand for more than %d values; write them out, or leave this file out", maxAliased)
}
