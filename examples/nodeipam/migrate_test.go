package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/cidrplan/ipam/plan"
)

// TestKubeadmMigration does what `cidrplan migrate` says, with the values in the text of each step.
func TestKubeadmMigration(t *testing.T) {
	t.Parallel()
	o := &operator{kubeadmCluster: startKubeadmCluster(t, "10.244.0.0/16"), target: netip.MustParsePrefix("10.245.0.0/16")}
	o.buildCommand()
	o.createLabeled("control-plane", controlPlaneRole, "")
	require.NoError(t, o.patch("control-plane", serverTaints))
	o.create("worker-1")
	o.create("worker-2")
	o.awaitAllAssigned()

	migration := o.plan()
	require.Equal(t, []string{"worker-1", "worker-2", "control-plane"}, migration.Recreate)
	o.poolsFile = o.migrate("--pools-file")
	for _, step := range migration.Steps {
		require.False(t, step.Done, step.Text)
		t.Log(step.Text)
		o.follow(step.Text)
		o.plan() // it must fit in every state on the way
	}

	require.Nil(t, o.nodeipam)
	require.True(t, o.managerAllocates())
	o.create("joined-later")
	for _, node := range o.list() {
		o.requireInTarget(node.Name)
	}
	require.False(t, o.manager.exited())
	o.awaitAuditor()

	last := o.plan()
	assert.Len(t, last.Stay, 4)
	for _, step := range last.Steps {
		assert.Equal(t, strings.HasPrefix(step.Text, "Set kube-proxy's"), step.Unconfirmed, "only kube-proxy has no pods here: %s", step.Text)
		assert.NotEqual(t, step.Done, step.Unconfirmed, step.Text)
	}
}

// serverTaints are those that k3s-ansible and Rancher give a server.
const serverTaints = `{"spec": {"taints": [{"key": "node-role.kubernetes.io/master", "value": "true", "effect": "NoSchedule"},
	{"key": "node-role.kubernetes.io/etcd", "value": "true", "effect": "NoExecute"}]}}`

// An operator carries out the steps of a migration.
type operator struct {
	*kubeadmCluster
	command   string // the path of cidrplan
	target    netip.Prefix
	poolsFile []byte
}

func (o *operator) buildCommand() {
	o.command = filepath.Join(o.t.TempDir(), "cidrplan")
	output, err := exec.CommandContext(o.t.Context(), "go", "build", "-C", "../..", "-buildvcs=false", "-o", o.command, "./examples/cidrplan").CombinedOutput()
	require.NoError(o.t, err, "%s", output)
}

func (o *operator) migrate(flag string) []byte {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(o.t.Context(), o.command, "migrate", "--to", o.target.String(), flag, "-")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(o.dump()), &stderr
	output, err := cmd.Output()
	require.NoError(o.t, err, "%s%s", output, &stderr)
	return output
}

// plan requires that the move fits the cluster as it is.
func (o *operator) plan() (migration plan.Migration) {
	require.NoError(o.t, json.Unmarshal(o.migrate("--json"), &migration))
	return migration
}

// follow takes every action that the step names, in this order, and fails if it names none.
func (o *operator) follow(step string) {
	const source = `(?: \([^)]*\))?` // where the setting was read
	understood := false
	for _, action := range []struct {
		pattern string
		take    func(match []string)
	}{
		{`[Ss]et kube-proxy's (\w+)` + source + ` to "?([\w./]*\w)`, func(m []string) { o.editConfigMap("kube-proxy", m[1], m[2]) }},
		{`^If the CNI's config names`, func([]string) {}}, // this cluster has no CNI
		{`[Ss]et (networking\.\w+)` + source + ` to ([\w./]*\w)`, func(m []string) { o.editConfigMap("kubeadm-config", m[1], m[2]) }},
		{`[Ss]et ([\w-]+)` + source + ` to "(\w+)" in (\w+\.extraArgs)`, func(m []string) {
			o.editConfigMap("kubeadm-config", m[3], []any{map[string]any{"name": m[1], "value": m[2]}})
		}},
		{"`kubeadm (init phase [^`]*) --config FILE`", func(m []string) { o.runKubeadm(strings.Fields(m[1])...) }},
		{`Apply the migration's pools file .*, then (\S+) and (\S+),`, func(m []string) { o.startNodeIPAM(m[1:]) }},
		{`^Re-create [^"]*(".*?")\. `, func(m []string) {
			for _, name := range regexp.MustCompile(`"(.*?)"`).FindAllStringSubmatch(m[1], -1) {
				o.recreate(name[1], step)
			}
		}},
		{"delete daemonset nodeipam --cascade=foreground.*`kubectl -n kube-system delete configmap nodeipam`", func([]string) {
			o.deleteNodeIPAM(metav1.DeletePropagationForeground)
			o.syncNodeIPAM(false)
		}},
	} {
		for _, match := range regexp.MustCompile(action.pattern).FindAllStringSubmatch(step, -1) {
			action.take(match)
			understood = true
		}
	}
	require.True(o.t, understood, "no action for the step: %s", step)
}

func (o *operator) startNodeIPAM(manifests []string) {
	o.apply(o.poolsFile)
	for _, name := range manifests {
		data, err := os.ReadFile(name)
		require.NoError(o.t, err)
		o.apply(data)
	}
	o.syncNodeIPAM(true)
}

// recreate registers the node as its kubelet would: with no CIDRs and no role.
func (o *operator) recreate(name, step string) {
	_, controlPlane := o.get(name).Labels[controlPlaneRole]
	o.delete(name)
	if controlPlane { // it reboots
		o.restartManager()
		o.syncNodeIPAM(false)
	}
	o.create(name)
	if label := regexp.MustCompile("`kubectl label node NODE (\\S+)=(\\S*)`").FindStringSubmatch(step); label != nil {
		require.True(o.t, controlPlane, "a worker is told to take a role")
		require.NoError(o.t, o.patch(name, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, label[1], label[2])))
		require.NoError(o.t, o.patch(name, serverTaints))
	}
	o.syncNodeIPAM(true)
	o.requireInTarget(name)
}

func (o *operator) requireInTarget(name string) {
	o.awaitAllAssigned()
	cidrs := o.get(name).Spec.PodCIDRs
	require.Len(o.t, cidrs, 1)
	block := netip.MustParsePrefix(cidrs[0])
	require.True(o.t, o.target.Contains(block.Addr()) && block.Bits() == 24, "%s has %s", name, block)
}
