package kustomize

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/tree"
)

// fileSource splits an item of a generator's files, which is "path" or "key=path".
func fileSource(source tree.Node) (key string, name tree.Node) {
	if key, name, ok := strings.Cut(source.Text(), "="); ok {
		return key, source.WithText(name)
	}
	return path.Base(source.Text()), source
}

// generatedData returns the entries of a generator's ConfigMap, and the files that it lacks.
func (b *builder) generatedData(dir string, generator tree.Node) (data map[string]tree.Node, lacking []tree.Node) {
	data = map[string]tree.Node{}
	load := func(name tree.Node) tree.Node {
		f := b.files[path.Join(dir, name.Text())]
		if f == nil || f.LeftOut || len(f.Text) > maxParsed || !b.spend(name, len(f.Text)/256) {
			lacking = append(lacking, name)
			return tree.Node{}
		}
		return tree.Whole(f.Name, f.Text)
	}
	set := func(key string, value tree.Node) {
		value.Field = "data[" + key + "]"
		data[key] = value
	}
	for name := range each(generator, "envs", "env") {
		for line := range load(name).Lines() {
			if key, value, _ := strings.Cut(strings.TrimRight(strings.TrimLeft(line.Text(), " \t"), "\r\n"), "="); key != "" && key[0] != '#' {
				set(key, line.WithText(value))
			}
		}
	}
	for literal := range each(generator, "literals") {
		key, value, _ := strings.Cut(literal.Text(), "=")
		if len(value) > 1 && value[0] == value[len(value)-1] && strings.ContainsAny(value[:1], `"'`) {
			value = value[1 : len(value)-1]
		}
		set(key, literal.WithText(value))
	}
	for source := range each(generator, "files") {
		key, name := fileSource(source)
		set(key, load(name))
	}
	return data, lacking
}

// generate applies an item of configMapGenerator. It leaves out the hash that ends the name.
func (b *builder) generate(dir string, generator, options tree.Node, s *set) {
	data, lacking := b.generatedData(dir, generator)
	metadata := map[string]tree.Node{"name": generator.Get("name"), "namespace": generator.Get("namespace")}
	for _, section := range []string{"labels", "annotations"} {
		metadata[section] = overlaid(options.Get(section), generator.Get("options", section))
	}
	configMap := func(data map[string]tree.Node) tree.Node {
		return generator.WithEntries(map[string]tree.Node{
			"apiVersion": generator.WithText("v1"), "kind": generator.WithText("ConfigMap"),
			"metadata": generator.WithEntries(metadata), "data": generator.WithEntries(data),
		})
	}
	o, behavior := newObject(generator, configMap(data)), generator.Get("behavior").Text()
	i := slices.IndexFunc(s.objects, func(old Object) bool { return old.hasHad(o.id) })
	m := b.Mentions([]byte(strings.Join(slices.Collect(maps.Keys(data)), "\n"))) // Of a file that it lacks, only the key is known.
	if i < 0 && !m.Key && !b.follows(b.summarize(o.doc)) || !b.spend(generator, perCopy+len(data)) {
		return
	}
	for _, name := range lacking {
		b.lacks(dir, name)
	}
	switch joins := behavior == "merge" || behavior == "replace"; {
	case i >= 0 && joins:
		old := s.objects[i].Doc()
		own := maps.Collect(old.Get("metadata").Entries())
		for _, section := range []string{"labels", "annotations"} {
			own[section] = overlaid(own[section], metadata[section])
		}
		merged := o.doc.Get("data")
		if behavior == "merge" {
			kept := maps.Collect(old.Get("data").Entries())
			for key, value := range kept {
				kept[key] = value.Quoted()
			}
			merged = overlaid(old.Get("data").WithEntries(kept), merged)
		}
		s.objects[i].change(with(with(old, "metadata", old.Get("metadata").WithEntries(own)), "data", merged), generator)
	case i >= 0:
		b.fails(generator, "a ConfigMap has its name, and its behavior is not merge or replace")
		return
	default:
		if joins && !s.partial && b.reads(&o) {
			b.fails(generator, "no ConfigMap has its name and namespace")
		}
		i, s.objects = len(s.objects), append(s.objects, o)
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if value := data[key]; value.Exists() && value.File != generator.File && b.Reads(configMap(map[string]tree.Node{key: value})) {
			b.consume(tree.Node{File: value.File})
			s.objects[i].Parts = append(slices.Clip(s.objects[i].Parts), value)
		}
	}
}

// setImage applies an item of images.
func (b *builder) setImage(entry tree.Node, s *set) {
	pattern, err := regexp.Compile("^" + entry.Get("name").Text() + `(:[\w.{}-]*)?(@[\w.+-]+:[\w.{}-]*)?$`)
	if err != nil || len(s.objects) == 0 {
		return
	}
	replace := func(image tree.Node) (tree.Node, bool) {
		if !pattern.MatchString(image.Text()) {
			return image, false
		}
		name, tag := field.SplitImage(image.Text())
		at := entry.Get("newTag").Or(entry.Get("digest")).Or(image)
		if newName := entry.Get("newName").Text(); newName != "" {
			name = newName
		}
		if entry.Get("newTag").Text()+entry.Get("digest").Text() != "" {
			tag = entry.Get("newTag").Text()
		} else if entry.HasAny("tagSuffix") {
			b.unsupported(entry.Get("tagSuffix"))
		}
		return at.WithText(strings.TrimSuffix(name+":"+tag, ":")), true // No digest is read.
	}
	for i := range s.objects {
		if doc, changed := mapImages(s.objects[i].Doc(), false, replace); changed && b.spend(entry, 16*perCopy) {
			s.objects[i].change(doc, entry)
		}
	}
}

// mapImages replaces the image of each container at or below n.
func mapImages(n tree.Node, isContainer bool, replace func(tree.Node) (tree.Node, bool)) (_ tree.Node, changed bool) {
	if n.IsList() {
		items := slices.Collect(n.Items())
		for i, item := range items {
			if item, ok := mapImages(item, isContainer, replace); ok {
				items[i], changed = item, true
			}
		}
		return n.WithItems(items), changed
	}
	for key, value := range n.Entries() {
		var ok bool
		if key == "image" && isContainer {
			value, ok = replace(value)
		} else {
			value, ok = mapImages(value, key == "containers" || key == "initContainers", replace)
		}
		if ok {
			n, changed = with(n, key, value), true
		}
	}
	return n, changed
}
