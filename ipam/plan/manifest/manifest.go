package manifest

import (
	"errors"

	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/tree"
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
	// unrelated. If it cannot be decoded and has no known kind or key, it is skipped.
	// If it has one and is a template, [plan.Unchecked] reports it. Otherwise it is an
	// error. Any other file is meant to be read: it is an error if it is empty, and a
	// gap if it holds neither anything known nor an object of another kind.
	Discovered bool
	// LeftOut marks a file or folder that the caller chose not to read. It has no Data,
	// and a kustomization that includes it is no gap.
	LeftOut bool
}

// Includes returns the local files and folders that f lists, if it is a kustomization,
// as paths like f's own.
func (f File) Includes() []string {
	if !kustomize.IsKustomization(f.Name) {
		return nil
	}
	return kustomize.Includes(&kustomize.File{Name: f.Name, Text: f.Data})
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
	ErrUnrecognized = errors.New("manifest: nothing was recognized; pass the config of kubeadm, k3s, RKE2, " +
		"Talos, kind, Cluster API, a CNI or a load balancer, or objects from kubectl get -o yaml")
)

// An Error describes a file that could not be decoded, and quotes none of its
// values. It is returned as a pointer.
type Error struct {
	Source plan.Source // the file, and the line if it is known
	Reason string      // what is wrong, and what to do
	Err    error       // one of the three above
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
// cluster holds what was read from the rest. Otherwise, if no file was understood, the
// error is [ErrUnrecognized].
func Read(files ...File) (plan.Cluster, error) {
	result := new(Session).Read(files...)
	errs := make([]error, len(result.Errors))
	for i, e := range result.Errors {
		errs[i] = e
	}
	if len(errs) == 0 && len(result.Cluster.Files) == 0 {
		return result.Cluster, ErrUnrecognized
	}
	return result.Cluster, errors.Join(errs...)
}
