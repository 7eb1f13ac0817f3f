package plan_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/plan"
	"example.com/cidrplan/proxymode"
)

func toJSON(t require.TestingT, v any) string {
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

func TestClusterRoundTripsThroughJSON(t *testing.T) {
	assert.JSONEq(t, "{}", toJSON(t, plan.Cluster{}))
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		c.Findings = plan.Check(c)
		var back plan.Cluster
		require.NoError(t, json.Unmarshal([]byte(toJSON(t, c)), &back))
		assert.Equal(t, c, back)
	})
}

// The fixture sets every field. It may grow, but what is in it must always be read.
func TestStoredClusterIsReadWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/cluster.json")
	require.NoError(t, err)
	var c plan.Cluster
	require.NoError(t, json.Unmarshal(stored, &c))
	assert.JSONEq(t, string(stored), toJSON(t, c))
}

// shuffle reorders all that is in no meaningful order: it keeps only the order of
// the pod and service ranges of one component, which sets the primary family.
func shuffle(t *rapid.T, c plan.Cluster) plan.Cluster {
	list := func(n plan.Network) string {
		if n.Component == plan.NodeIPAM {
			n.Component = plan.ClusterCIDR // pools of one allocator
		}
		return fmt.Sprint(n.Role, "/", n.Component)
	}
	inOrder := make(map[string][]plan.Network)
	for _, n := range c.Networks {
		inOrder[list(n)] = append(inOrder[list(n)], n)
	}
	c.Networks = rapid.Permutation(c.Networks).Draw(t, "networks")
	for i, n := range c.Networks {
		if key := list(n); n.Role == plan.RolePod || n.Role == plan.RoleService {
			c.Networks[i], inOrder[key] = inOrder[key][0], inOrder[key][1:]
		}
	}
	c.Nodes = rapid.Permutation(c.Nodes).Draw(t, "nodes")
	c.DNS = rapid.Permutation(c.DNS).Draw(t, "dns")
	c.Bootstrap = rapid.Permutation(c.Bootstrap).Draw(t, "workloads")
	return c
}

func TestOrderDoesNotChangeFindings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		assert.Equal(t, plan.Check(c), plan.Check(shuffle(t, c)))
	})
}

func TestOrderOfOneFamilyDoesNotChangeFindings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		c.Networks = slices.DeleteFunc(c.Networks, func(n plan.Network) bool { return n.Range.Family() == cidr.IPv6 })
		shuffled := c
		shuffled.Networks = rapid.Permutation(c.Networks).Draw(t, "networks")
		// Cilium uses its pools in turn, so they keep their order.
		isPool := func(n plan.Network) bool { return n.Component == plan.Cilium && n.Role == plan.RolePod }
		pools := slices.DeleteFunc(slices.Clone(c.Networks), func(n plan.Network) bool { return !isPool(n) })
		for i, n := range shuffled.Networks {
			if isPool(n) {
				shuffled.Networks[i], pools = pools[0], pools[1:]
			}
		}
		assert.Equal(t, plan.Check(c), plan.Check(shuffled))
	})
}

// verdicts lists what Check finds, without the text and the places.
func verdicts(c plan.Cluster) []string {
	var all []string
	for _, f := range plan.Check(c) {
		all = append(all, fmt.Sprint(f.Severity, " ", f.Code))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestSourcesDoNotChangeVerdicts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		want := verdicts(c)
		at := plan.Source{Field: rapid.SampledFrom([]string{"", "node-ip", "--node-cidr-mask-size"}).Draw(t, "field")}
		c.Sources = map[string]plan.Source{"ipv4Bits": at, "ipv6Bits": at}
		for i := range c.Networks {
			c.Networks[i].Source = at
		}
		for i := range c.Nodes {
			c.Nodes[i].Source = at
		}
		assert.Equal(t, want, verdicts(c))
	})
}

func TestNameOfUnknownComponentDoesNotChangeVerdicts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		renamed := func(name plan.Component) []string {
			renamed := c
			renamed.Networks = slices.Clone(c.Networks)
			for i, n := range c.Networks {
				if n.Component == unknownComponent {
					renamed.Networks[i].Component = name
				}
			}
			return verdicts(renamed)
		}
		assert.Equal(t, renamed("antrea"), renamed("weave"))
	})
}

