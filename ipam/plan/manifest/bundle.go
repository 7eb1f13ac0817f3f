package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// maxTotalSize is the most bytes of all files together, since all are in memory.
const maxTotalSize = 384 << 20

// A bundle is the files that some paths lead to.
type bundle struct {
	*walker
	files              []File
	leftOut            []string // what a kustomization lists, and is not to miss
	folders            []string // that are named
	unopened, failures []*Error // of what a folder holds, and of what is named
	// idle holds, by clean path, the files that setAside took out of files.
	idle map[string]File
}

// gather loads the files that paths name, except those at or below a real path that omit
// accepts, and adds those of shared. It fails if a path does not exist.
func (l *loader) gather(paths []string, omit func(string) bool, shared *bundle) (*bundle, error) {
	isCluster := shared != nil
	if !isCluster {
		shared = &bundle{walker: l.newWalker(nil, nil)}
	}
	b := &bundle{walker: l.newWalker(l.globs, omit), unopened: slices.Clone(shared.unopened), failures: slices.Clone(shared.failures)}
	for _, name := range paths {
		switch info, err := fs.Stat(l.fsys, name); {
		case err == nil && info.IsDir():
			b.addFolder(name)
			b.folders = append(b.folders, name)
		case err == nil || l.isListed(name): // A link that leads nowhere does not stop the rest.
			b.addFile(name)
		default:
			return nil, pathError(name, err)
		}
	}
	for _, e := range b.entries {
		if !shared.hasSeen(e.name) {
			b.add(e)
		}
	}
	if isCluster {
		b.borrow()
	}
	b.addIncludes(shared)
	b.files, b.leftOut, b.others = append(b.files, shared.files...), append(b.leftOut, shared.leftOut...), append(b.others, shared.others...)
	return b, nil
}

func (l *loader) isListed(name string) bool {
	return l.child(path.Dir(name), func(child string) bool { return child == path.Base(name) }) != ""
}

// child returns the path of the first entry of a folder that has such a name, or "".
func (l *loader) child(folder string, is func(name string) bool) string {
	if info, err := fs.Stat(l.fsys, folder); err != nil || !info.IsDir() { // Opening a FIFO would wait.
		return ""
	}
	children, _ := fs.ReadDir(l.fsys, folder) // One that cannot be read is reported elsewhere.
	for _, child := range children {
		if is(child.Name()) {
			return path.Join(folder, child.Name())
		}
	}
	return ""
}

func pathError(name string, err error) *Error {
	if e := (*Error)(nil); errors.As(err, &e) {
		return e
	}
	cause := err
	if e := (*fs.PathError)(nil); errors.As(err, &e) {
		cause = e.Err
	}
	return &Error{plan.Source{File: name}, cause.Error(), err}
}

// add loads a file into b, or notes why it cannot.
func (b *bundle) add(e entry) {
	f, err := File{Name: e.name, Discovered: e.discovered}, e.err
	if err == nil {
		f.Data, err = b.contents(e.name)
	}
	switch {
	case err == nil:
		b.files = append(b.files, f)
	case e.discovered:
		b.unopened = append(b.unopened, pathError(e.name, err))
	default:
		b.failures = append(b.failures, pathError(e.name, err))
	}
}

// contents returns a file with its variables filled in. It reads it only once, as it may be a pipe.
func (l *loader) contents(name string) ([]byte, error) {
	if data, ok := l.loaded[name]; ok {
		return data, nil
	}
	data, err := readLimited(l.fsys, name, min(MaxFileSize, maxTotalSize-l.total))
	if err != nil {
		return nil, err
	}
	l.total, l.loaded[name] = l.total+len(data), File{Name: name, Data: data}.Expand(l.Variables).Data
	return l.loaded[name], nil
}

func readLimited(fsys fs.FS, name string, limit int) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // Nothing was written.
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	var data []byte
	switch r := io.LimitReader(f, int64(limit)+1); {
	case info.Size() == 0: // It may be a pipe, for which a Buffer would double in size.
		data, err = io.ReadAll(r)
	case info.Size() <= int64(limit):
		buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		_, err = buffer.ReadFrom(r)
		data = buffer.Bytes()
	}
	if max(info.Size(), int64(len(data))) > int64(limit) {
		reason := fmt.Sprintf("larger than the limit of %d MiB for a file, or of %d MiB for all; split it, or leave it out", MaxFileSize>>20, maxTotalSize>>20)
		return nil, &Error{plan.Source{File: name}, reason, ErrLimit}
	}
	return data, err
}

// addIncludes adds what b's kustomizations list in the folders that were searched, whatever
// its extension, and marks what was left out on purpose, so that it is not missed.
func (b *bundle) addIncludes(shared *bundle) {
	done := map[string]bool{}
	var includes []string
	for _, f := range b.files {
		done[tree.CleanPath(f.Name)] = true
		includes = append(includes, b.includes(f)...)
	}
	seen := func(name string) bool { return b.hasSeen(name) || shared.hasSeen(name) }
	for _, name := range includes {
		if done[name] {
			continue
		}
		done[name] = true
		switch info, err := fs.Stat(b.fsys, name); {
		case shared.idle[name].Name != "":
			b.files = append(b.files, shared.idle[name])
		case b.isExcluded(name), b.isAnothers(name), err == nil && seen(name) && (!info.IsDir() || b.kustomizationIn(name) != ""):
			b.leftOut = append(b.leftOut, name) // If it is read under this name, that counts.
		case err == nil && info.Mode().IsRegular() && seen(path.Dir(name)):
			b.add(entry{name: name, discovered: true})
		}
	}
}

// borrow adds the files of other clusters that b's kustomizations build on, as prod's may on
// staging's. A kustomization that lists a cluster below its own folder only gathers it.
func (b *bundle) borrow() {
	var wanted []string
	for _, f := range b.files {
		wanted = append(wanted, slices.DeleteFunc(slices.Clone(b.includes(f)), func(name string) bool { return within(name, path.Dir(f.Name)) })...)
	}
	done := map[string]bool{}
	for ; len(wanted) > 0; wanted = wanted[1:] {
		name := wanted[0]
		if b.isExcluded(name) || !b.isAnothers(name) {
			continue
		}
		name = cmp.Or(b.kustomizationIn(name), name)
		if info, err := fs.Stat(b.fsys, name); err != nil || !info.Mode().IsRegular() || done[name] {
			continue
		}
		done[name] = true
		b.add(entry{name: name, discovered: true})
		wanted = append(wanted, b.includes(File{Name: name, Data: b.loaded[name], Discovered: true})...)
	}
}

// kustomizationIn returns the path of a folder's kustomization, or "".
func (l *loader) kustomizationIn(folder string) string {
	return l.child(folder, kustomize.IsKustomization)
}

// setAside takes the files that can matter to no cluster out of b, which many clusters
// share, and returns their names. Otherwise each cluster would cost as much as all of b.
func (b *bundle) setAside() (idle []string) {
	r := b.read(b.files, b.leftOut)
	needed := map[string]bool{}
	for _, f := range b.files {
		for _, name := range b.includes(f) {
			needed[name] = true
		}
	}
	b.idle = map[string]File{}
	b.files = slices.DeleteFunc(b.files, func(f File) bool {
		name := tree.CleanPath(f.Name)
		if !b.source(f).inert || r.understood[f.Name] || needed[name] || kustomize.IsKustomization(name) {
			return false
		}
		b.idle[name], idle = f, append(idle, f.Name)
		return true
	})
	return idle
}
