package tree

import "fmt"

// Repeats records the first repeated key that is read in one document. YAML
// forbids repeats, and tools disagree on which value to keep, but one in a part
// that nothing reads is ignored.
type Repeats struct{ First *Fault }

// Repeats returns the record for n's document and the documents embedded in it.
// It is updated for as long as their nodes are read.
func (n Node) Repeats() *Repeats { return n.repeats }

func (r *Repeats) add(f *Fault) {
	if r != nil && r.First == nil {
		r.First = f
	}
}

// repeat returns a Fault if, in the mapping n, later hides the value of earlier.
func (n Node) repeat(earlier, later member) *Fault {
	a, b := earlier.value, later.value
	if a == nil || earlier.merged || a.shape == scalar && b.shape == scalar && a.text == b.text {
		return nil
	}
	return &Fault{Line: n.origin.fileLine(later.line), Reason: fmt.Sprintf(
		`the key %.60q is also on line %d; keep one of them, or put "---" between two documents`,
		later.key, n.origin.fileLine(earlier.line))}
}

// Probe calls read, which reports whether n was of any interest. If it was not,
// the repeated keys that read came across are forgotten.
func (n Node) Probe(read func() bool) bool {
	if n.repeats == nil {
		return read()
	}
	before := *n.repeats
	ok := read()
	if !ok {
		*n.repeats = before
	}
	return ok
}
