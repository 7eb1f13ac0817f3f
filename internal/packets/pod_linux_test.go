package packets

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A runningPod is a pod whose one container is a process.
type runningPod struct {
	pod
	mirror fields // the object that stands for it, if it is a static pod

	namespace string // its own, unless it is on the host network
	addrs     []netip.Addr
	process   *process
	started   time.Time
	ready     bool
	reported  bool
}

// keepRunning starts the pod if it is not running, and finds out whether it is ready.
func (p *runningPod) keepRunning(a *api, m *machine) error {
	const backOff = 2 * time.Second
	if p.process.isRunning() {
		p.ready = p.ready || p.passesProbe(m)
		return nil
	}
	if p.ready = false; time.Since(p.started) < backOff {
		return nil
	}
	namespace := m.name
	if p.Spec.HostNetwork {
		p.addrs = m.addrs()
	} else if err := p.addNetwork(m); err != nil {
		return fmt.Errorf("the network of %s: %w", p.Metadata.Name, err)
	} else {
		namespace = p.namespace
	}
	mounts, err := p.mounts(a, m)
	if err != nil {
		return err
	}
	c := p.Spec.Containers[0]
	env := map[string]string{"KUBERNETES_SERVICE_HOST": "10.96.0.1", "KUBERNETES_SERVICE_PORT": "443"}
	for _, e := range c.Env {
		env[e.Name] = cmp.Or(e.Value, map[string]string{"spec.nodeName": m.name, "status.hostIP": m.addrs()[0].String()}[e.ValueFrom.FieldRef.FieldPath])
	}
	var assignments, references []string
	for name, value := range env {
		assignments, references = append(assignments, name+"="+value), append(references, "$("+name+")", value)
	}
	args := slices.Concat(c.Command, c.Args)
	for i := range args {
		args[i] = strings.NewReplacer(references...).Replace(args[i])
	}
	args[0] = filepath.Base(args[0]) // The lab has the programs on its PATH, and no images.
	p.started = time.Now()
	p.process, err = start(namespace, c.Name+"-on-"+m.name, assignments, mounts, args...)
	return err
}

// mounts fills the pod's volumes, and returns their folders by mount path.
func (p *runningPod) mounts(a *api, m *machine) (map[string]string, error) {
	mounts := map[string]string{}
	for _, mount := range p.Spec.Containers[0].VolumeMounts {
		v := p.Spec.Volumes[slices.IndexFunc(p.Spec.Volumes, func(v volume) bool { return v.Name == mount.Name })]
		dir, prefix := filepath.Join(m.dir(), p.Metadata.Name, v.Name), "/api/v1/namespaces/"+p.Metadata.Namespace
		var content struct {
			Data   map[string]string
			Status struct{ Token string }
		}
		var err error
		switch {
		case v.ConfigMap != nil:
			err = a.call(http.MethodGet, prefix+"/configmaps/"+v.ConfigMap.Name, nil, &content)
		case v.Projected != nil:
			ca, readErr := os.ReadFile("/etc/kubernetes/pki/ca.crt")
			err = errors.Join(readErr, a.call(http.MethodPost, prefix+"/serviceaccounts/"+p.Spec.ServiceAccountName+"/token", fields{}, &content))
			content.Data = map[string]string{"token": content.Status.Token, "ca.crt": string(ca), "namespace": p.Metadata.Namespace}
		case v.HostPath != nil && v.HostPath.Path == flannelDir:
			dir = filepath.Join(m.dir(), flannelDir)
		default: // The machines share the rest of their disks.
			continue
		}
		err = errors.Join(err, os.MkdirAll(dir, 0o755), os.MkdirAll(mount.MountPath, 0o755))
		for name, text := range content.Data {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		if err != nil {
			return nil, err
		}
		mounts[mount.MountPath] = dir
	}
	return mounts, nil
}

// addNetwork calls the reference plugins as Flannel's own plugin does, with the blocks that flanneld has written.
func (p *runningPod) addNetwork(m *machine) error {
	if p.addrs != nil {
		return nil
	}
	text, err := os.ReadFile(filepath.Join(m.dir(), flannelDir, "subnet.env"))
	if err != nil {
		return err
	}
	var ranges [][]fields
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), "="); strings.HasSuffix(name, "_SUBNET") {
			ranges = append(ranges, []fields{{"subnet": netip.MustParsePrefix(value).Masked()}})
		}
	}
	config, _ := json.Marshal(fields{ // maps, lists and prefixes
		"cniVersion": "0.4.0", "name": "pods", "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "mtu": 1400,
		"ipam": fields{"type": "host-local", "ranges": ranges, "dataDir": filepath.Join(m.dir(), "addresses")},
	})
	p.removeNetwork()
	p.namespace = p.Metadata.Name
	if _, err := run("", nil, "ip", "netns", "add", p.namespace); err != nil {
		return err
	}
	env := []string{"CNI_COMMAND=ADD", "CNI_IFNAME=eth0", "CNI_CONTAINERID=" + p.Metadata.UID, "CNI_NETNS=/run/netns/" + p.namespace}
	var output []byte
	for _, plugin := range []string{"loopback", "bridge"} {
		if output, err = run(string(config), env, in(m.name, filepath.Join(os.Getenv("CNI_PATH"), plugin))...); err != nil {
			return err
		}
	}
	var result struct {
		IPs []struct{ Address netip.Prefix }
	}
	err = json.Unmarshal(output, &result)
	for _, ip := range result.IPs {
		p.addrs = append(p.addrs, ip.Address.Addr())
	}
	return err
}

