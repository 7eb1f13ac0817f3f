package packets

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

// flannelDir is where flanneld leaves a node's blocks for its CNI plugin.
const flannelDir = "/run/flannel"

// runFlannelStandIn does for IPv4 what matters of flanneld to a migration. It reads its
// network once, exits unless that covers its node's block, masquerades what leaves the
// network or comes from outside it, and routes each block to its node.
func runFlannelStandIn() error {
	const account = "/var/run/secrets/kubernetes.io/serviceaccount/"
	var config struct{ Network netip.Prefix }
	text, configErr := os.ReadFile("/etc/kube-flannel/net-conf.json")
	token, tokenErr := os.ReadFile(account + "token")
	a, err := newAPI(net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")), account+"ca.crt")
	a.token = string(token)
	var self node
	if err = errors.Join(configErr, tokenErr, err, json.Unmarshal(text, &config), a.call(http.MethodGet, "/api/v1/nodes/"+os.Getenv("NODE_NAME"), nil, &self)); err != nil {
		return err
	}
	blocks := self.Spec.PodCIDRs
	if len(blocks) == 0 || !config.Network.Contains(blocks[0].Addr()) {
		return fmt.Errorf("the network %s does not cover the node's blocks, %s", config.Network, blocks)
	}
	if err := errors.Join(masquerade(config.Network, blocks[0]), os.WriteFile(flannelDir+"/subnet.env", fmt.Appendf(nil, "FLANNEL_SUBNET=%s\n", blocks[0]), 0o600)); err != nil {
		return err
	}
	go func() {
		fmt.Fprintln(os.Stderr, http.ListenAndServe("127.0.0.1:8081", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	}()
	var routes []string
	for ; ; time.Sleep(500 * time.Millisecond) {
		if nodes, err := list[node](a, "/api/v1/nodes"); err == nil { // The API server may be rebooting.
			if routes, err = routeBlocks(self, nodes, routes); err != nil {
				return err
			}
		}
	}
}

func masquerade(network, block netip.Prefix) error {
	rules := fmt.Sprintf(`*nat
:STAND-IN - [0:0]
-A STAND-IN -s %[2]s -d %[1]s -j RETURN
-A STAND-IN -d %[2]s -j RETURN
-A STAND-IN -s %[1]s -j MASQUERADE
-A STAND-IN -d %[1]s -j MASQUERADE
COMMIT
`, network, block)
	if _, err := run(rules, nil, "iptables-restore", "--noflush"); err != nil {
		return err
	}
	_, err := run("", nil, "sh", "-c", "iptables -t nat -C POSTROUTING -j STAND-IN || iptables -t nat -A POSTROUTING -j STAND-IN")
	return err
}

// routeBlocks changes the routes from those that it last returned to one for each other node.
func routeBlocks(self node, nodes []node, has []string) ([]string, error) {
	var want, commands []string
	for _, n := range nodes {
		if n.Metadata.Name != self.Metadata.Name && len(n.Spec.PodCIDRs) > 0 {
			want = append(want, fmt.Sprintf("%s via %s", n.Spec.PodCIDRs[0], n.Status.Addresses[0].Address))
		}
	}
	if slices.Equal(has, want) {
		return has, nil
	}
	for _, route := range has {
		if !slices.Contains(want, route) {
			commands = append(commands, "route delete "+route)
		}
	}
	for _, route := range want {
		commands = append(commands, "route replace "+route)
	}
	_, err := run(strings.Join(commands, "\n"), nil, "ip", "-batch", "-")
	return want, err
}
