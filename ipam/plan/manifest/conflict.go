package manifest

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/kustomize"
	"example.com/cidrplan/ipam/plan"
)

// What the usual names of folders mean.
var (
	sharedFolders = strings.Fields("all base bases common components default defaults global infra infrastructure lib shared")
	stageFolders  = strings.Fields("ansible apps argocd bootstrap charts cluster config dump flux gitops helm k8s kubernetes manifests patches platform system talos terraform tofu")
	fleetFolders  = strings.Fields("clusters environments envs inventories inventory overlays sites") // each child is a cluster's
	environments  = strings.Fields("dev development preprod prod production qa sandbox stage staging test uat")
)

func isGeneric(name string) bool {
	return slices.Contains(sharedFolders, name) || slices.Contains(stageFolders, name) || isVarsFolder(name)
}

// A conflict is a finding about two files that may be different clusters'.
type conflict struct {
	plan.Finding
	a, b side
	fork string // the folder in which their paths part
}

// A side is one file of a conflict, and the child of the fork that leads to it.
type side struct{ file, branch string }

func (s side) isInFork() bool { return s.file == s.branch }

// isMirrored reports whether the files lie alike in two folders, as east/lb/pool.yaml and west/lb/pool.yaml.
func (c conflict) isMirrored() bool {
	return !c.a.isInFork() && relative(c.a.file, c.a.branch) == relative(c.b.file, c.b.branch)
}

// isConflict reports whether f may come of mixing clusters. It leaves out one tool's
// overriding another's value, which is common within a cluster.
func isConflict(f plan.Finding) bool {
	if len(f.Sources) < 2 {
		return false
	}
	return isSeveral(f) || f.Code == plan.CodeContradiction && (isError(f) || f.Sources[0].Field == f.Sources[1].Field)
}

// conflictOf returns the conflict that f shows, if paths can end it.
func (l *layout) conflictOf(f plan.Finding) (conflict, bool) {
	if len(f.Sources) < 2 || f.Code != plan.CodeContradiction && !isSeveral(f) {
		return conflict{}, false
	}
	a, b := path.Clean(f.Sources[0].File), path.Clean(f.Sources[1].File)
	if a == b || !l.isFile(a) || !l.isFile(b) || !isConflict(f) && !l.areInstallers(a, b) {
		return conflict{}, false
	}
	fork := commonFolder(a, b)
	c := conflict{f, side{a, stepsTo(a, fork)[0]}, side{b, stepsTo(b, fork)[0]}, fork}
	builders := l.builders(a)
	isBuiltTogether := slices.ContainsFunc(l.builders(b), func(k string) bool { return slices.Contains(builders, k) })
	return c, isSeveral(f) || !isBuiltTogether && !c.isInOneInventory()
}

// isInOneInventory reports whether Ansible layers the files. Groups other than "all" may be clusters.
func (c conflict) isInOneInventory() bool {
	if isVarsFolder(path.Base(c.fork)) {
		return stem(c.a.branch) == "all" || stem(c.b.branch) == "all"
	}
	isVars := func(s side) bool { return isVarsFolder(path.Base(s.branch)) }
	isOwn := func(s side) bool { return isVars(s) || s.isInFork() }
	return isAnsibleVars(c.a.branch) || isOwn(c.a) && isOwn(c.b) && (isVars(c.a) || isVars(c.b))
}

// part adds the names that end the conflicts among findings, and returns those conflicts.
// Unless it is to guess, it leaves those that are more likely a mistake in one cluster.
func (l *layout) part(findings []plan.Finding, guess bool) (parted []plan.Finding) {
	var conflicts []conflict
	branches := map[string]map[string]bool{} // by fork
	for _, f := range findings {
		if c, ok := l.conflictOf(f); ok {
			if branches[c.fork] == nil {
				branches[c.fork] = map[string]bool{}
			}
			branches[c.fork][c.a.branch] = true
			branches[c.fork][c.b.branch] = true
			conflicts = append(conflicts, c)
		}
	}
	// The plainest go first, since their names may explain the others.
	slices.SortStableFunc(conflicts, func(x, y conflict) int {
		switch {
		case x.isMirrored() == y.isMirrored():
			return cmp.Or(len(branches[y.fork])-len(branches[x.fork]), len(x.fork)-len(y.fork))
		case x.isMirrored():
			return -1
		}
		return 1
	})
	for _, c := range conflicts {
		a, b := l.namesOf(c.a.file), l.namesOf(c.b.file)
		if guess || l.showsClusters(c, len(branches[c.fork])) {
			l.setApart(c.a, a, c.b, b)
			l.setApart(c.b, b, c.a, a)
			parted = append(parted, c.Finding)
		}
	}
	return parted
}

