package manifest_test

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/cidrplan/ipam/plan"
)

func TestSavedPlans(t *testing.T) {
	const design = `{"ipv4Bits": 25, "expectedNodes": 50, "dns": ["10.40.0.10"], "proxy": null, "nodes": [], "capacity": [{"pods": 18446744073709551616}],
		"networks": [{"role": "pod", "range": "10.32.0.0/16"}, {"role": "service", "range": "10.40.0.0/20"}]}` + "\n"
	const ranges, rest = "pod=10.32.0.0/16 service=10.40.0.0/20", "expectedNodes:50,dns:[10.40.0.10]"
	checkReadings(t, []reading{
		{"a design", design, ranges, "ipv4Bits:25," + rest, ""},
		{"other files take precedence for settings", "-- a.json --\n" + design + "-- b.yaml --\nkube-controller-manager-arg: [node-cidr-mask-size=26]", ranges, "ipv4Bits:26," + rest, ""},
		{"a range that differs", "-- a.json --\n" + design + "-- b.yaml --\ncluster-cidr: 10.33.0.0/16", "pod=10.33.0.0/16 " + ranges, "ipv4Bits:25," + rest, "contradiction?"},
		{"no networks", `{"networks": [], "capacity": [], "nodes": [{"name": "a"}]}`, "", "nodes:[{name:a}]", ""},
		{"a key in another case", `{"networks": [], "capacity": [], "Nodes": [{"name": "a"}]}`, "", "nodes:[{name:a}]", ""},
		{"its findings stay", `{"networks": [], "capacity": [], "findings": [{"code": "unresolved-value", "severity": "warning", "message": "a", "fix": "b"}, ` +
			`{"code": "contradiction", "severity": "warning", "message": "c", "fix": "d"}, {"code": "contradiction", "severity": "error", "message": "e", "fix": "f"}]}`,
			"", "", "unresolved-value? contradiction? contradiction"},
		{"a bad range", `{"networks": [{"role": "pod", "range": "10.32.0.0/33"}]}`, "", "", "invalid-value"},
	})
	assert.Equal(t, plan.Source{File: "f.yaml", Line: 2, Field: "networks[0]"}, read(t, design).Networks[0].Source)
}

func TestSavedPlanIsCheckedLikeItsFiles(t *testing.T) {
	for _, folder := range []string{"stock", "failures"} {
		for path, text := range fixtures(t, folder) {
			c := read(t, text)
			data, err := json.MarshalIndent(c, "", " ")
			require.NoError(t, err)
			if len(c.Networks) == 0 {
				continue
			}
			saved := read(t, string(data))
			assert.Equal(t, networks(c), networks(saved), path)
			assert.Equal(t, settings(t, c), settings(t, saved), path)
			assert.ElementsMatch(t, strings.Fields(codes(plan.Check(c))), strings.Fields(codes(plan.Check(saved))), path)
			beside := read(t, text+"\n-- saved.json --\n"+string(data))
			assert.ElementsMatch(t, strings.Fields(codes(plan.Check(c))), strings.Fields(codes(plan.Check(beside))), path)
		}
	}
}

// The stored fixture sets every field of a Cluster.
func TestSavedPlanLosesNoField(t *testing.T) {
	data, err := os.ReadFile("../testdata/cluster.json")
	require.NoError(t, err)
	c := reflect.ValueOf(read(t, string(data)))
	for i := range c.NumField() {
		assert.False(t, c.Field(i).IsZero(), c.Type().Field(i).Name)
	}
}
