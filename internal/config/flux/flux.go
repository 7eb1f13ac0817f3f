// Package flux fills in ${NAME} as the postBuild of a Flux Kustomization does. It follows
// build in fluxcd/kustomize-controller, and the packages kustomize and envsubst of fluxcd/pkg.
package flux

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/internal/config/tree"
)

const group = "kustomize.toolkit.fluxcd.io"

// A Tree holds the Kustomizations among some files, and the objects from which they take variables.
type Tree struct {
	folders    map[string]bool     // true for those with a kustomization.yaml
	includedBy map[string][]string // the folders whose kustomization.yaml lists a file or folder

	kustomizations map[string][]tree.Node // by the folders that they apply
	sources        map[sourceName][]tree.Node
	values         map[use]Value
}

type sourceName struct{ kind, name string }

var suppliers = regexp.MustCompile(`kind"?: *["']?(Kustomization|ConfigMap|Secret)\b`)

// maxSupplier is more bytes than a file of settings has.
const maxSupplier = 1 << 20

// MaySupply reports whether other files may take variables from this text.
func MaySupply(text []byte) bool { return len(text) <= maxSupplier && suppliers.Match(text) }

// Find returns the Tree of the files.
func Find(files []*kustomize.File) *Tree {
	t := &Tree{folders: map[string]bool{}, includedBy: map[string][]string{}, sources: map[sourceName][]tree.Node{}, values: map[use]Value{}}
	if !slices.ContainsFunc(files, func(f *kustomize.File) bool { return bytes.Contains(f.Text, []byte("postBuild")) }) {
		return t
	}
	for _, f := range files {
		t.index(f)
	}
	objects := objectsOf(files)
	t.kustomizations = t.byFolder(objects)
	var patched []tree.Node // A postBuild often comes from a patch of the Kustomization above.
	for _, object := range objects {
		above := slices.DeleteFunc(t.applying(object.File), func(k tree.Node) bool { return k.File == object.File && k.Line == object.Line })
		if len(above) == 0 {
			patched = append(patched, object)
		}
		for _, k := range above {
			patched = append(patched, kustomize.Patch(object, k.Get("spec", "patches"), judge{}))
		}
	}
	t.kustomizations = t.byFolder(patched)
	for _, object := range patched {
		name := sourceName{object.Get("kind").Text(), object.Get("metadata", "name").Text()}
		t.sources[name] = append(t.sources[name], object)
	}
	return t
}

func (t *Tree) index(f *kustomize.File) {
	name := tree.CleanPath(f.Name)
	for dir := name; dir != path.Dir(dir); {
		dir = path.Dir(dir)
		t.folders[dir] = t.folders[dir] || dir == path.Dir(name) && kustomize.IsKustomization(name)
	}
	if kustomize.IsKustomization(name) {
		for _, listed := range append(kustomize.Includes(f), name) {
			t.includedBy[listed] = append(t.includedBy[listed], path.Dir(name))
		}
	}
}

// judge has Kustomize build only the objects that matter to Flux's variables.
type judge struct{}

func (judge) Reads(doc tree.Node) bool {
	return isKustomization(doc) || slices.Contains([]string{"ConfigMap", "Secret"}, doc.Get("kind").Text())
}
func (judge) Mentions([]byte) reader.Mentions { return reader.Mentions{} }
func (judge) MayRead(string) bool             { return false }
func (judge) KnowsKind(string) bool           { return false }

func isKustomization(doc tree.Node) bool {
	return reader.KindOf(doc) == reader.GroupKind{Group: group, Kind: "Kustomization"}
}

// objectsOf returns those objects, as each overlay builds them.
func objectsOf(files []*kustomize.File) (all []tree.Node) {
	var copies []*kustomize.File // What a File remembers depends on the judge.
	for _, f := range files {
		copies = append(copies, &kustomize.File{Name: f.Name, Text: f.Text, LeftOut: len(f.Text) > maxSupplier})
	}
	overlays := kustomize.Build(copies, judge{})
	for _, f := range files {
		for variants := range overlays.Built(f.Name) {
			for _, object := range slices.Concat(variants...) {
				all = append(all, object.Doc())
			}
		}
		if MaySupply(f.Text) { // A fault is reported when the file is read.
			_ = tree.Walk(f.Name, f.Text, func(doc tree.Node) { all = slices.AppendSeq(all, overlays.Rest(doc)) })
		}
	}
	return slices.DeleteFunc(all, func(doc tree.Node) bool { return !judge{}.Reads(doc) })
}

func (t *Tree) byFolder(objects []tree.Node) map[string][]tree.Node {
	all := map[string][]tree.Node{}
	for _, k := range objects {
		if dir, ok := t.folderOf(k); ok && isKustomization(k) {
			for _, component := range append(k.Get("spec", "components").Texts(), ".") {
				all[path.Join(dir, component)] = append(all[path.Join(dir, component)], k)
			}
		}
	}
	return all
}

// folderOf returns the folder that a Kustomization's path names. The path starts at
// the root of the repository, which is above the Kustomization, and may be above all the files.
func (t *Tree) folderOf(k tree.Node) (found string, ok bool) {
	name := strings.TrimPrefix(path.Clean("/"+k.Get("spec", "path").Text()), "/")
	if source := k.Get("spec", "sourceRef", "name"); name == "" && source.Exists() && source.Text() != "flux-system" {
		return "", false // Any folder would fit, and it is likely to be another repository's.
	}
	for root := tree.CleanPath(k.File); root != path.Dir(root); {
		root = path.Dir(root)
		if _, exists := t.folders[path.Join(root, name)]; exists {
			found, ok = path.Join(root, name), true
		}
	}
	for !ok && strings.Contains(name, "/") {
		_, name, _ = strings.Cut(name, "/")
		_, ok = t.folders[name]
		found = name
	}
	return found, ok
}

// applying returns the Kustomizations that apply a file. Of a folder, Flux applies what its
// kustomization.yaml lists or, if it has none, all its YAML files and folders.
func (t *Tree) applying(file string) (all []tree.Node) {
	seen := map[string]bool{}
	for queue := []string{tree.CleanPath(file)}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		all = append(all, t.kustomizations[name]...)
		queue = append(queue, t.includedBy[name]...)
		_, isFolder := t.folders[name]
		isYAML := path.Ext(name) == ".yaml" || path.Ext(name) == ".yml"
		if (isFolder || isYAML) && !t.folders[path.Dir(name)] {
			queue = append(queue, path.Dir(name))
		}
	}
	return all
}
