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

// startProcess passes on no environment variable that could point the program to another cluster or a proxy.
func startProcess(t testing.TB, path string, args ...string) *process {
	p := &process{t: t, cmd: exec.Command(path, args...), logFile: filepath.Join(t.TempDir(), "log"), done: make(chan struct{})}
	log, err := os.Create(p.logFile)
	require.NoError(t, err)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.Env = []string{runAsControllerEnv + "=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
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

// startControllerManager runs only kube-controller-manager's node IPAM.
func (f *fixture) startControllerManager(args ...string) *process {
	return f.startControllerManagerWith(append(args, "--controllers=node-ipam-controller", "--allocate-node-cidrs")...)
}

// startControllerManagerWith runs kube-controller-manager, listening on no port.
func (f *fixture) startControllerManagerWith(args ...string) *process {
	return startProcess(f.t, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-controller-manager"), append(args,
		"--kubeconfig="+writeKubeconfig(f.t, f.env.Config), "--bind-address=127.0.0.1", "--secure-port=0")...)
}

func (p *process) log() string {
	data, err := os.ReadFile(p.logFile)
	require.NoError(p.t, err)
	return string(data)
}

func (p *process) awaitLog(text string) {
	p.t.Helper()
	eventually(p.t, "the log has "+text, func() error { return equal(true, strings.Contains(p.log(), text)) })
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
	eventually(p.t, "the process exits", func() error { return equal(true, p.exited()) })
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

// start runs a replica as the service account in deploy/, and waits until it is ready.
func (f *fixture) start(args ...string) *replica { return f.startVia(f.newProxy(), args...) }

func (f *fixture) startVia(p *proxy, args ...string) *replica {
	return f.startAs(&rest.Config{Host: p.url}, args...)
}

func (f *fixture) startAs(config *rest.Config, args ...string) *replica {
	f.t.Helper()
	r := f.launch(config, args...)
	r.awaitReady()
	return r
}

func (f *fixture) launch(config *rest.Config, args ...string) *replica {
	addresses := unusedAddresses(f.t, 2)
	r := &replica{metricsAddress: addresses[0], probeAddress: addresses[1]}
	r.process = startController(f.t, slices.Concat([]string{
		"--kube-api-qps=1000", "--kube-api-burst=1000",
		"--sync-period=1h", // so that a sync hides no leak
		// A slow machine must not cost the leader its lease.
		"--leader-elect-lease-duration=10m", "--leader-elect-renew-deadline=9m", "--leader-elect-retry-period=250ms",
	}, args, []string{
		"--kubeconfig=" + writeKubeconfig(f.t, config),
		"--metrics-bind-address=" + r.metricsAddress, "--health-probe-bind-address=" + r.probeAddress,
	})...)
	f.t.Cleanup(func() {
		if !r.exited() && !f.t.Failed() {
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

func fetch(address, path string) (*http.Response, error) {
	return (&http.Client{Timeout: waitTimeout}).Get("http://" + address + path)
}

// probe returns the HTTP status, or 0 for no answer.
func (r *replica) probe(path string) int {
	r.t.Helper()
	require.False(r.t, r.exited(), "the controller exited")
	response, err := fetch(r.probeAddress, path)
	if err != nil {
		return 0
	}
	require.NoError(r.t, response.Body.Close())
	return response.StatusCode
}

func (r *replica) awaitReady() {
	r.t.Helper()
	eventually(r.t, "the replica is ready", func() error { return equal(http.StatusOK, r.probe("/readyz")) })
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

func (r *replica) metrics() samples {
	r.t.Helper()
	require.False(r.t, r.exited(), "the controller exited")
	return r.scrape()
}

// scrape returns no samples if the replica does not answer.
func (r *replica) scrape() samples {
	r.t.Helper()
	m := samples{}
	response, err := fetch(r.metricsAddress, "/metrics")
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

func (r *replica) awaitMetric(series string, want float64) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(series, " is ", want), func() error {
		got, ok := r.metrics()[series]
		if !ok {
			return fmt.Errorf("no series %s", series)
		}
		return equal(want, got)
	})
}

func (r *replica) isLeader() bool {
	_, ok := r.metrics()["nodeipam_conflicts"]
	return ok
}

const tookOver = "Took over as the leader"

func (r *replica) takeovers() int { return strings.Count(r.log(), tookOver) }

func (r *replica) awaitLeader() *replica {
	r.t.Helper()
	eventually(r.t, "the replica leads", func() error { return equal(true, r.isLeader()) })
	return r
}

func poolSeries(metric, pool, family string) string {
	return fmt.Sprintf("nodeipam_pool_%s{family=%q,pool=%q}", metric, family, pool)
}