// showsClusters judges c, in whose fork that many branches conflict.
func (l *layout) showsClusters(c conflict, branches int) bool {
	a, b := l.namesOf(c.a.file), l.namesOf(c.b.file)
	nameA, nameB := branchName(c.a, c.b), branchName(c.b, c.a)
	isSameSetting := isError(c.Finding) && c.Sources[0].Field == c.Sources[1].Field
	switch {
	case isSeveral(c.Finding), l.areInstallers(c.a.file, c.b.file), isAnsibleVars(c.a.file) && isAnsibleVars(c.b.file):
		return true
	case isGeneric(nameA) && isGeneric(nameB) && a.key() == b.key(): // As bootstrap and apps are.
		return false
	case c.isMirrored(), branches > 2 && (isError(c.Finding) || !c.a.isInFork()):
		return true
	case slices.Contains(environments, nameA) && slices.Contains(environments, nameB):
		return true
	case a.key() != b.key():
		return isSameSetting
	case len(a) > 0, l.in.Name != "": // They are in a cluster that is known.
		return false
	case isGeneric(nameA), isGeneric(nameB), c.a.isInFork() && c.b.isInFork():
		return false
	}
	return isSameSetting
}

// setApart gives s, which has these names, one that its rival lacks.
func (l *layout) setApart(s side, names nameSet, rival side, rivals nameSet) {
	name := branchName(s, rival)
	switch {
	case !names.isPartOf(rivals):
	case slices.Contains(names, name) && rivals.isPartOf(names): // As in east/east.
		l.pinned[s.branch] = fmt.Sprint(name, len(l.pinned)+2)
	case isVarsFolder(name), s.isInFork() && !rival.isInFork(), slices.Contains(names, name):
		l.closed[names.key()] = true // Its branch has no name to give, so the rival is a cluster inside its own.
	case slices.Contains(sharedFolders, name):
		l.pinned[s.file] = name // The rest of the folder stays shared.
	case isGeneric(name):
		l.pinned[s.branch] = name
	default:
		l.names[name] = true
	}
}

// branchName names a folder after itself, and a file after what tells it from its rival:
// beside values-west.yaml, values-east.yaml is "east".
func branchName(s, rival side) string {
	own, other := words(stem(s.file)), words(stem(rival.file))
	if !s.isInFork() || slices.Equal(own, other) || len(own) == 0 {
		return path.Base(s.branch)
	}
	isName := func(rest []string) bool { return strings.Trim(strings.Join(rest, ""), "0123456789") != "" }
	for len(own) > 1 && len(other) > 1 && own[len(own)-1] == other[len(other)-1] {
		own, other = own[:len(own)-1], other[:len(other)-1]
	}
	for len(other) > 1 && own[0] == other[0] && isName(own[1:]) && isName(other[1:]) {
		own, other = own[1:], other[1:]
	}
	return strings.Join(own, "-")
}

// nameTwins names the folders that are clusters' though they contradict none: those that are
// laid out like a cluster's beside them. If there is none yet, it starts from folders that
// each hold an installer's config, or that lie in a fleet's.
func (l *layout) nameTwins() {
	type position struct{ above, below string }
	twins := map[position][]string{}
	for _, file := range l.used {
		for _, folder := range stepsTo(path.Dir(file), l.top) {
			at := position{path.Dir(folder), relative(file, folder)}
			switch {
			case isGeneric(path.Base(folder)), isAnsibleVars(folder), l.isBase(file, folder):
			case len(l.names) > 0 && slices.Contains(fleetFolders, path.Base(at.above)):
				at.below = ""
				twins[at] = append(twins[at], path.Base(folder))
			case !kustomize.IsKustomization(file):
				twins[at] = append(twins[at], path.Base(folder))
			}
		}
	}
	isFirst := len(l.names)+len(l.pinned) == 0 && l.in.Name == "" // Else the caller has drawn the lines.
	var found []string
	for at, names := range twins {
		switch {
		case slices.ContainsFunc(names, func(name string) bool { return l.names[name] }):
			found = append(found, names...)
		case !isFirst || len(names) < 2:
		case slices.Contains(fleetFolders, path.Base(at.above)), l.installerOf(path.Join(at.above, names[0], at.below)) != "":
			found = append(found, names...)
		}
	}
	for _, name := range found {
		l.names[name] = true
	}
}

// isBase reports whether a kustomization outside folder builds file.
func (l *layout) isBase(file, folder string) bool {
	return !l.names[path.Base(folder)] && slices.ContainsFunc(l.builders(file), func(k string) bool { return !within(k, folder) })
}

func (l *layout) areInstallers(a, b string) bool {
	first, second := l.installerOf(a), l.installerOf(b)
	return first != "" && second != "" && first != second
}

// installerOf returns the installer whose pod range a file gives by itself, if any.
func (l *layout) installerOf(file string) string {
	tool, ok := l.installers[file]
	if ok || len(l.files[file].Data) > maxSearchedFile { // It is a dump.
		return tool
	}
	c, _ := Read(l.files[file]) // Its errors have been reported.
	for _, n := range c.Networks {
		if row := component.Of(n.Component); n.Role == plan.RolePod && row.Pods == component.Installer {
			tool = row.Tool
		}
	}
	l.installers[file] = tool
	return tool
}