func TestIPAMConfigIsAcceptedUnlessMaskIsRefused(t *testing.T) {
	accepted := func(t require.TestingT, c plan.Cluster) {
		if _, err := ipam.New(c.IPAMConfig()); err != nil {
			require.Contains(t, summary(plan.Check(c)), "error node-mask", err)
		}
	}
	accepted(t, cluster(pods("10.32.0.0/25", plan.Flannel)))
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		c.Networks = c.Networks[:min(len(c.Networks), rapid.IntRange(1, 6).Draw(t, "networks"))]
		accepted(t, c)
	})
}

func TestAnyClusterIsSafe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		before := toJSON(t, c)
		findings := plan.Check(c)
		assert.True(t, slices.IsSortedFunc(findings, func(a, b plan.Finding) int {
			worstFirst := []plan.Severity{plan.SeverityError, plan.SeverityWarning, plan.SeverityInfo}
			return slices.Index(worstFirst, a.Severity) - slices.Index(worstFirst, b.Severity)
		}))
		to := plan.Target{Pods: drawNode(t).PodCIDRs, IPv4Bits: anyBits.Draw(t, "bits")}
		m, err := plan.Migrate(c, to)
		if err != nil {
			require.ErrorIs(t, err, plan.ErrInvalid)
		}
		var texts []string
		for _, f := range append(findings, m.Findings...) {
			texts = append(texts, f.Message, f.Fix)
		}
		for _, s := range m.Steps {
			texts = append(texts, s.Text)
		}
		for _, text := range texts {
			assert.NotEmpty(t, text)
			assert.False(t, strings.ContainsFunc(text, unicode.IsControl) || strings.Contains(text, "%!") || strings.Contains(text, "invalid "), "%q", text)
		}
		c.Capacity()
		c.IPAMConfig()
		assert.Equal(t, before, toJSON(t, c), "the argument is not changed")
	})
}

// The slow model looks at every pair.
func TestPodAndServiceOverlapsMatchModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := plan.Cluster{Allocator: plan.Tolerant, Networks: some(t, 60, func(t *rapid.T) plan.Network {
			return plan.Network{Role: rapid.SampledFrom(allRoles).Draw(t, "role"), Range: smallBlock(cidr.IPv4, 0, 9).Draw(t, "range")}
		})}
		want, got := make(map[string]bool), make(map[string]bool)
		for _, a := range c.Networks {
			for _, b := range c.Networks {
				if i := slices.Index(allRoles, a.Role); i < 2 && i < slices.Index(allRoles, b.Role) && a.Range.Overlaps(b.Range) {
					want[fmt.Sprintf("overlap-%s-%s", a.Role, b.Role)] = true
				}
			}
		}
		for _, f := range plan.Check(c) {
			if strings.HasPrefix(f.Code, "overlap-pod") || strings.HasPrefix(f.Code, "overlap-service") {
				got[f.Code] = true
			}
		}
		assert.Equal(t, want, got)
	})
}

func TestNodeConflictsMatchModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c plan.Cluster
		shared := false
		blocks := rapid.SliceOfN(smallBlock(cidr.IPv4, 2, 7), 0, 8).Draw(t, "blocks")
		for i, block := range blocks {
			shared = shared || slices.ContainsFunc(blocks[:i], block.Overlaps)
			c.Nodes = append(c.Nodes, node(fmt.Sprint(i), block.String()))
		}
		assert.Equal(t, shared, slices.Contains(summary(plan.Check(c)), "error node-conflict"))
	})
}

func TestFixIsIdempotentAndAddsNoFinding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		if c.Proxy == nil || c.Proxy.OS() == proxymode.Windows {
			c.Proxy = &proxyConfig{Mode: proxymode.IPVS}
		}
		c.Nodes, c.Bootstrap = nil, nil // Fix sees one node's environment, and no workload
		before, env := summary(plan.Check(c)), c.Environment(plan.Node{})
		fixed := proxymode.Fix(*c.Proxy, env)
		assert.Equal(t, fixed, proxymode.Fix(fixed, env))
		c.Proxy = &fixed
		assert.Subset(t, before, summary(plan.Check(c)))
	})
}