func (p *runningPod) removeNetwork() {
	if p.namespace != "" {
		_, _ = run("", nil, "ip", "netns", "delete", p.namespace) // If it stays, the next "add" fails.
	}
}

func (p *runningPod) stop(grace time.Duration) {
	p.process.stop(grace)
	p.removeNetwork()
}

func (p *runningPod) passesProbe(m *machine) bool {
	c := p.Spec.Containers[0]
	probe := cmp.Or(c.ReadinessProbe, c.StartupProbe)
	if probe == nil {
		return true
	}
	get, port := probe.HTTPGet, string(probe.HTTPGet.Port)
	for _, named := range c.Ports {
		if port == `"`+named.Name+`"` {
			port = fmt.Sprint(named.ContainerPort)
		}
	}
	url := strings.ToLower(get.Scheme) + "://" + net.JoinHostPort(get.Host, port) + get.Path
	_, err := run("", nil, in(m.name, "get", url)...)
	return err == nil
}

// report writes the pod's status, if the API server has another.
func (p *runningPod) report(a *api, m *machine, has *pod) error {
	if p.reported && has.isReady() == p.ready {
		return nil
	}
	status := fields{"phase": "Running", "hostIP": m.addrs()[0], "conditions": []fields{{"type": "Ready", "status": "False"}}, "podIP": nil, "podIPs": nil}
	if p.ready {
		var ips []fields
		for _, a := range p.addrs {
			ips = append(ips, fields{"ip": a})
		}
		status["podIP"], status["podIPs"] = p.addrs[0], ips
		status["conditions"] = []fields{{"type": "Ready", "status": "True", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}}
	}
	err := a.call(http.MethodPatch, has.path()+"/status", fields{"status": status}, nil)
	p.reported = err == nil
	return err
}

// A process runs in a network namespace, with mounts of its own. A nil one is not running.
type process struct {
	cmd    *exec.Cmd
	stdin  io.Writer
	stdout *bufio.Reader
	done   chan struct{}
}

func start(namespace, logName string, env []string, mounts map[string]string, args ...string) (*process, error) {
	script := "set -e;"
	for path, dir := range mounts {
		script += fmt.Sprintf("mount --bind %s %s;", dir, path)
	}
	log, err := os.OpenFile(filepath.Join(labDir, "logs", logName), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	args = in(namespace, append([]string{"sh", "-c", script + `exec "$@"`, "sh"}, args...)...)
	p := &process{cmd: exec.Command(args[0], args[1:]...), done: make(chan struct{})}
	p.cmd.Env, p.cmd.Stderr = append([]string{"PATH=" + os.Getenv("PATH")}, env...), log
	stdin, inErr := p.cmd.StdinPipe()
	stdout, outErr := p.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, p.cmd.Start()); err != nil {
		return nil, err
	}
	p.stdin, p.stdout = stdin, bufio.NewReader(stdout)
	go func() {
		fmt.Fprintln(log, "ended:", p.cmd.Wait())
		_ = log.Close() // Nothing more can be logged.
		close(p.done)
	}()
	return p, nil
}

func (p *process) isRunning() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// stop ends the process, by force once it has had that long.
func (p *process) stop(grace time.Duration) {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have ended.
	kill := time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill() })
	<-p.done
	kill.Stop()
}
