package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/manifest/internal/addon"
	"example.com/cidrplan/ipam/plan/manifest/internal/installer"
	"example.com/cidrplan/ipam/plan/manifest/internal/kube"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/resolve"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// MaxFileSize is the length in bytes, 1 GiB, beyond which [Read] refuses a file.
const MaxFileSize = 1 << 30

// A File is YAML or JSON, in UTF-8 or UTF-16, with any number of documents. The
// zero File is empty. [Read] neither changes nor keeps Data, so a File is safe
// for concurrent use.
type File struct {
	// Name stands in each [plan.Source]. Give the path if there is one: it tells a
	// k3s drop-in from a config, and sets the order in which patches apply.
	Name string
	Data []byte
}

// Every error from [Read] wraps one or more of these.
var (
	// ErrSyntax means that a file is neither YAML nor JSON.
	ErrSyntax = errors.New("manifest: malformed file")
	// ErrLimit means that a file is too large, is nested too deeply, or has aliases
	// that stand for too much.
	ErrLimit = errors.New("manifest: file is beyond a limit")
	// ErrUnrecognized means that no file was of a known format.
	ErrUnrecognized = errors.New("manifest: nothing was recognized; pass the config of kubeadm, k3s, RKE2, " +
		"Talos, kind, Cluster API, a CNI or a load balancer, or objects from kubectl get -o yaml")
)

// An Error describes a file that could not be decoded, and never quotes it. It
// is returned as a pointer. The zero Error wraps nothing. It is safe for
// concurrent readers.
type Error struct {
	Source plan.Source // the file, and the line if the fault has one
	Reason string      // what is wrong, and what to do
	Err    error       // ErrSyntax or ErrLimit
}

// Error returns the place and the reason.
func (e *Error) Error() string { return "manifest: " + e.Source.String() + ": " + e.Reason }

// Unwrap returns e.Err.
func (e *Error) Unwrap() error { return e.Err }

// Read returns the cluster that the files describe together. Their order makes
// no difference. Unknown kinds and fields are skipped, and Files in the
// result names the files that were understood. Nodes are sorted by name.
//
// A bad value, and a contradiction between files, is not an error: it is put in
// the cluster's Findings, which [plan.Check] reports with its own.
//
// If files cannot be decoded, the error joins an [*Error] for each, and the
// cluster holds what the rest gave. Otherwise, if no file was understood, the
// error is [ErrUnrecognized].
func Read(files ...File) (plan.Cluster, error) {
	said, recorder := statement.New()
	readers := reader.NewContext(recorder, slices.Concat(kube.Readers, installer.Readers, addon.Readers)...)
	var understood []string
	var errs []error
	for _, file := range inOrder(files) {
		ok, err := readFile(readers, file)
		if ok {
			understood = append(understood, file.Name)
		}
		if err != nil {
			errs = append(errs, err)
		}
	}
	readers.Finish()
	cluster := resolve.Cluster(said)
	cluster.Files = slices.Compact(understood)
	if len(errs) == 0 && len(cluster.Files) == 0 {
		return cluster, ErrUnrecognized
	}
	return cluster, errors.Join(errs...)
}

// inOrder returns the distinct files, sorted by name.
func inOrder(files []File) []File {
	compare := func(a, b File) int {
		if a.Name != b.Name {
			return cmp.Compare(a.Name, b.Name)
		}
		return bytes.Compare(a.Data, b.Data)
	}
	sorted := slices.SortedFunc(slices.Values(files), compare)
	return slices.CompactFunc(sorted, func(a, b File) bool { return compare(a, b) == 0 })
}

func readFile(readers *reader.Context, f File) (understood bool, _ error) {
	if len(f.Data) > MaxFileSize {
		return false, &Error{Source: plan.Source{File: f.Name}, Reason: "larger than 1 GiB; split it, or dump only the objects that matter", Err: ErrLimit}
	}
	err := tree.Walk(f.Name, f.Data, func(doc tree.Node) {
		understood = readers.Document(doc) || understood
	})
	if err == nil {
		return understood, nil
	}
	cause := ErrSyntax
	if err.Limit {
		cause = ErrLimit
	}
	return understood, &Error{Source: plan.Source{File: f.Name, Line: err.Line}, Reason: err.Reason, Err: cause}
}
