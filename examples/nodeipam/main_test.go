package main

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func TestCommandLine(t *testing.T) {
	for name, c := range map[string]struct {
		args []string
		code int
		want string
	}{
		"help":            {[]string{"-h"}, 0, "-pools-file"},
		"no pools":        {nil, 2, "set one of --cluster-cidr and --pools-file"},
		"both":            {[]string{"--cluster-cidr=10.1.0.0/16", "--pools-file=x"}, 2, "set one of"},
		"host bits":       {[]string{"--cluster-cidr=10.33.0.0/14"}, 2, "10.32.0.0/14"},
		"one family":      {[]string{"--cluster-cidr=10.1.0.0/16,10.2.0.0/16"}, 2, "IPv4"},
		"no IPv4":         {[]string{"--cluster-cidr=fd00::/56", "--node-cidr-mask-size-ipv4=24"}, 2, "needs an IPv4"},
		"no IPv6":         {[]string{"--cluster-cidr=10.1.0.0/16", "--node-cidr-mask-size-ipv6=64"}, 2, "needs an IPv6"},
		"argument":        {[]string{"--cluster-cidr=10.1.0.0/16", "fd00::/56"}, 2, `unexpected argument "fd00::/56"`},
		"no sync":         {[]string{"--cluster-cidr=10.1.0.0/16", "--sync-period=0"}, 2, "above zero"},
		"tight lease":     {[]string{"--cluster-cidr=10.1.0.0/16", "--leader-elect-lease-duration=10s"}, 2, "must exceed"},
		"range too small": {[]string{"--cluster-cidr=10.1.0.0/25"}, 1, "/24"},
		"missing file":    {[]string{"--pools-file=absent.yaml"}, 1, `pools file "absent.yaml"`},
		"not in a pod":    {[]string{"--cluster-cidr=10.1.0.0/16"}, 1, "set --kubeconfig"},
	} {
		t.Run(name, func(t *testing.T) {
			p := startController(t, c.args...)
			require.Equal(t, c.code, p.exitCode())
			require.Contains(t, p.log(), c.want)
		})
	}
}

func TestWaitForAPIServerIsBounded(t *testing.T) {
	t.Parallel()                                    // it mostly waits
	silent, err := net.Listen("tcp", "127.0.0.1:0") // never accepts, so never answers
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, silent.Close()) })

	for name, c := range map[string]struct{ address, cause string }{
		"closed port": {unusedAddresses(t, 1)[0], "refused"},
		"silent port": {silent.Addr().String(), "deadline exceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			p := startController(t, "--cluster-cidr=10.1.0.0/16", "--api-wait=3s",
				"--kubeconfig="+writeKubeconfig(t, &rest.Config{Host: "https://" + c.address}))
			require.Equal(t, 1, p.exitCode())
			require.Regexp(t, "nodeipam: gave up on the API server at https://"+c.address+" after 3s: .*"+c.cause+".*KUBERNETES_SERVICE_HOST", p.log())
		})
	}
}
