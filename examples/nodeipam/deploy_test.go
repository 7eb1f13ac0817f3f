package main

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

type access struct{ verb, group, resource, namespace, name string }

func (c *cluster) allows(t testing.TB, a access) bool {
	api, err := kubernetes.NewForConfig(c.account)
	require.NoError(t, err)
	review, err := api.AuthorizationV1().SelfSubjectAccessReviews().Create(t.Context(), &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: a.verb, Group: a.group, Resource: a.resource, Namespace: a.namespace, Name: a.name,
		}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	return review.Status.Allowed
}

// The other tests use the same account through a proxy. This one has only the token and the pools in deploy/.
func TestRBACIsSufficientAndMinimal(t *testing.T) {
	f := newFixture(t)
	pools, err := f.api.CoreV1().ConfigMaps("kube-system").Get(t.Context(), "nodeipam", metav1.GetOptions{})
	require.NoError(t, err)
	f.create("fenced")
	foreign := f.create("foreign", "10.9.0.0/24")
	r := f.startAs(f.account, newPoolsFile(t, pools.Data["pools.yaml"]).flag())
	f.requireCIDRs("fenced", "10.244.0.0/24")
	f.awaitEvent(foreign, "CIDRForeign")
	require.Equal(t, http.StatusOK, r.probe("/healthz"))
	f.requireNoLeak(r)
	r.terminate()
	assert.NotContains(t, r.log(), "forbidden")

	const leases = "coordination.k8s.io"
	for _, a := range []access{
		{"create", "", "nodes", "", ""},
		{"update", "", "nodes", "", "a"},
		{"delete", "", "nodes", "", "a"},
		{"get", "", "secrets", "kube-system", "a"},
		{"list", "", "pods", "", ""},
		{"create", "networking.k8s.io", "servicecidrs", "", ""},
		{"update", leases, "leases", "kube-system", "kube-controller-manager"},
		{"create", leases, "leases", "kube-node-lease", ""},
		{"create", "events.k8s.io", "events", "kube-system", ""},
	} {
		assert.False(t, f.allows(t, a), "%+v", a)
	}
}

func TestLogsMissingRBAC(t *testing.T) {
	f := newFixture(t)
	user, err := f.env.AddUser(envtest.User{Name: "nobody"}, &rest.Config{})
	require.NoError(t, err)
	p := f.launch(user.Config(), "--cluster-cidr=10.1.0.0/16")
	p.awaitLog(`nodes is forbidden`)
	p.kill()
}

func TestDaemonSetArgumentsWorkForBothFamilies(t *testing.T) {
	f := newFixture(t)
	set, err := f.api.AppsV1().DaemonSets("kube-system").Get(t.Context(), "nodeipam", metav1.GetOptions{})
	require.NoError(t, err)
	container := set.Spec.Template.Spec.Containers[0]
	for _, hostIP := range []string{"192.0.2.10", "2001:db8::10"} {
		var args []string
		for _, arg := range container.Args {
			args = append(args, strings.ReplaceAll(arg, "$(KUBERNETES_SERVICE_HOST)", hostIP))
		}
		opts, err := parseFlags(args, io.Discard)
		require.NoError(t, err)
		host, _, err := net.SplitHostPort(opts.metricsAddress)
		require.NoError(t, err)
		assert.Equal(t, hostIP, host)
		assert.Equal(t, container.VolumeMounts[0].MountPath+"/pools.yaml", opts.poolsFile)
		for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
			assert.Equal(t, opts.probeAddress, net.JoinHostPort(probe.HTTPGet.Host, probe.HTTPGet.Port.String()))
		}
		startup := container.StartupProbe
		assert.Greater(t, float64(startup.PeriodSeconds*startup.FailureThreshold), opts.apiWait.Seconds())
	}
}

func TestDaemonSetToleratesEveryTaint(t *testing.T) {
	f := newFixture(t)
	set, err := f.api.AppsV1().DaemonSets("kube-system").Get(t.Context(), "nodeipam", metav1.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, set.Spec.Template.Spec.Tolerations)
}
