// Package addon reads the config of CNIs, load balancers and Docker.
package addon

import (
	"example.com/cidrplan/ipam/plan/manifest/internal/reader"
)

// Readers makes the readers of this package, those with the most distinct formats first.
var Readers = []func(*reader.Context) reader.Reader{
	newCilium, newMetalLB, newCalico, newKubeVIP, newFlannel, newDocker,
}
