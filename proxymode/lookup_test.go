package proxymode

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLookupEveryMinor(t *testing.T) {
	type span struct {
		through int
		want    Support
	}
	const last = 50
	never := []span{{last, Support{Stage: Unavailable}}}
	lives := map[OS]map[Mode][]span{
		Linux: {
			Userspace: {{22, Support{Stage: Stable}}, {25, Support{Stage: Deprecated}}, {last, Support{Stage: Removed}}},
			IPTables:  {{0, Support{Stage: Unavailable}}, {1, Support{Stage: Alpha}}, {last, Support{Stage: Stable}}},
			IPVS: {
				{7, Support{Stage: Unavailable}},
				{8, Support{Stage: Alpha, Gate: "SupportIPVSProxyMode", NeedsGate: true}},
				{9, Support{Stage: Beta, Gate: "SupportIPVSProxyMode", NeedsGate: true}},
				{10, Support{Stage: Beta, Gate: "SupportIPVSProxyMode"}},
				{34, Support{Stage: Stable}},
				{36, Support{Stage: Deprecated}},
				{39, Support{Stage: Deprecated, Gate: "KubeProxyIPVS"}},
				{42, Support{Stage: Deprecated, Gate: "KubeProxyIPVS", NeedsGate: true, Planned: true}},
				{last, Support{Stage: Removed, Planned: true}},
			},
			NFTables: {
				{28, Support{Stage: Unavailable}},
				{30, Support{Stage: Alpha, Gate: "NFTablesProxyMode", NeedsGate: true}},
				{32, Support{Stage: Beta, Gate: "NFTablesProxyMode"}},
				{last, Support{Stage: Stable}},
			},
			KernelSpace: never,
			"IPVS":      never,
			"":          {{39, Support{Stage: Stable}}, {last, Support{Stage: Stable, Planned: true}}},
		},
		Windows: {
			Userspace: {
				{4, Support{Stage: Unavailable}}, {8, Support{Stage: Alpha}}, {13, Support{Stage: Beta}},
				{22, Support{Stage: Stable}}, {25, Support{Stage: Deprecated}}, {last, Support{Stage: Removed}},
			},
			KernelSpace: {{7, Support{Stage: Unavailable}}, {8, Support{Stage: Alpha}}, {13, Support{Stage: Beta}}, {last, Support{Stage: Stable}}},
			IPTables:    never, IPVS: never, NFTables: never,
		},
		"darwin": {IPTables: never, "": never},
	}
	for os, byMode := range lives {
		for m, spans := range byMode {
			for minor := range last + 1 {
				i := slices.IndexFunc(spans, func(s span) bool { return minor <= s.through })
				assert.Equal(t, spans[i].want, Lookup(m, os, v1(minor)), "%q on %s 1.%d", m, os, minor)
			}
		}
	}
}

func TestDefault(t *testing.T) {
	for os, byMinor := range map[OS]map[int]Mode{
		Linux:   {0: Userspace, 1: Userspace, 2: IPTables, 36: IPTables, 37: IPTables, 39: IPTables, 40: NFTables, 99: NFTables},
		Windows: {4: "", 5: Userspace, 25: Userspace, 26: KernelSpace, 40: KernelSpace},
	} {
		for minor, want := range byMinor {
			assert.Equal(t, want, Default(os, v1(minor)), "%s 1.%d", os, minor)
		}
	}
}

func TestZeroArgumentsAreLinuxAndNewest(t *testing.T) {
	assert.Equal(t, IPTables, Default("", Version{}))
	assert.Equal(t, Support{Stage: Deprecated, Gate: "KubeProxyIPVS"}, Lookup(IPVS, "", Version{}))
}

// The lookups and the messages rely on these rules, whatever rows are added.
func TestHistoryIsWellFormed(t *testing.T) {
	for i, row := range history {
		if i > 0 {
			assert.Less(t, history[i-1].minor, row.minor, "rows ascend")
			assert.False(t, history[i-1].planned && !row.planned, "%v is released but follows a plan", row)
		}
		for os, byMode := range map[OS]modes{Linux: row.linux, Windows: row.windows} {
			for m, s := range byMode {
				assert.Contains(t, allModes, m)
				assert.Equal(t, Support{Stage: s.Stage, Gate: s.Gate}, s, "%v states what Lookup derives", row)
				if s.Gate != "" {
					state, _ := valueAt(row.version(), stateOf(s.Gate))
					assert.Contains(t, []gateState{alpha, beta, on, off}, state, "%s in %v", s.Gate, row)
				}
				if s.Stage == Deprecated {
					assert.Greater(t, removal(m, os).minor, row.minor, "%s needs a removal, planned or not", m)
				}
			}
		}
	}
}
