package plan

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"example.com/cidrplan/internal/distinct"
	"example.com/cidrplan/proxymode"
)

// A ProxyField is a field of kube-proxy's config that a [proxymode.Config] cannot show as
// it is written: it has the wrong type, or could not be read.
type ProxyField struct {
	Path string `json:"path"` // as in Cluster.Sources: "proxy.ipvs.excludeCIDRs"
	// Correction is its value in the right type, as JSON. If it is empty, the value is unknown.
	Correction string `json:"correction,omitempty"`
	Source     Source `json:"source,omitzero"`
}

// A ProxyPatch corrects the config of one operating system's kube-proxy.
type ProxyPatch struct {
	OS     proxymode.OS `json:"os"`
	Source Source       `json:"source,omitzero"`
	// Patch is a JSON merge patch (RFC 7386) for the KubeProxyConfiguration: {} if nothing changes.
	Patch json.RawMessage `json:"patch"`
	// Withheld names the fields that need a change, but whose value could not be read.
	Withheld []string `json:"withheld,omitempty"`
	// Findings are what the patch leaves to be done.
	Findings []Finding `json:"findings,omitempty"`
}

// FixProxy returns a patch for each kube-proxy config in c, Linux first. A patch has
// the changes of [proxymode.Fix], and gives values their right type. It never touches
// a field that could not be read, since a merge patch replaces a list whole.
func FixProxy(c Cluster) []ProxyPatch {
	var patches []ProxyPatch
	r := resolve(c)
	for _, p := range r.proxies() {
		if p.config != nil {
			patches = append(patches, r.patch(p))
		}
	}
	return patches
}

func (r *resolved) patch(p proxy) ProxyPatch {
	env := r.environment(Node{OS: p.os})
	result := ProxyPatch{OS: p.os, Source: r.Sources[p.path]}
	values, fixed, changes := leavesOf(*p.config), leavesOf(proxymode.Fix(*p.config, env)), leaves{}
	for _, f := range r.ProxyFields {
		switch path, ok := strings.CutPrefix(f.Path, p.path+"."); {
		case !ok:
		case json.Valid([]byte(f.Correction)):
			changes[path] = json.RawMessage(f.Correction)
		default:
			result.Findings = append(result.Findings, filter(r.Findings, func(found Finding) bool {
				return slices.ContainsFunc(found.Sources, func(s Source) bool { return s.File == f.Source.File && strings.HasPrefix(s.Field, f.Source.Field) })
			})...)
		}
	}
	result.Findings = distinct.By(result.Findings, Finding.String)
	paths := slices.AppendSeq(slices.Collect(maps.Keys(values)), maps.Keys(fixed))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		switch {
		case bytes.Equal(values[path], fixed[path]):
		case r.isUnread(p.path + "." + path), bytes.Contains(fixed[path], []byte(`..."`)): // The reader cuts a value that may hold a secret.
			result.Withheld = append(result.Withheld, path)
		default:
			changes[path], values[path] = fixed[path], fixed[path]
		}
	}
	result.Patch = changes.json()

	var patched proxymode.Config
	maps.DeleteFunc(values, func(_ string, value json.RawMessage) bool { return value == nil })
	_ = json.Unmarshal(values.json(), &patched) // Each value came from a Config.
	for _, problem := range proxymode.Check(patched, env) {
		if r.isUnread(p.path + "." + problem.Field) {
			problem.Message = "unless the value that could not be read says otherwise, " + problem.Message
		}
		result.Findings = append(result.Findings, Finding{
			Code: problem.Code, Severity: errorIf(problem.Fatal), Message: problem.Message, Fix: problem.Fix,
			Sources: []Source{r.source(p.path + "." + problem.Field)},
		})
	}
	if p.os == proxymode.Windows && env.NetworkName != r.Windows.NetworkName { // Only the CNI's config can correct that.
		result.Findings = append(result.Findings, filter(Check(r.Cluster), func(f Finding) bool { return f.Code == proxymode.CodeWindowsNetworkName })...)
	}
	return result
}

// isUnread reports whether the value at a path such as "proxy.mode", or one above it, is unknown.
func (c Cluster) isUnread(path string) bool {
	return slices.ContainsFunc(c.ProxyFields, func(f ProxyField) bool {
		return f.Correction == "" && strings.HasPrefix(path+".", f.Path+".")
	})
}

// leaves holds the values of a kube-proxy config by path.
type leaves map[string]json.RawMessage

func leavesOf(config proxymode.Config) leaves {
	var top leaves
	text, _ := json.Marshal(config) // A Config holds only strings and booleans.
	_ = json.Unmarshal(text, &top)
	all := leaves{}
	for key, value := range top {
		var section leaves
		if json.Unmarshal(value, &section) != nil {
			all[key] = value
		}
		for name, inner := range section {
			all[key+"."+name] = inner
		}
	}
	return all
}

// json returns l as nested objects, in which a nil value is null.
func (l leaves) json() json.RawMessage {
	top, sections := leaves{}, map[string]leaves{}
	for path, value := range l {
		if key, rest, nested := strings.Cut(path, "."); !nested {
			top[key] = value
		} else if sections[key] == nil {
			sections[key] = leaves{rest: value}
		} else {
			sections[key][rest] = value
		}
	}
	for key, section := range sections {
		top[key] = section.json()
	}
	text, _ := json.Marshal(map[string]json.RawMessage(top)) // Each value is valid JSON.
	return text
}
