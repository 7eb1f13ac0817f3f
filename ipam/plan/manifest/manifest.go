package manifest

import (
	"errors"

	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// MaxFileSize is the size in bytes, 256 MiB, above which [Read] rejects a file.
const MaxFileSize = tree.MaxSize

// A File is YAML or JSON with any number of documents, in UTF-8 or, with a byte
// order mark, UTF-16. [Read] neither changes nor keeps Data.
type File struct {
	// Name appears in each [plan.Source]. Give the path if there is one: it
	// identifies a k3s drop-in and a Kustomize patch, and orders Talos patches.
	Name string
	Data []byte

	// Discovered marks a file that was found by searching a folder, and so may be
	// unrelated. If it is malformed and has no known kind or key, it is skipped. Any
	// other file is meant to be read: it is an error if it is empty or malformed, and
	// a gap if it holds neither anything known nor an object of another kind. Of a
	// template, either way, the literal part is read.
	Discovered bool
}

// Every error from [Read] wraps one or more of these.
var (
	// ErrSyntax means that a file is neither YAML nor JSON, was cut short, or gives
	// two values to a key that is read.
	ErrSyntax = errors.New("manifest: malformed file")
	// ErrLimit means that a file is too large, is nested too deeply, or has aliases
	// that expand to too much.
	ErrLimit = errors.New("manifest: file is beyond a limit")
	// ErrUnrecognized means that no file was of a known format, or that one is empty.
	ErrUnrecognized = errors.New("manifest: " + nothingKnown)
)

const nothingKnown = "nothing was recognized; pass the config of kubeadm, k3s, RKE2, " +
	"Talos, kind, Cluster API, a CNI or a load balancer, or objects from kubectl get -o yaml"

// An Error describes a file that could not be opened or decoded, and quotes none of its
// values. It is returned as a pointer.
type Error struct {
	Source plan.Source // the file, and the line if it is known
	Reason string      // what is wrong, and what to do
	Err    error       // one of the three above, or the file system's
}

// Error returns the location and the reason.
func (e *Error) Error() string { return "manifest: " + e.Source.String() + ": " + e.Reason }

// Unwrap returns e.Err.
func (e *Error) Unwrap() error { return e.Err }

// Read returns the cluster that the files describe together. Their order makes
// no difference. Unknown kinds and fields are skipped, and Files in the
// result names the files that were understood. Nodes are sorted by name. A
// kustomization.yaml among the files is built first. What cannot be is in the
// cluster's Gaps, which [plan.Unchecked] reports.
//
// Bad values and contradictions between files are not errors: they are put in the
// cluster's Findings, which [plan.Check] reports with its own. If no file sets a
// range, a tool's full config, unlike a patch, supplies its default. The caller
// may fill in what the files lack, such as ExpectedNodes, before checking.
//
// If files cannot be decoded, the error joins an [*Error] for each, and the
// cluster holds what was read from the rest, with a gap for those. Otherwise, if no file
// was understood, the error is [ErrUnrecognized].
func Read(files ...File) (plan.Cluster, error) {
	r := new(session).read(files, nil)
	cluster := r.finish()
	if len(r.errs) == 0 && len(cluster.Files) == 0 {
		return cluster, ErrUnrecognized
	}
	cluster.Gaps = append(cluster.Gaps, unreadableGap(r.errs, "file", "read")...)
	return cluster, joined(r.errs)
}

func joined(all []*Error) error {
	errs := make([]error, len(all))
	for i, e := range all {
		errs[i] = e
	}
	return errors.Join(errs...)
}

// unreadableGap keeps a cluster with errors from passing, even if its caller drops them.
func unreadableGap(errs []*Error, noun, verb string) []plan.Gap {
	if len(errs) == 0 {
		return nil
	}
	g := plan.Gap{Check: plan.GapUnreadable, Fix: "make them readable, or leave them out"}
	for _, e := range errs {
		g.Sources = append(g.Sources, e.Source)
	}
	g.Reason = phrase.Count(len(errs), noun) + " could not be " + verb + ": " + phrase.List(g.Sources, plan.Source.String)
	return []plan.Gap{g}
}
