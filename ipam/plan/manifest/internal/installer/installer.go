// Package installer reads the config of the tools that create clusters.
package installer

import (
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
)

// Readers makes the readers of this package, those with the most distinct formats first.
var Readers = []func(*reader.Context) reader.Reader{
	newKubeadm, newKind, newClusterAPI, newTalos, newK3s,
}
