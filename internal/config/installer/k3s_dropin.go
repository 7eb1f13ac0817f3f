package installer

import (
	"path"
	"slices"
	"strings"

	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/statement"
	"example.com/cidrplan/internal/config/tree"
)

// finish reads each config with its drop-ins. Drop-ins that are not beside
// their config.yaml apply to the only config, or else count as a patch.
func (r *k3s) finish() {
	var bases []tree.Node
	for _, doc := range r.configs {
		if _, ok := dropInFor(doc); !ok {
			bases = append(bases, doc)
		}
	}
	dropIns, strays := groupDropIns(r.configs, bases)
	var merged []field.Flags
	for _, base := range bases {
		docs := slices.Concat([]tree.Node{base}, dropIns[tree.CleanPath(base.File)])
		delete(dropIns, tree.CleanPath(base.File))
		if len(bases) == 1 {
			docs, strays = append(docs, strays...), nil
		}
		config := mergeK3s(docs)
		r.config(config, base, statement.Config, false)
		merged = append(merged, config)
	}
	if len(strays) > 0 {
		r.config(mergeK3s(strays), strays[0], statement.Patch, false)
	} else { // Otherwise they may hold what a server lacks.
		r.checkJoiningServers(merged)
	}
	r.runCNI()
}

// dropInFor reports whether doc is a drop-in, and the file that it belongs to
// if its folder says so.
func dropInFor(doc tree.Node) (base string, ok bool) {
	if base, ok := strings.CutSuffix(path.Dir(tree.CleanPath(doc.File)), ".d"); ok && (path.Ext(base) == ".yaml" || path.Ext(base) == ".yml") {
		return base, true
	}
	for key := range doc.Entries() {
		if strings.HasSuffix(key, "+") {
			return "", path.Base(tree.CleanPath(doc.File)) != "config.yaml"
		}
	}
	return "", false
}

func groupDropIns(docs, bases []tree.Node) (byBase map[string][]tree.Node, strays []tree.Node) {
	byBase = map[string][]tree.Node{}
	for _, base := range bases {
		byBase[tree.CleanPath(base.File)] = nil
	}
	for _, doc := range docs {
		base, isDropIn := dropInFor(doc)
		if siblings, found := byBase[base]; isDropIn && found {
			byBase[base] = append(siblings, doc)
		} else if isDropIn {
			strays = append(strays, doc)
		}
	}
	return byBase, strays
}

// mergeK3s lets a later key replace an earlier one, and "key+" add to it.
func mergeK3s(docs []tree.Node) field.Flags {
	parts := map[string][]tree.Node{}
	for _, doc := range docs {
		for key, value := range doc.Entries() {
			if name, appends := strings.CutSuffix(key, "+"); appends {
				parts[name] = append(parts[name], value)
			} else {
				parts[name] = []tree.Node{value}
			}
		}
	}
	config := field.Flags{}
	for name, values := range parts {
		config[name] = tree.Join(values...)
	}
	return config
}
