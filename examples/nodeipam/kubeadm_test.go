package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

// A kubeadmCluster has one control-plane node. The real kubeadm writes the flags of the real
// kube-controller-manager, which also runs the DaemonSet. The test stands in for the kubelets.
type kubeadmCluster struct {
	*fixture
	admin client.Client

	managerPod []byte // the static pod that kubeadm wrote
	manager    *process
	nodeipam   *replica // nil while it has no pod
}

func startKubeadmCluster(t *testing.T, podSubnet string) *kubeadmCluster {
	const serviceSubnet = "10.96.0.0/12"
	flags := resumableWatches()
	flags["service-cluster-ip-range"] = serviceSubnet
	c := startCluster(t, flags)
	t.Cleanup(func() { require.NoError(t, c.stop()) })
	admin, err := client.New(c.env.Config, client.Options{})
	require.NoError(t, err)
	k := &kubeadmCluster{fixture: newFixtureOn(t, c), admin: admin}
	k.deleteNodeIPAM(metav1.DeletePropagationBackground) // which startCluster installs

	k.createConfigMap("kubeadm-config", "ClusterConfiguration", fmt.Sprintf(`
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
networking: {podSubnet: %s, serviceSubnet: %s}
`, podSubnet, serviceSubnet))
	k.createConfigMap("kube-proxy", "config.conf", fmt.Sprintf(`
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clusterCIDR: %s
`, podSubnet))
	k.runKubeadm("init", "phase", "control-plane", "controller-manager")
	return k
}

func systemObject(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "kube-system", Name: name}
}

func (k *kubeadmCluster) createConfigMap(name, key, value string) {
	require.NoError(k.t, k.admin.Create(k.t.Context(), &corev1.ConfigMap{ObjectMeta: systemObject(name), Data: map[string]string{key: value}}))
}

func (k *kubeadmCluster) configMap(name string) *corev1.ConfigMap {
	configMap, err := k.api.CoreV1().ConfigMaps("kube-system").Get(k.t.Context(), name, metav1.GetOptions{})
	require.NoError(k.t, err)
	return configMap
}

// editConfigMap sets one field, given by its dotted path, of the YAML document in a ConfigMap.
func (k *kubeadmCluster) editConfigMap(name, path string, value any) {
	configMap := k.configMap(name)
	for key, text := range configMap.Data {
		var document map[string]any
		require.NoError(k.t, yaml.Unmarshal([]byte(text), &document))
		require.NoError(k.t, unstructured.SetNestedField(document, value, strings.Split(path, ".")...))
		data, err := yaml.Marshal(document)
		require.NoError(k.t, err)
		configMap.Data[key] = string(data)
	}
	require.NoError(k.t, k.admin.Update(k.t.Context(), configMap))
}

