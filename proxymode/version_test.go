package proxymode

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseVersion(t *testing.T) {
	for _, s := range []string{
		"1.31", "v1.31", "V1.31.4", " 1.31.4\n", "1.31+", "1.31.x", "v1.31.4+k3s1", "v1.31.4+rke2r1",
		"v1.31.4-eks-2d5f260", "1.31.4-gke.1183000", "v1.31.0-rc.1", "v1.31.4_vmware.1", "1.31-eksbuild.2",
	} {
		v, err := ParseVersion(s)
		require.NoError(t, err, s)
		assert.Equal(t, v1(31), v, s)
	}
	for _, s := range []string{"", "1", "1.", ".31", "latest", "1.x", "1.31abc", "1,31", "-1.31", "1.-3", "+1.31", "0.0", "1.99999999999", "1.3\x1b"} {
		_, err := ParseVersion(s)
		require.ErrorIs(t, err, ErrInvalidVersion, s)
		assert.ErrorContains(t, err, strconv.Quote(s))
	}
}

func TestVersionCompare(t *testing.T) {
	ascending := []Version{{}, {1, 0}, {1, 9}, {1, 10}, {2, 0}}
	for i, a := range ascending {
		for j, b := range ascending {
			assert.Equal(t, min(max(i-j, -1), 1), a.Compare(b), "%v with %v", a, b)
		}
	}
}

func TestVersionText(t *testing.T) {
	for text, want := range map[string]Version{`"1.30"`: v1(30), `""`: {}} {
		got := v1(5)
		require.NoError(t, json.Unmarshal([]byte(text), &got))
		assert.Equal(t, want, got)
		back, err := json.Marshal(got)
		require.NoError(t, err)
		assert.Equal(t, text, string(back))
	}
	kept := v1(5)
	require.ErrorIs(t, kept.UnmarshalText([]byte("stable")), ErrInvalidVersion)
	assert.Equal(t, v1(5), kept)
	assert.Equal(t, "unknown", Version{}.String())
}

func FuzzParseVersion(f *testing.F) {
	f.Add("v1.31.4+k3s1")
	f.Fuzz(func(t *testing.T, s string) {
		v, err := ParseVersion(s)
		if err != nil {
			require.ErrorIs(t, err, ErrInvalidVersion)
			return
		}
		again, err := ParseVersion(v.String())
		require.NoError(t, err)
		require.Equal(t, v, again)
	})
}
