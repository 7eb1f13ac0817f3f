package manifest

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/tree"
)

// documentStart matches text that begins, after any comments, as a YAML or JSON object.
var documentStart = regexp.MustCompile(`^(\s*(#|//).*\n)*\s*(\{|---|["']?[\w.-]+["']?:)`)

// mayBeOurs reports whether f, which is malformed, seems to be about a cluster's network.
// A .conf file or a script may never have been meant as YAML or JSON, as a systemd
// drop-in with a tool's flags is not.
func (r *reading) mayBeOurs(f File) bool {
	isData := slices.Contains([]string{".yaml", ".yml", ".json", ".conflist", ""}, strings.ToLower(path.Ext(f.Name))) || hasTemplateName(f.Name)
	if !isData && !documentStart.Match(f.Data) {
		return false
	}
	m := r.Mentions(f.Data)
	return m.Key || m.Sign || kubectlError.Match(f.Data) || m.Kind && kustomize.IsKustomization(f.Name)
}

// kubectlError matches the start of what kubectl prints when it fails, or logs before
// that. YAML may take it for a key or for a string.
var kubectlError = regexp.MustCompile(`^(Error from server|Unable to connect to the server|The connection to the server|E\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ memcache\.go)`)

// strayText returns a fault if doc is or holds text that is no part of any config, and
// whether that shows a dump to have failed.
func strayText(doc tree.Node) (_ *tree.Fault, isFailure bool) {
	failure := func(at tree.Node) (*tree.Fault, bool) {
		return &tree.Fault{Line: at.Line, Reason: "this is an error message, as from kubectl, so objects may be missing; dump them again"}, true
	}
	if doc.IsScalar() {
		if kubectlError.MatchString(doc.Text()) {
			return failure(doc)
		}
		return &tree.Fault{Line: doc.Line, Reason: "this is text, not an object; remove any prompt or heading, and put a space after each key's colon"}, false
	}
	if doc.Get("kind").Text() == "Status" && doc.Get("status").Text() == "Failure" { // as the API server answers curl
		return failure(doc)
	}
	for key := range doc.Keys() {
		if kubectlError.MatchString(key) || key == "error" && doc.Get(key).IsString() && (doc.HasOnly(key) || doc.HasAny("items")) {
			return failure(doc.Get(key))
		}
	}
	return nil, false
}
