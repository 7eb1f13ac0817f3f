// Package installer reads the config of the tools that create clusters.
package installer

import (
	"strconv"

	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/ipam/plan/internal/component"
	"example.com/cidrplan/ipam/plan/manifest/internal/field"
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
	"example.com/cidrplan/ipam/plan/manifest/internal/statement"
	"example.com/cidrplan/ipam/plan/manifest/internal/tree"
)

// Readers makes the readers of this package, those with the most distinct formats first.
var Readers = []func(*reader.Context) reader.Reader{
	newKubeadm, newKind, newClusterAPI, newTalos, newK3s,
}

// defaultMasks states the node masks that an installer passes unless it is given others.
func defaultMasks(r *reader.Context, at tree.Node, installer plan.Component) {
	for _, f := range field.Families {
		r.Set(statement.InstallerMask(f), at.WithText(strconv.Itoa(component.Of(installer).NodeMask.Of(f))), statement.Default)
	}
}
