package manifest

import (
	"path"
	"slices"
	"strings"
)

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

func segments(name string) []string { return strings.Split(path.Clean(name), "/") }

// relative returns a clean path as seen from a folder above it.
func relative(name, folder string) string {
	return strings.TrimPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

// within reports whether a clean path is at or below another.
func within(name, above string) bool {
	if above == "." {
		return !path.IsAbs(name) && !within(name, "..")
	}
	return name == above || relative(name, above) != name
}

// commonFolder returns the innermost folder that both clean paths name, or ".".
func commonFolder(a, b string) string {
	folder := path.Dir(a)
	for !within(b, folder) && folder != path.Dir(folder) {
		folder = path.Dir(folder)
	}
	if !within(b, folder) {
		return "."
	}
	return folder
}

// stepsTo returns each path on the way down from a folder to name: a/b and a/b/c, from a to a/b/c.
func stepsTo(name, folder string) (steps []string) {
	for ; name != folder && name != path.Dir(name) && path.Base(name) != ".."; name = path.Dir(name) {
		steps = append(steps, name)
	}
	slices.Reverse(steps)
	return steps
}

// stem returns "a" for "dir/a.yaml.j2".
func stem(file string) string {
	name := path.Base(file)
	for isConfigName(name) && path.Ext(name) != "" && path.Ext(name) != name {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

func words(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-_.", r) })
}
