package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the files in testdata/golden")

// TestGolden holds whole outputs. What each one must say is listed here as
// well, so that -update cannot bless a miss.
func TestGolden(t *testing.T) {
	const (
		newPods  = "10.50.0.0/16,fd00:50::/56"
		allocate = "allocate --pool " + newPods + " --drain 10.42.0.0/16,fd00:42::/56 nodes.json"
	)
	t.Chdir("testdata")
	for _, c := range []struct {
		file, line string
		code       exitCode
		says       []string
	}{
		{"allocate.txt", allocate, exitOK, []string{"10.50.1.0/24,fd00:50:0:1::/64", "10.50.3.0/24,fd00:50:0:3::/64", "foreign"}},
		{"allocate.json", allocate + " --json", exitOK, nil},
		{"allocate-troubled.txt", "allocate troubled-nodes.yaml --pool 10.32.0.0/23", exitProblems,
			[]string{"10.32.1.0/24", "twin-1 and twin-2 share 10.32.0.128/25", "troubled-nodes.yaml:7: error:", "1 without room"}},

		{"check-kube-vip.txt", "check kube-vip", exitProblems, []string{
			"[overlap-service-loadbalancer]", "[ipvs-deletes-vip]", "add 192.0.2.200/32", "[invalid-field]",
			"10.43.166.10/31, 10.43.166.12/30, 10.43.166.16/30, 10.43.166.20/32", "[ipvs-strict-arp]", "strictARP: true",
		}},
		{"check-bootstrap.txt", "check bootstrap", exitProblems,
			[]string{"[bootstrap-deadlock]", "hostNetwork: true", "not-ready", "KUBERNETES_SERVICE_HOST", "[2001:db8::10]:6443"}},
		{"check-stale-proxy.txt", "check stale-proxy", exitProblems, []string{"[version-skew]", "run kube-proxy 1.34", "no userspace mode"}},
		{"check-userspace.txt", "check stale-proxy/config.yaml --kubernetes-version v1.26.0", exitProblems,
			[]string{"config.yaml:3: error:", "[mode-unavailable]", "set mode to iptables"}},
		{"check-unknown-version.txt", "check stale-proxy/config.yaml", exitOK, []string{"pass --kubernetes-version", `"userspace" is removed`}},
		{"check-windows.txt", "check windows", exitProblems,
			[]string{"[windows-network-name]", `networkName: "Calico"`, "[windows-source-vip]", "[windows-dual-stack]", "4 errors"}},
		{"check-range-changed.txt", "check migration/range-changed.yaml nodes.json", exitProblems,
			[]string{"[node-foreign]", "[local-detection]", "NodeCIDR"}},
		{"check-tolerant.txt", "check migration/tolerant.yaml nodes.json", exitOK, []string{"info:", "[node-foreign]"}},
		{"check.json", "check --json migration/range-changed.yaml nodes.json", exitProblems, nil},

		{"show.txt", "show kube-vip", exitOK, []string{"ipvs mode", "Map of IPv4"}},
		{"show-nodes.txt", "show migration/range-changed.yaml nodes.json", exitOK, []string{"Map of IPv6", "node blocks"}},
		{"show.json", "show --json kube-vip", exitOK, []string{`"mode": "ipvs"`}},

		{"design.txt", "design --nodes 200 --family ipv4,ipv6 --avoid 10.0.0.0/16", exitOK, []string{"podSubnet:", "cluster-cidr:"}},
		{"design.json", "design --nodes 10 --json", exitOK, nil},

		{"migrate.txt", "migrate --to " + newPods + " migration/before.yaml nodes.json", exitOK, []string{"[ ]  1.", "2 of 7 nodes in place"}},
		{"migrate-later.txt", "migrate --to " + newPods + " migration/tolerant.yaml nodes.json", exitOK, []string{"does not show that kube-proxy runs with it"}},
		{"migrate-no-fit.txt", "migrate --to 10.50.0.0/23 --to fd00:50::/56 migration/before.yaml nodes.json", exitProblems,
			[]string{"[pod-capacity]", "does not fit"}},
		{"migrate.json", "migrate --json --to " + newPods + " migration/before.yaml nodes.json", exitOK, nil},
	} {
		t.Run(c.file, func(t *testing.T) {
			r := cidrplan(c.line, "")
			require.Empty(t, r.stderr)
			assert.Equal(t, c.code, r.code)
			for _, text := range c.says {
				assert.Contains(t, r.stdout, text)
			}
			path := filepath.Join("golden", c.file)
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(r.stdout), 0o600))
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, strings.ReplaceAll(string(want), "\r\n", "\n"), r.stdout, "if this is intended, run go test -update")
		})
	}
}
