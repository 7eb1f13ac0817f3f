package merge

import (
	"slices"
	"strings"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

// running works out which components run with the settings that the files have for them.
func (r merger) running() {
	pods := map[plan.Component][]statement.Program{}
	for _, p := range r.Programs {
		if p.IsPod && p.Component != plan.NodeIPAM {
			pods[p.Component] = append(pods[p.Component], p)
		}
	}
	running := map[plan.Component]bool{}
	for name, pods := range pods {
		if current, shown := r.areCurrent(pods); shown {
			running[name] = current && r.rangesAgree(name)
		}
	}
	if ready, shown := r.nodeIPAMIsReady(); shown {
		running[plan.NodeIPAM] = ready
	}
	if len(running) > 0 {
		r.Cluster.Running = running
	}
}

// areCurrent reports whether the pods of one component are ready and have its settings.
func (r merger) areCurrent(pods []statement.Program) (current, shown bool) {
	settings := flagSettings(pods[0].Component)
	shown = true
	for _, p := range pods {
		current, known := r.startedAfterEdits(p)
		if settings != nil && !p.Flags["config"].Exists() {
			current, known = r.hasFlags(p, settings), true
		}
		if known && !current || p.Ready != nil && !*p.Ready {
			return false, true
		}
		shown = shown && known
	}
	return true, shown
}

// startedAfterEdits reports whether p is no older than the last change to the ConfigMaps that it reads.
func (r merger) startedAfterEdits(p statement.Program) (after, known bool) {
	var last string
	for _, name := range p.ConfigMaps {
		edited, isRead := r.Edited[name]
		if isRead && edited == "" {
			return false, false
		}
		last = max(last, edited)
	}
	return p.Created >= last, last != "" && p.Created != ""
}

// flagSettings returns, by flag, the settings that a migration changes on a
// component's command line. It returns nil if the component has only a ConfigMap.
func flagSettings(name plan.Component) map[string][]statement.Setting {
	settings := map[string][]statement.Setting{}
	switch name {
	case plan.KubeAPIServer: // It has only ranges.
	case plan.KubeControllerManager:
		for _, flag := range []string{statement.FlagAllocate, statement.FlagMask} {
			settings[flag] = []statement.Setting{statement.ManagerFlag(flag)}
		}
		for _, f := range field.Families {
			settings[component.MaskFlag(f)] = []statement.Setting{statement.ManagerFlag(component.MaskFlag(f)), statement.InstallerMask(f)}
		}
	case plan.KubeProxy:
		for _, o := range statement.ProxyOptions() {
			if o.Path == statement.PathClusterCIDR || strings.HasPrefix(o.Path, "detectLocal") {
				settings[o.Flag] = []statement.Setting{statement.ProxyField(proxymode.Linux, o.Path)}
			}
		}
	default:
		return nil
	}
	return settings
}

// hasFlags reports whether p has every value that a config or another pod gives those settings.
func (r merger) hasFlags(p statement.Program, settings map[string][]statement.Setting) bool {
	for flag, settings := range settings {
		has := p.Flags[flag]
		for _, s := range settings {
			if slices.ContainsFunc(r.All(s), func(v statement.Value) bool {
				return v.Rank != statement.Default && v.Text != has.Text() && (v.Text != "true" || !has.IsTrue()) && (v.Text != "false" || has.IsTrue())
			}) {
				return false
			}
		}
	}
	return true
}

// rangesAgree reports whether all files give the component the same ranges.
func (r merger) rangesAgree(name plan.Component) bool {
	first := map[plan.Role]statement.Value{}
	for _, list := range r.Lists {
		if list.Component != name || list.Rank == statement.Default || component.Of(name).PodUse == component.OwnPool {
			continue
		}
		if list.Differs(first[list.Role]) {
			return false
		}
		first[list.Role] = list.Value
	}
	return true
}

// nodeIPAMIsReady reports whether a replica is ready. It reloads its pools, so its age does not matter.
func (r merger) nodeIPAMIsReady() (ready, shown bool) {
	if !r.has(func(n plan.Network) bool { return n.Component == plan.NodeIPAM }) {
		return false, false
	}
	for _, p := range r.Programs {
		switch {
		case p.Component != plan.NodeIPAM:
			shown = shown || p.Scheduled // The pods were dumped, so its own would be among them.
		case p.Ready != nil && *p.Ready, p.Ready == nil && p.IsPod:
			return true, true
		case p.Ready != nil:
			shown = true
		}
	}
	return false, shown
}

// controllerManagerIPAM records whether kube-controller-manager assigns blocks beside
// a tolerant allocator, if the files have its flags or its installer's config.
func (r merger) controllerManagerIPAM(off bool) {
	given := slices.ContainsFunc(r.Lists, func(l statement.Ranges) bool {
		return l.Role == plan.RolePod && component.Of(l.Component).Pods == component.Installer
	})
	allocate := r.Get(statement.ManagerFlag(statement.FlagAllocate))
	if on := !off && (given || allocate.At.IsTrue()); r.Cluster.Allocator == plan.Tolerant && (on || off) {
		r.Cluster.ControllerManagerIPAM = &on
	}
}
