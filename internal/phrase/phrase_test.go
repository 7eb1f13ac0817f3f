package phrase_test

import (
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/cidrplan/internal/phrase"
)

func TestCount(t *testing.T) {
	for n, want := range []string{"0 nodes", "1 node", "2 nodes"} {
		assert.Equal(t, want, phrase.Count(n, "node"))
	}
}

func TestList(t *testing.T) {
	members := []int{1, 2, 3, 4, 5}
	for n, want := range []string{"", "1", "1 and 2", "1, 2 and 3", "1, 2, 3 and 1 more", "1, 2, 3 and 2 more"} {
		assert.Equal(t, want, phrase.List(members[:n], strconv.Itoa))
	}
}

func TestCommas(t *testing.T) {
	assert.Equal(t, "0.0.0.0,::", phrase.Commas([]netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}))
}

func TestQuote(t *testing.T) {
	for value, want := range map[string]string{
		"fd00::/8":                                `"fd00::/8"`,
		"ipvs\n":                                  `"ipvs\n"`,
		"ipvs\nsecret":                            `"ipvs..."`,
		"ipvs token: secret":                      `"ipvs..."`,
		"10.0.0.0/8, fd00::/8 ":                   `"10.0.0.0/8, fd00::/8 "`,
		"10.0.0.1 - 10.0.0.9":                     `"10.0.0.1 - 10.0.0.9"`,
		"10.0.0.0/8 - key=secret":                 `"10.0.0.0/8..."`,
		"10.0.0.0/8 1.2.3secret":                  `"10.0.0.0/8..."`,
		"--password=secret":                       `"--password..."`,
		"A=true,B=false":                          `"A=true,B=false"`,
		"https://me:s/e@cret@${HOST}:6443/secret": `"https://...@${HOST}:6443..."`,
		"me:secret@host?secret":                   `"...@host..."`,
		"{{ .Net }}/16":                           `"{{ .Net }}/16"`,
		"{{ vault('secret') }}":                   `"{{..."`,
		"${NET:-secret}":                          `"${NET:-..."`,
		"${NET:=secret}":                          `"${NET:..."`,
		"10.0.0.0/8,secret":                       `"10.0.0.0/8..."`,
		"10.0.0.0/8,,${V6}":                       `"10.0.0.0/8,,${V6}"`,
		"https://me:sec ret@host":                 `"https://me:..."`,
		"https://${HOST}:${PORT}":                 `"https://${HOST}:${PORT}"`,
		"${HOST}:6443/secret":                     `"${HOST}:6443..."`,
		"${HOST}#secret":                          `"${HOST}..."`,
		"@CIDR@":                                  `"@CIDR@"`,
		strings.Repeat("x", 121):                  `"` + strings.Repeat("x", 120) + `..."`,
	} {
		assert.Equal(t, want, phrase.Quote(value))
	}
}

func TestIsAttempt(t *testing.T) {
	for _, text := range []string{"10.0/8", "“10.0.0.1”", "[fd00::1]", "::", "fd00:/8", "/24", ""} {
		assert.True(t, phrase.IsAttempt(text), text)
	}
	for _, text := range []string{"hunter2", "123456", "cafe:babe1", "--key"} {
		assert.False(t, phrase.IsAttempt(text), text)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{"nœud 1": "nœud 1", "a\x1b[m": `"a\x1b[m"`, "\xff": `"\xff"`} {
		assert.Equal(t, want, phrase.Printable(text))
	}
}
