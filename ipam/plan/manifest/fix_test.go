package manifest_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

// Each number or name that a reader suggests for a refused setting is written in its place.
func TestSuggestedSettingsAreAccepted(t *testing.T) {
	suggestion := regexp.MustCompile(`^(?:set blockSize:|set size to|set networking.ipFamily to|write) (\w+)`)
	const kind = "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster, networking: {ipFamily: VALUE, podSubnet: "
	const openShift = "{apiVersion: v1, baseDomain: example.test, metadata: {name: c}, platform: {none: {}}, networking: {"
	for format, refused := range map[string]string{
		object("projectcalico.org/v3", "IPPool", "p", "spec: {cidr: 192.0.2.16/28, allowedUses: [LoadBalancer], blockSize: VALUE}"): "26",
		object("projectcalico.org/v3", "IPPool", "p", "spec: {cidr: 'fd00::/124', allowedUses: [LoadBalancer], blockSize: VALUE}"):  "122",
		`{"default-address-pools": [{"base": "10.201.0.0/16", "size": VALUE}]}`:                                                     "12",
		kind + "'fd00:32::/56'}}":              "ipv4",
		kind + "'10.32.0.0/16,fd00:32::/56'}}": "ipv4",
		openShift + "clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}, {cidr: 10.132.0.0/14, hostPrefix: VALUE}]}}": "24",
	} {
		errs := errorsOf(read(t, strings.Replace(format, "VALUE", refused, 1)))
		i := slices.IndexFunc(errs, func(f plan.Finding) bool { return suggestion.MatchString(f.Fix) })
		require.GreaterOrEqual(t, i, 0, "%s gives %v", format, errs)
		value := suggestion.FindStringSubmatch(errs[i].Fix)[1]
		assert.Empty(t, errorsOf(read(t, strings.Replace(format, "VALUE", value, 1))), "after %s", errs[i])
	}
}
