package manifest

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// A Session reads like [Read], and says more of the outcome. Calls that have files in
// common, as for the clusters of one repository, share the work on those that hold
// nothing. It keeps the files' Data, which must not change. The zero Session is ready to
// use, but not by several goroutines at once.
type Session struct{ sources map[string]*source }

// A Result is the outcome of [Session.Read].
type Result struct {
	Cluster plan.Cluster
	Errors  []*Error // of the files that could not be read
	Skipped []string // the other files in which nothing was recognized, sorted
	// Included has the files and folders that a kustomization lists and that were
	// found, as clean paths with slashes.
	Included map[string]bool

	reading *reading
}

// A source is a File, and what is known of it.
type source struct {
	File
	text  kustomize.File
	inert bool // by itself it gives nothing, not even an error
}

// Read reads the files as one cluster.
func (s *Session) Read(files ...File) Result {
	r := s.readAll(files)
	cluster := r.finish()
	return Result{Cluster: cluster, Errors: r.errs, Skipped: r.skipped(cluster), Included: r.overlays.Included, reading: r}
}

// Variants yields the cluster once more for each Kustomize overlay that builds an object
// otherwise than r.Cluster has it, with the name of the overlay's kustomization.
func (r Result) Variants() iter.Seq2[string, plan.Cluster] {
	return func(yield func(string, plan.Cluster) bool) {
		if r.reading == nil {
			return
		}
		for _, overlay := range r.reading.rivals {
			if !yield(overlay, r.reading.preferring(overlay)) {
				return
			}
		}
	}
}

func (s *Session) readAll(files []File) *reading {
	r := newReading()
	var texts []*kustomize.File
	for _, f := range inOrder(files) {
		src := s.source(f)
		if texts = append(texts, &src.text); !f.LeftOut {
			r.sources = append(r.sources, src)
		}
	}
	r.overlays = kustomize.Build(texts, newJudge())
	for _, src := range r.sources {
		r.readFile(src)
	}
	return r
}

func (s *Session) source(f File) *source {
	if known := s.sources[f.Name]; known != nil && known.Discovered == f.Discovered && known.LeftOut == f.LeftOut && bytes.Equal(known.Data, f.Data) {
		return known
	}
	src := &source{File: f, text: kustomize.File{Name: f.Name, LeftOut: f.LeftOut || len(f.Data) > MaxFileSize}}
	if !src.text.LeftOut {
		src.text.Text = tree.Text(f.Data)
		src.text.LeftOut = len(src.text.Text) > MaxFileSize
	}
	if s.sources == nil {
		s.sources = map[string]*source{}
	}
	s.sources[f.Name] = src
	return src
}

// inOrder returns the distinct files, sorted by name.
func inOrder(files []File) []File {
	compare := func(a, b File) int {
		if a.Name != b.Name {
			return cmp.Compare(a.Name, b.Name)
		}
		return bytes.Compare(a.Data, b.Data)
	}
	sorted := slices.Clone(files)
	slices.SortFunc(sorted, compare)
	return slices.CompactFunc(sorted, func(a, b File) bool { return compare(a, b) == 0 })
}
