package packets

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	everyStep = flag.Bool("every-step", false, "leave out each step of the move and of the widening in turn, not just one")
	inside    = flag.String("inside", "", "internal: the scenario to run in this process, which has namespaces of its own")
	leaveOut  = flag.Int("leave-out", 0, "internal: the number of a step not to take")
)

// A scenario is a cluster and a migration of it.
type scenario struct {
	name           string
	pods, services string
	flags          []string // of cidrplan migrate
}

const (
	ipv4Pods, dualPods         = "10.244.0.0/16", "10.244.0.0/16,fd00:244::/56"
	ipv4Services, dualServices = "10.96.0.0/12", "10.96.0.0/12,fd00:96::/112"
)

var scenarios = []scenario{
	{"move", ipv4Pods, ipv4Services, []string{"--to", "10.245.0.0/16"}},
	{"across-services", "10.97.0.0/16", "10.96.0.0/16", []string{"--to", "10.98.0.0/15"}}, // Flannel's network covers them meanwhile
	{"widen", "10.245.0.0/16", ipv4Services, []string{"--to", "10.244.0.0/15"}},           // downwards, so that the next block is in the new half
	{"narrow", ipv4Pods, ipv4Services, []string{"--to", "10.244.64.0/18"}},
	{"smaller-blocks", ipv4Pods, ipv4Services, []string{"--to", ipv4Pods, "--ipv4-bits", "25"}},
	{"larger-blocks", ipv4Pods, ipv4Services, []string{"--to", ipv4Pods, "--ipv4-bits", "23"}},
	{"add-ipv6", ipv4Pods, ipv4Services, []string{"--to", dualPods}},
	{"drop-ipv6", dualPods, dualServices, []string{"--to", ipv4Pods}},
}

func (s scenario) target() string { return s.flags[1] }

// TestMain lets the test binary serve as the programs that the lab links to it.
func TestMain(m *testing.M) {
	program, ok := map[string]func() error{"probe": runProbe, "get": runGet, "flanneld": runFlannelStandIn}[filepath.Base(os.Args[0])]
	if !ok {
		os.Exit(m.Run())
	}
	if err := program(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestMigration(t *testing.T) {
	if *inside != "" {
		migrateInLab(t, scenarios[slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == *inside })])
		return
	}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			require.NoError(t, runIsolated(t, s, 0, os.Stdout))
		})
	}
}

// A lab that passed whatever was done in it would show nothing.
func TestAStepLeftOutFails(t *testing.T) {
	leftOut := map[string][]int{"widen": {1}}
	if *everyStep {
		leftOut = map[string][]int{"widen": {1, 2, 3}, "move": {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, "add-ipv6": {7}}
	}
	for _, s := range scenarios {
		for _, step := range leftOut[s.name] {
			t.Run(fmt.Sprint(s.name, "/", step), func(t *testing.T) {
				var output bytes.Buffer
				err := runIsolated(t, s, step, &output)
				_, after, reached := bytes.Cut(output.Bytes(), []byte(leavingOut))
				require.True(t, reached, "it ended before that step:\n%s", &output)
				require.Error(t, err, "%s", &output)
				what, _, _ := bytes.Cut(after, []byte("\n"))
				_, cause, _ := bytes.Cut(after, []byte("Error:  "))
				t.Logf("without %s\nit fails with: %.300s", what, bytes.Join(bytes.Fields(cause), []byte(" ")))
			})
		}
	}
}

// leavingOut is what the process inside prints before the step that it leaves out.
const leavingOut = "leaving out "

// runIsolated runs a scenario in new network, mount and PID namespaces. The kernel
// removes them, with every process and interface in them, when it ends.
func runIsolated(t *testing.T, s scenario, leaveOut int, output io.Writer) error {
	path := os.Getenv("PACKETS_PATH")
	if path == "" {
		t.Skip("this needs root and the Kubernetes binaries: use run.sh")
	}
	if (s.pods == dualPods || s.target() == dualPods) && os.Getenv("FLANNELD") == "" {
		t.Skip("IPv6 needs a real flanneld: name one in FLANNELD")
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestMigration$", "-test.v", "-inside="+s.name, fmt.Sprint("-leave-out=", leaveOut))
	cmd.Env = []string{
		"PATH=" + labDir + "/bin:" + path + ":" + os.Getenv("PATH"), "HOME=" + labDir, "KUBECONFIG=" + adminConfig,
		"CNI_PATH=" + os.Getenv("CNI_PATH"), "FLANNELD=" + os.Getenv("FLANNELD"),
	}
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
	}
	return cmd.Run()
}

func migrateInLab(t *testing.T, s scenario) {
	o := operator{lab: startLab(t, s), scenario: s}
	steps := o.plan().Steps
	require.NotEmpty(t, steps)
	for i, step := range steps {
		require.False(t, step.Done, step.Text)
		if i+1 == *leaveOut {
			t.Logf("%sstep %d: %s", leavingOut, i+1, firstSentence(step.Text))
			continue
		}
		o.logf("step %d: %s", i+1, firstSentence(step.Text))
		o.follow(step.Text, len(steps)-i)
		o.traffic.requireHealthy()
	}
	o.requireFinished()
}