// runKubeadm runs a phase with the cluster's ClusterConfiguration, and restarts kube-controller-manager
// from the static pod that it writes. A dry run with a named CRI socket leaves this machine alone.
func (k *kubeadmCluster) runKubeadm(phase ...string) {
	dir := k.t.TempDir()
	config := filepath.Join(dir, "config.yaml")
	require.NoError(k.t, os.WriteFile(config, fmt.Appendf(nil, `%s
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.1}
nodeRegistration: {name: control-plane, criSocket: "unix://%s/absent.sock"}
`, k.configMap("kubeadm-config").Data["ClusterConfiguration"], dir), 0o600))
	cmd := exec.CommandContext(k.t.Context(), filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubeadm"), append(phase, "--config", config, "--dry-run")...)
	cmd.Env = []string{"KUBEADM_INIT_DRYRUN_DIR=" + dir}
	output, err := cmd.CombinedOutput()
	require.NoError(k.t, err, "%s", output)
	k.managerPod, err = os.ReadFile(filepath.Join(dir, "kube-controller-manager.yaml"))
	require.NoError(k.t, err)
	k.restartManager()
}

// managerFlags returns the static pod's flags for node IPAM. The others name files of a real node.
func (k *kubeadmCluster) managerFlags() []string {
	return regexp.MustCompile(`--(allocate-node-cidrs|cluster-cidr|node-cidr-mask-size|service-cluster-ip-range)\S*`).
		FindAllString(string(k.managerPod), -1)
}

func (k *kubeadmCluster) managerAllocates() bool {
	return slices.Contains(k.managerFlags(), "--allocate-node-cidrs=true")
}

func (k *kubeadmCluster) restartManager() {
	if k.manager != nil {
		require.False(k.t, k.manager.exited(), "kube-controller-manager exited")
		k.manager.kill()
	}
	k.manager = k.startControllerManagerWith(append(k.managerFlags(), "--leader-elect=false",
		"--controllers=node-ipam-controller,daemonset-controller,garbage-collector-controller")...)
	k.requireAtMostOneAllocator()
}

func (k *kubeadmCluster) requireAtMostOneAllocator() {
	require.False(k.t, k.managerAllocates() && k.nodeipam != nil, "two allocators run at once")
}

// syncNodeIPAM waits until the DaemonSet has a pod or has none, and starts or stops the process to match.
func (k *kubeadmCluster) syncNodeIPAM(wantPod bool) {
	k.t.Helper()
	eventually(k.t, fmt.Sprint("nodeipam having a pod is ", wantPod), func() error {
		var pods corev1.PodList
		require.NoError(k.t, k.admin.List(k.t.Context(), &pods, client.MatchingLabels{"app.kubernetes.io/name": program}))
		return equal(wantPod, len(pods.Items) > 0)
	})
	switch {
	case wantPod && k.nodeipam == nil:
		k.nodeipam = k.startAs(k.account, newPoolsFile(k.t, k.configMap(program).Data["pools.yaml"]).flag())
	case !wantPod && k.nodeipam != nil:
		k.nodeipam.terminate()
		k.nodeipam = nil
	}
	k.requireAtMostOneAllocator()
}

func (k *kubeadmCluster) deleteNodeIPAM(cascade metav1.DeletionPropagation) {
	for _, object := range []client.Object{&appsv1.DaemonSet{ObjectMeta: systemObject(program)}, &corev1.ConfigMap{ObjectMeta: systemObject(program)}} {
		require.NoError(k.t, k.admin.Delete(k.t.Context(), object, client.PropagationPolicy(cascade)))
		eventually(k.t, "the object is gone", func() error {
			err := k.admin.Get(k.t.Context(), client.ObjectKeyFromObject(object), object)
			require.NoError(k.t, client.IgnoreNotFound(err))
			return equal(true, err != nil)
		})
	}
}

func (k *kubeadmCluster) apply(manifest []byte) {
	for _, object := range decodeObjects(k.t, manifest) {
		require.NoError(k.t, k.admin.Apply(k.t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test")))
	}
}

// dump returns what `kubectl get -A -o yaml` would, with the static pod as its mirror.
func (k *kubeadmCluster) dump() []byte {
	documents := []string{string(k.managerPod)}
	for _, kind := range []schema.GroupVersionKind{
		corev1.SchemeGroupVersion.WithKind("NodeList"), corev1.SchemeGroupVersion.WithKind("ConfigMapList"),
		corev1.SchemeGroupVersion.WithKind("PodList"), appsv1.SchemeGroupVersion.WithKind("DaemonSetList"),
		networkingv1.SchemeGroupVersion.WithKind("ServiceCIDRList"),
	} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind)
		require.NoError(k.t, k.admin.List(k.t.Context(), &list))
		data, err := json.Marshal(&list)
		require.NoError(k.t, err)
		data, err = yaml.JSONToYAML(data)
		require.NoError(k.t, err)
		documents = append(documents, string(data))
	}
	return []byte(strings.Join(documents, "---\n"))
}
