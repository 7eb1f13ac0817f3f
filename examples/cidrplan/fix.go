package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"reflect"
	"slices"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

var fixCommand = command{
	name:      "fix",
	arguments: "[--kubernetes-version V] FILE...",
	summary:   "print a patch that corrects kube-proxy's config",
	about: `Prints a JSON merge patch for the KubeProxyConfiguration in the files, with each
correction that is safe to make. It changes nothing. What needs a decision is
listed on standard error. Exits 1 if any of that is an error.`,
	examples: []string{"cidrplan fix --kubernetes-version 1.34 kube-proxy.yaml kube-vip.yaml > patch.json"},
	prepare: func(flags *flag.FlagSet) action {
		var o fixOptions
		kubernetesVersionFlag(flags, &o.version)
		return o.run
	},
}

type fixOptions struct{ version proxymode.Version }

type fixReport struct {
	Patches  []proxyPatch   `json:"patches"`
	Findings []plan.Finding `json:"findings"` // what the patches leave
	Files    []string       `json:"files"`
	fileReport
}

// A proxyPatch corrects the config of one operating system's kube-proxy.
type proxyPatch struct {
	OS     proxymode.OS `json:"os"`
	Source plan.Source  `json:"source,omitzero"`
	Patch  jsonObject   `json:"patch"`
}

type jsonObject = map[string]any

func (o *fixOptions) run(c *console, paths []string) (exitCode, error) {
	in, err := c.read(paths)
	if err = errors.Join(err, joinFileErrors(in.failures)); err != nil { // The patch may depend on any file.
		return exitBadInput, err
	}
	setVersion(&in.cluster, o.version)
	r := fixReport{Findings: []plan.Finding{}, Files: in.cluster.Files, fileReport: in.report()}
	if cfg := in.cluster.Proxy; cfg != nil && !in.cluster.ProxyDisabled {
		r.add(in.cluster, *cfg, osOfProxy(in.cluster), "proxy")
	}
	if cfg := in.cluster.Windows.Proxy; cfg != nil {
		r.add(in.cluster, *cfg, proxymode.Windows, "windows.proxy")
	}
	if len(r.Patches) == 0 {
		return exitBadInput, fmt.Errorf("no config of a running kube-proxy in %s; add its KubeProxyConfiguration or ConfigMap", fewOf(r.Files))
	}
	if c.asJSON {
		return outcome(hasErrors(r.Findings), c.out.json(r))
	}
	for _, p := range r.Patches {
		c.note("patch for kube-proxy on %s, at %s", p.OS, p.Source)
		err = errors.Join(err, c.out.json(p.Patch))
	}
	for _, f := range r.Findings {
		c.note("not fixed: %s", f)
	}
	for _, g := range gapsOf(in) {
		if g.Check != "pod-range" && g.Check != "service-range" { // A patch is of use without them.
			c.note("not checked: %s; %s", g.Reason, g.Fix)
		}
	}
	return outcome(hasErrors(r.Findings), err)
}

// osOfProxy returns the operating system that c.Proxy is for, as plan.Cluster defines it.
func osOfProxy(c plan.Cluster) proxymode.OS {
	if c.Windows.Proxy == nil && (len(c.Nodes) == 0 || slices.ContainsFunc(c.Nodes, func(n plan.Node) bool { return n.OS == proxymode.Windows })) {
		return cmp.Or(c.Proxy.OS(), proxymode.Linux)
	}
	return proxymode.Linux
}

// add fixes one config, which is at path in c.Sources.
func (r *fixReport) add(c plan.Cluster, cfg proxymode.Config, os proxymode.OS, path string) {
	env := c.Environment(plan.Node{OS: os})
	fixed := proxymode.Fix(cfg, env)
	r.Patches = append(r.Patches, proxyPatch{os, c.Sources[path], mergePatch(asObject(cfg), asObject(fixed))})
	for _, p := range proxymode.Check(fixed, env) {
		f := plan.Finding{Code: p.Code, Severity: plan.SeverityWarning, Message: p.Message, Fix: p.Fix}
		if f.Sources = []plan.Source{cmp.Or(c.Sources[path+"."+p.Field], c.Sources[path])}; p.Fatal {
			f.Severity = plan.SeverityError
		}
		r.Findings = append(r.Findings, f)
	}
	if os == proxymode.Windows && env.NetworkName != c.Windows.NetworkName { // Only the CNI's config can correct that.
		r.Findings = append(r.Findings, slices.DeleteFunc(plan.Check(c), func(f plan.Finding) bool { return f.Code != proxymode.CodeWindowsNetworkName })...)
	}
}

func asObject(cfg proxymode.Config) jsonObject {
	var object jsonObject
	data, _ := json.Marshal(cfg) // A Config holds only strings and booleans.
	_ = json.Unmarshal(data, &object)
	return object
}

// mergePatch returns the smallest JSON merge patch (RFC 7386) that turns from into to.
func mergePatch(from, to jsonObject) jsonObject {
	patch := jsonObject{}
	for _, object := range []jsonObject{from, to} {
		for key := range object {
			if reflect.DeepEqual(from[key], to[key]) {
				continue
			}
			patch[key] = to[key]
			if section, ok := from[key].(jsonObject); ok { // A null would also delete the fields that were not read.
				newSection, _ := to[key].(jsonObject)
				patch[key] = mergePatch(section, newSection)
			}
		}
	}
	return patch
}
