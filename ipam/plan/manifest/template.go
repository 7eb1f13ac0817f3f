package manifest

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

func hasTemplateName(file string) bool {
	return slices.Contains(strings.Fields(".j2 .jinja .jinja2 .gotmpl .tftpl .tpl .tmpl .template .envsubst"), strings.ToLower(path.Ext(file)))
}

func isInTemplates(file string) bool {
	return strings.Contains("/"+tree.CleanPath(file), "/templates/")
}

// commentedBlock matches a statement of makejinja, which YAML drops as a comment.
var commentedBlock = regexp.MustCompile(`#%-? *end(if|for) *-?%#`)

// readTemplate reads the literal part of f. It reports whether f is a template, and not
// a file that is well formed or broken by itself, and whether any of it was understood.
func (r *reading) readTemplate(f File) (isTemplate, holds bool) {
	named := hasTemplateName(f.Name) || isInTemplates(f.Name)
	if len(f.Data) > maxTemplate || !template.MayBe(f.Data) {
		return false, false
	}
	r.marked[f.Name] = true
	skip := func(tree.Node) {}
	fault := tree.Walk(f.Name, f.Data, skip)
	if fault == nil && !named && !commentedBlock.Match(f.Data) || fault != nil && fault.Limit && !named {
		return false, false
	}
	literal, ok := template.Literal(string(f.Data), r.Variables.For(f.Name))
	left := &tree.Fault{}
	if ok {
		left = tree.WalkTemplate(f.Name, literal.YAML, field.IsPlaceholder, skip)
	}
	if left != nil && fault != nil && *left == *fault && !named {
		return false, false
	}
	gaps := len(r.templates)
	if left == nil {
		holds = r.readLiteral(f, literal)
	}
	holds = r.readOverlays(f) || holds
	switch isRead := holds || len(r.templates) > gaps; {
	case fault == nil && left == nil:
	case !f.Discovered && fault != nil && !isRead:
		r.fail(f.Name, &tree.Fault{Line: fault.Line, Reason: "a template, which is not valid YAML or JSON as it stands; " + renderRemedy(f)})
	case !f.Discovered && isRead:
		r.templates = append(r.templates, plan.Gap{
			Check: plan.GapTemplate, Minor: true, Sources: []plan.Source{{File: f.Name}},
			Reason: "only the literal part of the template " + plan.Source{File: f.Name}.String() + " was read", Fix: renderRemedy(f),
		})
	case !isRead:
		r.skipTemplate(f, left != nil)
	}
	return true, holds
}

// maxTemplate is more than any template that people write, and less than a dump.
const maxTemplate = 4 << 20

func renderRemedy(f File) string {
	switch {
	case bytes.Contains(f.Data, []byte(".Values")):
		return `render it with "helm template", and check the output`
	case path.Ext(f.Name) == ".tftpl", bytes.Contains(f.Data, []byte("%{")):
		return "render it with templatefile(), as in an output, and check that"
	}
	return field.RenderRemedy
}

// readLiteral reads the documents of a template. One that is in a block may not be
// printed at all, so it gives only its gaps.
func (r *reading) readLiteral(f File, literal template.Text) (holds bool) {
	r.literals[f.Name] = literal
	var conditional *reading
	_ = tree.WalkTemplate(f.Name, literal.YAML, field.IsPlaceholder, func(doc tree.Node) { // It has been decoded before.
		if !isConditional(doc, literal) {
			holds = r.readObjects(doc) || holds
			return
		}
		if conditional == nil {
			conditional = r.again()
			conditional.marked[f.Name] = true
		}
		conditional.Document(doc)
	})
	if conditional != nil {
		for _, g := range conditional.finish().Gaps {
			if g.Check == plan.GapUnresolvedValue {
				r.templates, r.unread[g.Role] = append(r.templates, g), true
			}
		}
	}
	return holds
}

func isConditional(doc tree.Node, literal template.Text) bool {
	for item := range doc.Items() {
		for line := range item.KeyLines() {
			if !literal.IsConditional(line) {
				return false
			}
		}
	}
	return true
}

// otherAddressKey matches a key that can change a verdict, and is not the pod or service range.
var otherAddressKey = regexp.MustCompile(`(?m)^[\s"'-]*(addresses|address-pools|blocks|cidrs?|ranges|(cidr|range)-global|excludeCIDRs|clusterCIDR|mode|` +
	`bip|default-address-pools|vip|machineNetwork|metal_?lb_\w+)["']? *:|vip_address|proxy-mode`)

// skipTemplate adds the gaps of a template of which nothing could be read, by the keys that it has.
func (r *reading) skipTemplate(f File, malformed bool) {
	m := r.Mentions(f.Data)
	add := func(role plan.Role, what string) {
		at := plan.Source{File: f.Name}
		r.unread[role] = true
		r.templates = append(r.templates, plan.Gap{
			Check: plan.GapUnresolvedValue, Role: role, Sources: []plan.Source{at}, Fix: renderRemedy(f),
			Reason: at.String() + ": a template that sets " + what + ", and cannot be read until it is rendered",
		})
	}
	if m.Pods {
		add(plan.RolePod, "a pod range")
	}
	if m.Services {
		add(plan.RoleService, "a service range")
	}
	if malformed && (m.Key || m.Sign) && otherAddressKey.Match(f.Data) {
		add("", "addresses")
	}
}

// findVendored returns the folders of the tools' own charts, and of the playbooks whose variables
// are known. Their templates cover every setting of the tool, and are not this cluster's config.
func (r *reading) findVendored(files []*kustomize.File) map[string]bool {
	folders := map[string]bool{}
	for _, f := range files {
		name := tree.CleanPath(f.Name)
		if m := knownRole.FindStringSubmatch(name); m != nil {
			folders[m[1]] = true
		} else if role, ok := strings.CutSuffix(name, "defaults/main.yml"); ok && bytes.Contains(f.Text, []byte("rke2_ha_mode_kubevip")) {
			folders[path.Clean(role)] = true
		} else if path.Base(name) == "Chart.yaml" {
			_ = tree.Walk(name, f.Text, func(chart tree.Node) { folders[path.Dir(name)] = r.isToolsChart(chart) }) // Helm could not use a broken one.
		}
	}
	return folders
}

// knownRole matches a file that only Kubespray or techno-tim/k3s-ansible has, and the folder of its roles.
var knownRole = regexp.MustCompile(`^((?:.*/)?roles)/(kubespray[-_]defaults|k3s_server_post)/`)

// isToolsChart tells a published chart of a known tool from one that only wraps it.
func (r *reading) isToolsChart(chart tree.Node) bool {
	name := chart.Get("name")
	return r.Mentions(name.JSON()).Tool && chart.HasAny("home", "sources") &&
		!slices.ContainsFunc(slices.Collect(chart.Get("dependencies").Items()), func(d tree.Node) bool { return d.Get("name").Text() == name.Text() })
}

// isVendored reports whether f is a template in such a folder.
func (r *repository) isVendored(f File) bool {
	if !f.Discovered || len(r.vendored) == 0 || !isInTemplates(f.Name) {
		return false
	}
	for dir := tree.CleanPath(f.Name); dir != path.Dir(dir); dir = path.Dir(dir) {
		if r.vendored[path.Dir(dir)] {
			return true
		}
	}
	return false
}
