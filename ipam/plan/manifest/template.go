package manifest

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/internal/phrase"
	"example.com/cidrplan/ipam/plan"
)

// variable matches "$$", which is an escaped dollar sign, and ${NAME} with any default.
var variable = regexp.MustCompile(`\$\$|\$\{(\w+)(?::?[-=]([^{}\n]*))?\}`)

// Expand returns f with each ${NAME} replaced by its value in vars, as by envsubst
// or Flux's post-build substitution. ${NAME:=default} and ${NAME:-default} give the
// default if the value is empty. A variable that is not in vars is left as it is,
// for [Read] to report, and so is $${NAME}.
func (f File) Expand(vars map[string]string) File {
	if len(vars) == 0 || len(f.Data) > MaxFileSize || utf8.Valid(f.Data) && !bytes.Contains(f.Data, []byte("${")) {
		return f
	}
	f.Data = variable.ReplaceAllFunc(tree.Text(f.Data), func(ref []byte) []byte {
		parts := variable.FindSubmatch(ref)
		switch value, ok := vars[string(parts[1])]; {
		case !ok || parts[1] == nil:
			return ref
		case value == "":
			return parts[2]
		default:
			return []byte(value)
		}
	})
	return f
}

// An engine is a kind of template.
type engine struct {
	name        string
	extensions  string
	marks       *regexp.Regexp // that no engine before it in engines has
	howToRender string
}

var engines = []engine{
	{"Jinja template", ".j2 .jinja .jinja2", regexp.MustCompile(`\{%|\{#`), "render it with Ansible, minijinja-cli or makejinja, and check the output"},
	{"Helm or Go template", ".gotmpl", regexp.MustCompile(`\{\{-|\{\{[^}]*[ ({]\.[A-Za-z]`), `render it with "helm template" or its own tool, and check the output`},
	{"Terraform template", ".tftpl", regexp.MustCompile(`%\{`), "render it with templatefile(), as in an output, and check that"},
	{"template", ".tpl .tmpl .template .envsubst", regexp.MustCompile(`\{\{|\$\{`), "render it, or supply its variables, and check the output"},
}

var (
	// templateLine matches a line that holds any engine's syntax.
	templateLine = regexp.MustCompile(`(?m)^.*(\{[{%#]|[$%]\{).*$`)
	// commentedAction matches makejinja's delimiters, which YAML drops as comments.
	commentedAction = regexp.MustCompile(`(?m)(^|\s)#[{%].*[}%]#`)
)

func (e engine) names(file string) bool {
	return slices.Contains(strings.Fields(e.extensions), strings.ToLower(path.Ext(file)))
}

func hasTemplateName(file string) bool {
	return slices.ContainsFunc(engines, func(e engine) bool { return e.names(file) })
}

// withoutActions blanks the lines of a template that hold its engine's syntax.
func withoutActions(text []byte) []byte { return templateLine.ReplaceAll(text, nil) }

func firstFault(data []byte) *tree.Fault { return tree.Walk("", data, func(tree.Node) {}) }

// templateEngine returns f's engine, if being a template explains its fault. It
// does not if the fault is still there without the template's own lines.
func templateEngine(f File, fault *tree.Fault) (engine, bool) {
	text := f.Data
	if !hasTemplateName(f.Name) {
		if fault.Limit || !mayBeTemplate(text) {
			return engine{}, false
		}
		if plain := firstFault(withoutActions(text)); plain != nil && *plain == *fault && !strings.Contains("/"+f.Name, "/templates/") {
			return engine{}, false
		}
	}
	i := slices.IndexFunc(engines, func(e engine) bool { return e.names(f.Name) || e.marks.Match(text) })
	if i < 0 {
		return engine{}, false
	}
	return engines[i], true
}

// mayBeTemplate is a quick test, as most files are not.
func mayBeTemplate(text []byte) bool {
	return slices.ContainsFunc([]string{"{{", "{%", "{#", "${", "%{"}, func(mark string) bool { return bytes.Contains(text, []byte(mark)) })
}

// skipTemplate reports whether f is a template that cannot be read as it stands,
// and records it if it holds anything known. None of it is read, since even its
// well-formed documents may be conditional.
func (r *reading) skipTemplate(f File) bool {
	if !hasTemplateName(f.Name) && !mayBeTemplate(f.Data) {
		return false
	}
	text := f.Data
	fault := firstFault(text)
	if fault == nil && hasTemplateName(f.Name) && commentedAction.Match(text) {
		fault = &tree.Fault{}
	}
	if fault == nil {
		return false
	}
	e, ok := templateEngine(f, fault)
	if !ok {
		return false
	}
	if m := r.Mentions(text); m.Key || isUnderstood(withoutActions(text)) {
		r.templates[e] = append(r.templates[e], plan.Source{File: f.Name})
		r.unread[plan.RolePod], r.unread[plan.RoleService] = r.unread[plan.RolePod] || m.Pods, r.unread[plan.RoleService] || m.Services
	}
	return true
}

func (r *reading) templateCount() (count int) {
	for _, files := range r.templates {
		count += len(files)
	}
	return count
}

func isUnderstood(text []byte) (understood bool) {
	r := newReading()
	_ = tree.Walk("", text, func(doc tree.Node) { understood = understood || r.Document(doc) }) // Any part will do.
	return understood
}

// reportTemplates adds one finding for each engine, however many files it has.
func (r *reading) reportTemplates() {
	for _, e := range engines {
		if files := r.templates[e]; len(files) > 0 {
			r.Unresolved(plan.Gap{
				Check: plan.GapUnresolvedValue, Fix: e.howToRender, Sources: files,
				Reason: phrase.List(files, plan.Source.String) + ": " + phrase.Count(len(files), e.name) + " with network settings, which cannot be read until rendered",
			})
		}
	}
}
