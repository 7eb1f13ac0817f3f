// Package addon reads the config of CNIs, load balancers and Docker.
package addon

import (
	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/component"
	"example.com/cidrplan/internal/config/field"
	"example.com/cidrplan/internal/config/reader"
	"example.com/cidrplan/ipam/plan"
)

// Readers makes the readers of this package, those with the most distinct formats first.
var Readers = []func(*reader.Context) reader.Reader{
	newCilium, newMetalLB, newCalico, newKubeVIP, newFlannel, newDocker,
}

// refuseRepeats reports a range that one list has twice, and returns the list.
// Package plan finds every other overlap, but takes this for one range stated again.
func refuseRepeats(p *field.Parser, list []plan.Network) []plan.Network {
	seen := map[cidr.Range]bool{}
	for _, n := range list {
		if seen[n.Range] {
			p.Report(plan.SeverityError, plan.CodeRefusedValue,
				n.Range.String()+" is listed twice, which "+component.Of(n.Component).Title+" refuses", "remove one of the two", n.Source)
		}
		seen[n.Range] = true
	}
	return list
}
