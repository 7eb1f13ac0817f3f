package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// A process is killed, if it still runs, when its test ends.
type process struct {
	t       testing.TB
	cmd     *exec.Cmd
	logFile string
	done    chan struct{}
}

// startProcess passes on no variable that could lead the program to another cluster or a proxy.
func startProcess(t testing.TB, path string, args ...string) *process {
	p := &process{t: t, cmd: exec.Command(path, args...), logFile: filepath.Join(t.TempDir(), "log"), done: make(chan struct{})}
	log, err := os.Create(p.logFile)
	require.NoError(t, err)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.Env = []string{beControllerEnv + "=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	_, err = p.cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.cmd.Start())
	require.NoError(t, log.Close())
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		p.kill()
		output := p.log()
		assert.NotRegexp(t, `DATA RACE|[Oo]bserved a panic`, output)
		if t.Failed() {
			t.Logf("the log of %s %s ends:\n%s", filepath.Base(path), args, output[max(0, len(output)-6000):])
		}
	})
	return p
}

func startController(t testing.TB, args ...string) *process {
	self, err := os.Executable()
	require.NoError(t, err)
	return startProcess(t, self, args...)
}

// startControllerManager runs kube-controller-manager's node IPAM alone, serving no port.
func (s *scene) startControllerManager(args ...string) *process {
	return startProcess(s.t, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-controller-manager"), append(args,
		"--kubeconfig="+writeKubeconfig(s.t, s.env.Config), "--controllers=node-ipam-controller",
		"--allocate-node-cidrs", "--bind-address=127.0.0.1", "--secure-port=0")...)
}

func (p *process) log() string {
	data, err := os.ReadFile(p.logFile)
	require.NoError(p.t, err)
	return string(data)
}

func (p *process) logs(text string) {
	p.t.Helper()
	eventually(p.t, "the log has "+text, func() error { return is(true, strings.Contains(p.log(), text)) })
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have exited
	<-p.done
}

func (p *process) exited() bool { return closed(p.done) }

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func (p *process) exitCode() int {
	p.t.Helper()
	eventually(p.t, "the process exits", func() error { return is(true, p.exited()) })
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) terminate() {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	require.Zero(p.t, p.exitCode())
}

// A replica is the controller in a process of its own.
type replica struct {
	*process
	metricsAddress, probeAddress string
}

// start runs a replica as the shipped service account, and waits until it is ready.
func (s *scene) start(args ...string) *replica { return s.startVia(s.newLink(), args...) }

func (s *scene) startVia(l *link, args ...string) *replica {
	return s.startAs(&rest.Config{Host: l.url}, args...)
}

func (s *scene) startAs(config *rest.Config, args ...string) *replica {
	s.t.Helper()
	r := s.launch(config, args...)
	r.awaitReady()
	return r
}

func (s *scene) launch(config *rest.Config, args ...string) *replica {
	addresses := unusedAddresses(s.t, 2)
	r := &replica{metricsAddress: addresses[0], probeAddress: addresses[1]}
	r.process = startController(s.t, slices.Concat([]string{
		"--kube-api-qps=1000", "--kube-api-burst=1000",
		"--sync-period=1h", // so that a sync hides no leak
		// A slow machine must not cost the leader its lease.
		"--leader-elect-lease-duration=10m", "--leader-elect-renew-deadline=9m", "--leader-elect-retry-period=250ms",
	}, args, []string{
		"--kubeconfig=" + writeKubeconfig(s.t, config),
		"--metrics-bind-address=" + r.metricsAddress, "--health-probe-bind-address=" + r.probeAddress,
	})...)
	s.t.Cleanup(func() {
		if !r.exited() && !s.t.Failed() {
			r.terminate()
		}
	})
	return r
}

// unusedAddresses returns n loopback addresses on which nothing listens.
func unusedAddresses(t testing.TB, n int) []string {
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer func() { require.NoError(t, listener.Close()) }()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

func (r *replica) fetch(address, path string) (*http.Response, error) {
	r.t.Helper()
	require.False(r.t, r.exited(), "the controller exited")
	return (&http.Client{Timeout: patience}).Get("http://" + address + path)
}

// probe returns the HTTP status, or 0 for no answer.
func (r *replica) probe(path string) int {
	r.t.Helper()
	response, err := r.fetch(r.probeAddress, path)
	if err != nil {
		return 0
	}
	require.NoError(r.t, response.Body.Close())
	return response.StatusCode
}

func (r *replica) awaitReady() {
	r.t.Helper()
	eventually(r.t, "the replica is ready", func() error { return is(http.StatusOK, r.probe("/readyz")) })
}

// samples are keyed as Prometheus writes them: name{label="value"}.
type samples map[string]float64

func (m samples) sum(prefix string) (total float64) {
	for series, value := range m {
		if strings.HasPrefix(series, prefix) {
			total += value
		}
	}
	return total
}

// metrics is empty while the replica does not answer.
func (r *replica) metrics() samples {
	r.t.Helper()
	m := samples{}
	response, err := r.fetch(r.metricsAddress, "/metrics")
	if err != nil {
		return m
	}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if series, value, _ := strings.Cut(lines.Text(), " "); strings.HasPrefix(series, "nodeipam_") {
			m[series], err = strconv.ParseFloat(value, 64)
			require.NoError(r.t, err)
		}
	}
	require.NoError(r.t, response.Body.Close())
	return m
}

func (r *replica) reports(series string, want float64) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(series, " is ", want), func() error {
		got, ok := r.metrics()[series]
		if !ok {
			return fmt.Errorf("no series %s", series)
		}
		return is(want, got)
	})
}

func (r *replica) leads() bool {
	_, ok := r.metrics()["nodeipam_conflicts"]
	return ok
}

func (r *replica) awaitLead() *replica {
	r.t.Helper()
	eventually(r.t, "the replica leads", func() error { return is(true, r.leads()) })
	return r
}

func poolSeries(metric, pool, family string) string {
	return fmt.Sprintf("nodeipam_pool_%s{family=%q,pool=%q}", metric, family, pool)
}
