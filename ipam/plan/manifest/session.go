package manifest

import (
	"bytes"
	"cmp"
	"slices"

	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/tree"
)

// A session lets readings that have files in common, as the clusters of one repository
// do, share the work on those that hold nothing.
type session struct{ sources map[string]*source }

// A source is a File, and what is known of it.
type source struct {
	File
	text  kustomize.File
	inert bool // by itself it gives nothing, not even an error
}

// read reads files as one cluster. A kustomization does not miss the paths in leftOut.
func (s *session) read(files []File, leftOut []string) *reading {
	r := newReading()
	var texts []*kustomize.File
	for _, name := range leftOut { // These go first, so that a file of the same name counts.
		texts = append(texts, &kustomize.File{Name: name, LeftOut: true})
	}
	for _, f := range inOrder(files) {
		src := s.source(f)
		texts, r.sources = append(texts, &src.text), append(r.sources, src)
	}
	r.overlays = kustomize.Build(texts, newJudge())
	r.survey()
	for _, src := range r.sources {
		r.readFile(src)
	}
	return r
}

func (s *session) source(f File) *source {
	if known := s.sources[f.Name]; known != nil && known.Discovered == f.Discovered && bytes.Equal(known.Data, f.Data) {
		return known
	}
	src := &source{File: f, text: kustomize.File{Name: f.Name, LeftOut: len(f.Data) > MaxFileSize}}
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

// includes returns the local files and folders that f lists, if it is a kustomization.
func (s *session) includes(f File) []string {
	if !kustomize.IsKustomization(f.Name) {
		return nil
	}
	return kustomize.Includes(&s.source(f).text)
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
