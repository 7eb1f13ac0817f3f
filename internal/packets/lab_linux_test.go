package packets

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
)

// These paths exist only in the lab's mount namespace.
const (
	labDir      = "/run/lab"
	adminConfig = "/etc/kubernetes/super-admin.conf"
)

// patience is how long anything may take, on a machine that is busy with other work.
// A run that is meant to fail waits less.
func patience() time.Duration {
	if *leaveOut != 0 {
		return 45 * time.Second
	}
	return 90 * time.Second
}

// A lab is a LAN with three nodes and a router. Behind the router is a host that has
// no route to pods, so that it answers only what is masqueraded.
type lab struct {
	t        *testing.T
	started  time.Time
	machines []*machine // the control plane first
	kubelet  *kubelet
	traffic  *traffic
}

func startLab(t *testing.T, s scenario) *lab {
	l := &lab{t: t, started: time.Now()}
	l.mount()
	t.Cleanup(l.printLogs)
	l.startNetwork()
	for i, name := range []string{"cp", "w1", "w2"} {
		m := &machine{name: name, host: 10 + i, hasIPv6: s.pods == dualPods}
		l.machines = append(l.machines, m)
		l.plugIn(m)
	}
	l.startControlPlane(s)

	pods := cidr.MustParseDualStack(s.pods)
	conf := map[string]any{"Network": pods.Primary(), "Backend": map[string]string{"Type": "vxlan"}}
	if ipv6, ok := pods.Get(cidr.IPv6); ok {
		conf["EnableIPv6"], conf["IPv6Network"] = true, ipv6
	}
	l.apply(l.template("flannel.yaml", map[string]string{"NET_CONF": l.toJSON(conf)}))
	for _, m := range l.machines {
		l.apply(l.template("probe.yaml", map[string]string{"NODE": m.name}))
	}
	l.traffic = startTraffic(l, s.pods == dualPods)
	l.logf("the cluster is up")
	return l
}

// mount gives the lab its own /proc and /run, and keeps what it writes in /etc and /var/lib off the host.
func (l *lab) mount() {
	require.Equal(l.t, 1, os.Getpid(), "the lab runs only in namespaces of its own")
	require.NoError(l.t, syscall.Mount("proc", "/proc", "proc", 0, ""))
	require.NoError(l.t, syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""))
	for _, dir := range []string{"/etc", "/var/lib"} {
		upper, work := l.mkdir(labDir, "upper", dir), l.mkdir(labDir, "work", dir)
		require.NoError(l.t, syscall.Mount("overlay", dir, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", dir, upper, work)))
	}
	require.NoError(l.t, syscall.Mount("tmpfs", l.mkdir("/etc/kubernetes"), "tmpfs", 0, "")) // The host may be a node itself.
	l.mkdir(labDir, "logs")

	self, err := os.Executable()
	require.NoError(l.t, err)
	for name, target := range map[string]string{"probe": self, "get": self, "flanneld": os.Getenv("FLANNELD")} {
		if target == "" {
			target = self
		}
		require.NoError(l.t, os.Symlink(target, filepath.Join(l.mkdir(labDir, "bin"), name)))
	}
}

// The router's namespace, and the addresses of the host behind it.
const outside = "outside"

var outsideAddrs = []netip.Addr{netip.MustParseAddr("10.20.0.5"), netip.MustParseAddr("fd00:20::5")}

func (l *lab) startNetwork() {
	l.ip("", "link set lo up", "link add lan type bridge", "address add 192.168.77.254/24 dev lan", "link set lan up")
	l.addToLAN(outside, outside)
	l.ip(outside, "address add 192.168.77.1/24 dev eth0", "address add fd00:77::1/64 dev eth0 nodad")
	for _, a := range outsideAddrs {
		l.ip(outside, fmt.Sprintf("address add %s dev lo", a))
	}
	_, err := start(outside, outside, nil, nil, "probe")
	require.NoError(l.t, err)
}

func (l *lab) addToLAN(namespace, port string) {
	l.ip("", "netns add "+namespace, fmt.Sprintf("link add %s type veth peer name eth0 netns %s", port, namespace),
		fmt.Sprintf("link set %s master lan up", port))
	l.ip(namespace, "link set lo up", "link set eth0 up")
}

// plugIn gives a machine the network that it has when it boots.
func (l *lab) plugIn(m *machine) {
	l.addToLAN(m.name, "to-"+m.name)
	l.ip(m.name, fmt.Sprintf("link set eth0 address 02:00:00:00:77:%d", m.host), // as before a reboot, since neighbors remember it
		fmt.Sprintf("address add %s/24 dev eth0", m.addrs()[0]), "route add default via 192.168.77.1")
	l.runIn(m.name, "sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")
	if m.hasIPv6 {
		l.addIPv6(m)
	}
}

func (l *lab) addIPv6(m *machine) {
	l.ip(m.name, fmt.Sprintf("address add %s/64 dev eth0 nodad", m.addrs()[1]), "route add default via fd00:77::1")
	l.runIn(m.name, "sh", "-c", "echo 1 >/proc/sys/net/ipv6/conf/all/forwarding")
}

// initConfiguration is what the control-plane node adds to the cluster's configuration.
const initConfiguration = `
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.168.77.10}
nodeRegistration: {name: cp, criSocket: "unix:///run/absent.sock"}
`

func (l *lab) startControlPlane(s scenario) {
	config := l.write("kubeadm.yaml", l.template("kubeadm.yaml", map[string]string{"PODS": s.pods, "SERVICES": s.services})+initConfiguration)
	phase := func(names ...string) {
		for _, name := range names {
			l.runIn(l.machines[0].name, strings.Fields("kubeadm init phase "+name+" --config "+config)...)
		}
	}
	phase("certs all", "kubeconfig admin", "kubeconfig super-admin", "kubeconfig controller-manager", "control-plane apiserver", "control-plane controller-manager")
	l.kubelet = startKubelet(l)
	for _, m := range l.machines {
		l.kubelet.boot(m)
	}
	phase("upload-config kubeadm", "mark-control-plane", "addon kube-proxy")
}

// reboot takes everything from a machine but its disk.
func (l *lab) reboot(m *machine) {
	l.kubelet.halt(m)
	l.ip("", "link delete to-"+m.name, "netns delete "+m.name)
	l.plugIn(m)
	l.kubelet.boot(m)
}

func (l *lab) machine(name string) *machine {
	for _, m := range l.machines {
		if m.name == name {
			return m
		}
	}
	require.FailNow(l.t, "no machine is named "+name)
	return nil
}

// run returns a command's output, or an error that quotes what it printed.
func run(stdin string, env []string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience())
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader(stdin), &stderr, append(os.Environ(), env...)
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return output, nil
}

