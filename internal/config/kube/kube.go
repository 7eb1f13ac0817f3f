// Package kube reads Kubernetes' own objects, flags and config files. Installers
// embed those, and so call its exported functions.
package kube

import (
	"example.com/cidrplan/internal/config/reader"
)

// Readers makes the readers of this package, those with the most distinct formats first.
var Readers = []func(*reader.Context) reader.Reader{
	newNodes, newNetworking, newAPIServer, newControllerManager, newKubelet, newProxy, newWindowsCNI, newNodeIPAM, newCloudController, newServices,
}
