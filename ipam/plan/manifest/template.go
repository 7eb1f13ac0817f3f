package manifest

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/template"
	"example.com/cidrplan/internal/config/tree"
	"example.com/cidrplan/ipam/plan"
)

// maxTemplate is more than any template that people write, and less than a dump.
const maxTemplate = 4 << 20

var templateExtensions = []string{".j2", ".jinja", ".jinja2", ".gotmpl", ".tftpl", ".tpl", ".tmpl", ".template", ".envsubst"}

func hasTemplateName(file string) bool { return slices.Contains(templateExtensions, extension(file)) }

func isInTemplates(file string) bool {
	return strings.Contains("/"+tree.CleanPath(file), "/templates/")
}

// commentedBlock matches a statement of makejinja, which YAML drops as a comment.
var commentedBlock = regexp.MustCompile(`#%-? *end(if|for) *-?%#`)

// readTemplate reads the literal part of f. It reports whether f is a template, and not
// a file that is well formed or broken by itself, and whether any of it was understood.
func (r *reading) readTemplate(f File) (isTemplate, holds bool) {
	if len(f.Data) > maxTemplate || !template.MayBe(f.Data) {
		return false, false
	}
	r.repository.marked[f.Name] = true
	named := hasTemplateName(f.Name) || isInTemplates(f.Name)
	skip := func(tree.Node) {}
	fault := tree.Walk(f.Name, f.Data, skip)
	if !named && (fault == nil && !commentedBlock.Match(f.Data) || fault != nil && fault.Limit) {
		return false, false
	}
	filled := r.Variables.Fill(string(f.Data))
	literal, balanced := template.Literal(filled)
	if fault == nil && balanced && !literal.Partial && filled == string(f.Data) { // It has only placeholders.
		return false, false
	}
	left := tree.WalkTemplate(f.Name, literal.YAML, skip)
	if !named && left != nil && fault != nil && *left == *fault { // Being a template does not explain it.
		return false, false
	}
	decoded, gaps := balanced && left == nil, len(r.unreadGaps)
	holds = decoded && r.readLiteral(f, literal)
	holds = r.readOverlays(f) || holds
	at, remedy := plan.Source{File: f.Name}, renderRemedy(f)
	if decoded {
		r.skipText(at, []byte(literal.Defined), remedy, true)
	}
	switch isRead := holds || len(r.unreadGaps) > gaps; {
	case fault == nil && decoded:
	case !f.Discovered && fault != nil && !isRead:
		r.fail(f.Name, &tree.Fault{Line: fault.Line, Reason: "a template, which is not valid YAML or JSON as it stands; " + remedy})
	case !f.Discovered && isRead:
		r.unreadGaps = append(r.unreadGaps, plan.Gap{
			Check: plan.GapTemplate, Minor: true, Sources: []plan.Source{at},
			Reason: "only the literal part of the template " + at.String() + " was read", Fix: remedy,
		})
	case !isRead:
		r.skipText(at, f.Data, remedy, !decoded)
	}
	return true, holds
}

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
	var conditional []tree.Node
	_ = tree.WalkTemplate(f.Name, literal.YAML, func(doc tree.Node) { // It has been decoded before.
		if isConditional(doc, literal) {
			conditional = append(conditional, doc)
		} else if r.readObjects(doc) {
			holds = true
		}
	})
	if conditional == nil {
		return holds
	}
	alone := r.again()
	for _, doc := range conditional {
		alone.Document(doc)
	}
	for _, g := range alone.finish().Gaps {
		if g.Check == plan.GapUnresolvedValue {
			r.addUnread(g)
		}
	}
	return holds
}

func isConditional(doc tree.Node, literal template.Text) bool {
	for item := range doc.Items() {
		for _, value := range item.Entries() {
			if !literal.IsConditional(value.Line) {
				return false
			}
		}
	}
	return literal.IsConditional(doc.Line)
}

// addUnread adds the gap of something that no reader saw, so that no default stands in for its range.
func (r *reading) addUnread(g plan.Gap) {
	r.unread[g.Role] = true
	r.unreadGaps = append(r.unreadGaps, g)
}

// otherAddressKey matches a key that can change a verdict, and is not the pod or service range.
var otherAddressKey = regexp.MustCompile(`(?m)(^|[{,])[\s"'-]*(addresses|address-pools|blocks|cidrs?|ranges|(cidr|range)-global|excludeCIDRs|clusterCIDR|mode|` +
	`bip|default-address-pools|vip|machineNetwork|metal_?lb_\w+)["']? *:|vip_address|proxy-mode`)

// skipText adds the gaps of a template's text that was not read, by the keys that it has.
// Keys other than the two ranges' count only if no reader has seen them.
func (r *reading) skipText(at plan.Source, text []byte, remedy string, unseen bool) {
	add := func(role plan.Role, what string) {
		r.addUnread(plan.Gap{
			Check: plan.GapUnresolvedValue, Role: role, Sources: []plan.Source{at}, Fix: remedy,
			Reason: at.String() + ": a template that sets " + what + ", and cannot be read until it is rendered",
		})
	}
	m := r.Mentions(text)
	if m.Pods {
		add(plan.RolePod, "a pod range")
	}
	if m.Services {
		add(plan.RoleService, "a service range")
	}
	isOurs := m.Key || m.Sign || m.Kind || m.Tool
	if unseen && isOurs && otherAddressKey.Match(text) {
		add("", "addresses")
	}
}

// skipUntyped adds the gaps of an object that no reader took, if a placeholder hides its type.
func (r *reading) skipUntyped(doc tree.Node) {
	kind := doc.Get("kind").Text()
	if field.IsPlaceholder(kind) || r.MayRead(kind) && field.IsPlaceholder(doc.Get("apiVersion").Text()) {
		r.skipText(plan.Source{File: doc.File, Line: doc.Line}, doc.JSON(), field.RenderRemedy, true)
	}
}

// knownRole matches a file that only Kubespray or techno-tim/k3s-ansible has, and the folder of its roles.
var knownRole = regexp.MustCompile(`^((?:.*/)?roles)/(kubespray[-_]defaults|k3s_server_post)/`)

// findVendored returns the folders of those roles, whose variables are read. Their
// templates cover every setting of the playbook, and are not this cluster's config.
func findVendored(sources []*source) (folders []string) {
	for _, src := range sources {
		if m := knownRole.FindStringSubmatch(tree.CleanPath(src.Name)); m != nil && !slices.Contains(folders, m[1]) {
			folders = append(folders, m[1])
		}
	}
	return folders
}

// isVendored reports whether f is a template in such a folder.
func (r *repository) isVendored(f File) bool {
	isWithin := func(folder string) bool { return within(tree.CleanPath(f.Name), folder) }
	return f.Discovered && isInTemplates(f.Name) && slices.ContainsFunc(r.vendored, isWithin)
}