func in(namespace string, args ...string) []string {
	return append([]string{"ip", "netns", "exec", namespace}, args...)
}

func (l *lab) pipe(stdin string, args ...string) []byte {
	l.t.Helper()
	output, err := run(stdin, nil, args...)
	require.NoError(l.t, err)
	return output
}

func (l *lab) runIn(namespace string, args ...string) { l.pipe("", in(namespace, args...)...) }

func (l *lab) kubectl(args ...string) []byte {
	return l.pipe("", append([]string{"kubectl"}, args...)...)
}

func (l *lab) apply(manifest string) { l.pipe(manifest, "kubectl", "apply", "-f", "-") }

// ip runs commands of ip in a namespace, or in the LAN's if that is "".
func (l *lab) ip(namespace string, commands ...string) {
	for _, command := range commands {
		if namespace != "" {
			command = "-n " + namespace + " " + command
		}
		l.pipe("", strings.Fields("ip "+command)...)
	}
}

// await fails the test unless check passes soon.
func (l *lab) await(what string, check func() error) {
	l.t.Helper()
	deadline := time.Now().Add(patience())
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			require.NoError(l.t, err, "waiting until "+what)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (l *lab) mkdir(parts ...string) string {
	dir := filepath.Join(parts...)
	require.NoError(l.t, os.MkdirAll(dir, 0o755))
	return dir
}

func (l *lab) write(name, text string) string {
	path := filepath.Join(labDir, name)
	require.NoError(l.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (l *lab) template(name string, values map[string]string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(l.t, err)
	return os.Expand(string(text), func(key string) string { return values[key] })
}

func (l *lab) toJSON(v any) string {
	data, err := json.Marshal(v)
	require.NoError(l.t, err)
	return string(data)
}

func (l *lab) logf(format string, args ...any) {
	l.t.Helper()
	l.t.Logf("%4.0fs %s", time.Since(l.started).Seconds(), fmt.Sprintf(format, args...))
}

// printLogs prints the end of each program's log if the test has failed, since they vanish with the lab.
func (l *lab) printLogs() {
	const lines = 8
	paths, _ := filepath.Glob(labDir + "/logs/*") // The pattern is valid.
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil && len(text) > 0 && l.t.Failed() {
			all := strings.Split(strings.TrimSpace(string(text)), "\n")
			l.t.Logf("the log of %s ends:\n%s", filepath.Base(path), strings.Join(all[max(0, len(all)-lines):], "\n"))
		}
	}
}
