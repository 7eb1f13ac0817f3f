package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	// waitTimeout bounds every wait. Only a failing test waits that long.
	waitTimeout = 2 * time.Minute

	// With this variable set, the test binary is the controller.
	runAsControllerEnv = "NODEIPAM_TEST_RUN_AS_CONTROLLER"
)

// shared is the cluster that the tests use in turn. The first to need it starts it.
var (
	shared   *cluster
	sharedMu sync.Mutex // held for the whole of a test
)

func TestMain(m *testing.M) {
	if os.Getenv(runAsControllerEnv) != "" {
		go func() { // do not outlive the test that holds our standard input
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(3)
		}()
		main()
		os.Exit(0)
	}
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	code := m.Run()
	if shared != nil {
		if err := shared.stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// A cluster is a real kube-apiserver and etcd on loopback, with deploy/ applied.
type cluster struct {
	env     *envtest.Environment
	certs   string
	api     *kubernetes.Clientset // as an administrator
	account *rest.Config          // as the service account in deploy/
}

func startCluster(t testing.TB, apiServerFlags map[string]string) *cluster {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("needs kube-apiserver and etcd: run ./test.sh, which fetches them, or set KUBEBUILDER_ASSETS")
	}
	certs, err := os.MkdirTemp("", "nodeipam-certs")
	require.NoError(t, err)
	c := &cluster{certs: certs, env: &envtest.Environment{
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 2 * waitTimeout,
		ControlPlaneStopTimeout:  waitTimeout,
	}}
	started := false
	defer func() {
		if !started {
			_ = c.stop()
		}
	}()

	server := c.env.ControlPlane.GetAPIServer()
	server.CertDir = certs // so that a restart keeps its keys
	flags := server.Configure().
		// It refuses to advertise loopback. With no endpoint reconciler, nothing uses this address.
		Set("advertise-address", "192.0.2.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16,fd00:10:96::/112").
		Set("shutdown-send-retry-after", "true") // stop without waiting for watches
	for name, value := range apiServerFlags {
		flags.Set(name, value)
	}
	admin, err := c.env.Start()
	require.NoError(t, err)
	admin.WarningHandler = rest.NoWarnings{}
	admin.QPS = -1
	c.api, err = kubernetes.NewForConfig(admin)
	require.NoError(t, err)
	c.deploy(t)
	started = true
	return c
}

func (c *cluster) stop() error { return errors.Join(c.env.Stop(), os.RemoveAll(c.certs)) }

// deploy applies the manifests with strict validation, and gets a token for their service account.
func (c *cluster) deploy(t testing.TB) {
	admin, err := client.New(c.env.Config, client.Options{})
	require.NoError(t, err)
	eventually(t, "kube-system exists", func() error {
		return admin.Get(t.Context(), client.ObjectKey{Name: "kube-system"}, &corev1.Namespace{})
	})
	for _, object := range manifestObjects(t) {
		require.NoError(t, admin.Create(t.Context(), object, client.FieldValidation("Strict")))
	}
	token, err := c.api.CoreV1().ServiceAccounts("kube-system").CreateToken(t.Context(), "nodeipam",
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(86400))}},
		metav1.CreateOptions{})
	require.NoError(t, err)
	c.account = rest.AnonymousClientConfig(c.env.Config)
	c.account.BearerToken = token.Status.Token
	eventually(t, "the last role takes effect", func() error {
		return equal(true, c.allows(t, access{"create", "events.k8s.io", "events", "default", ""}))
	})
}

func manifestFiles(t testing.TB) []string {
	names, err := filepath.Glob("deploy/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	return names
}

func manifestObjects(t testing.TB) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, name := range manifestFiles(t) {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		objects = append(objects, decodeObjects(t, data)...)
	}
	return objects
}

func decodeObjects(t testing.TB, manifest []byte) (objects []*unstructured.Unstructured) {
	for decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var object unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err, "%s", manifest)
		objects = append(objects, &object)
	}
}

func writeKubeconfig(t testing.TB, config *rest.Config) string {
	name := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"test": {
			Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData,
		}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, name))
	return name
}

// eventually waits until check returns nil. It stops early if the test has failed meanwhile.
func eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	for err := check(); err != nil; err = check() {
		if ctx.Err() != nil || t.Failed() {
			t.Fatalf("waiting until %s: %v", what, err)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// equal is a check for eventually.
func equal[T any](want, got T) error {
	if !assert.ObjectsAreEqual(want, got) {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}
