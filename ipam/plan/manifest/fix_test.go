package manifest_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/ipam/plan"
)

// Each value that a reader suggests for a misspelled range is written in its place.
func TestSuggestedSpellingsAreAccepted(t *testing.T) {
	suggestion := regexp.MustCompile(`^write (?:it as )?([0-9a-f.:/-]{4,})(, if that is what is meant)?$`)
	followed := 0
	for _, format := range []string{
		kubeadm(`networking: {podSubnet: "RANGE"}`),
		`cluster-cidr: "RANGE"`,
		`cluster: {network: {podSubnets: ["RANGE"]}}`,
		`{apiVersion: v1alpha1, kind: KubeNetworkConfig, podSubnets: ["RANGE"], serviceSubnets: [10.96.0.0/12]}`,
		`{"Network": "RANGE", "Backend": {"Type": "vxlan"}}`,
		`ipam: {mode: cluster-pool, operator: {clusterPoolIPv4PodCIDRList: ["RANGE"]}}`,
		object("networking.k8s.io/v1", "ServiceCIDR", "more", `spec: {cidrs: ["RANGE"]}`),
		object("projectcalico.org/v3", "IPPool", "p", `spec: {cidr: "RANGE"}`),
		object("metallb.io/v1beta1", "IPAddressPool", "p", `spec: {addresses: ["RANGE"]}`),
	} {
		for _, written := range []string{
			"10.32.0.9/16", "10.032.0.0/16", "::ffff:10.32.0.0/112", "10.32/16", "10.32.0.0/255.255.0.0", `10.32.0.0\\16`, "10.32.0.0-10.32.255.255",
		} {
			for _, f := range plan.Check(read(t, strings.Replace(format, "RANGE", written, 1))) {
				if value := suggestion.FindStringSubmatch(f.Fix); value != nil {
					assert.Empty(t, plan.Check(read(t, strings.Replace(format, "RANGE", value[1], 1))), "after %s", f)
					followed++
				}
			}
		}
	}
	assert.Greater(t, followed, 25)
}
