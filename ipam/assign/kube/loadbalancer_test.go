package kube_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/kube"
)

// services are used by one test at a time.
type services struct {
	*cluster
	t *testing.T
}

func newServices(t *testing.T) services {
	s := services{sharedCluster(t), t}
	require.NoError(t, s.DeleteAllOf(t.Context(), &corev1.Service{}, client.InNamespace(namespace)))
	return s
}

func newService(name string, class *string, annotations map[string]string, families ...corev1.IPFamily) *corev1.Service {
	s := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: annotations},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeLoadBalancer, LoadBalancerClass: class, IPFamilies: families, Ports: []corev1.ServicePort{{Port: 80}},
		},
	}
	if len(families) == 2 {
		s.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	}
	return s
}

func (s services) add(service *corev1.Service) *corev1.Service {
	s.t.Helper()
	require.NoError(s.t, s.Create(s.t.Context(), service))
	return service
}

func (s services) get(name string) *corev1.Service {
	var service corev1.Service
	require.NoError(s.t, s.Get(s.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &service))
	return &service
}

func (s services) patch(name, patch string) {
	s.t.Helper()
	require.NoError(s.t, s.Patch(s.t.Context(), newService(name, nil, nil), client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (s services) awaitAddresses(name string, want ...string) {
	s.t.Helper()
	eventually(s.t, name+" has its addresses", func() error {
		var got []string
		for _, in := range s.get(name).Status.LoadBalancer.Ingress {
			got = append(got, in.IP)
		}
		return equal(want, got)
	})
}

// documentedAccount returns a user with the RBAC rules of the package comment, and no others.
func (s services) documentedAccount() *rest.Config {
	name := metav1.ObjectMeta{Name: fmt.Sprint("lb-", kinds.Add(1)), Namespace: namespace}
	clusterRole, role := &rbacv1.ClusterRole{ObjectMeta: name}, &rbacv1.Role{ObjectMeta: name}
	for _, marker := range regexp.MustCompile(`\+kubebuilder:rbac:(.*)`).FindAllStringSubmatch(readFile(s.t, "doc.go"), -1) {
		fields := map[string][]string{}
		for field := range strings.SplitSeq(marker[1], ",") {
			key, value, _ := strings.Cut(field, "=")
			fields[key] = strings.Split(strings.Trim(value, `"`), ";")
		}
		rule := rbacv1.PolicyRule{APIGroups: fields["groups"], Resources: fields["resources"], ResourceNames: fields["resourceNames"], Verbs: fields["verbs"]}
		if fields["namespace"] == nil {
			clusterRole.Rules = append(clusterRole.Rules, rule)
		} else {
			role.Rules = append(role.Rules, rule)
		}
	}
	subjects := []rbacv1.Subject{{Kind: "User", Name: name.Name}}
	for _, obj := range []client.Object{
		clusterRole, &rbacv1.ClusterRoleBinding{ObjectMeta: name, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name}},
		role, &rbacv1.RoleBinding{ObjectMeta: name, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}},
	} {
		require.NoError(s.t, s.Create(s.t.Context(), obj))
	}
	user, err := s.env.AddUser(envtest.User{Name: name.Name}, &rest.Config{QPS: -1})
	require.NoError(s.t, err)
	return user.Config()
}

// gauges returns the metrics with this prefix, keyed by their name and label values.
func gauges(t *testing.T, prefix string) map[string]float64 {
	families, err := metrics.Registry.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			key := family.GetName()
			for _, label := range metric.GetLabel() {
				key += " " + label.GetValue()
			}
			if strings.HasPrefix(key, prefix) {
				values[key] = metric.GetGauge().GetValue()
			}
		}
	}
	return values
}

func TestTheExample(t *testing.T) {
	s := newServices(t)
	other := s.add(newService("other", new("example.com/other"), map[string]string{shareAnnotation: "other"}))
	other.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.10"}, {Hostname: "other.example.com"}}
	require.NoError(t, s.Status().Update(t.Context(), other))
	classless := s.add(newService("classless", nil, nil))
	s.add(newService("web", new(class), nil))
	_, r := start(t, s.documentedAccount(), loadBalancer)
	s.awaitAddresses("web", "192.0.2.11")
	settled := len(r.logged()) // RBAC takes a moment

	s.patch("web", `{"spec":{"ipFamilyPolicy":"RequireDualStack"}}`)
	s.awaitAddresses("web", "192.0.2.11", "2001:db8::10")

	dns := map[string]string{addressesAnnotation: "192.0.2.15", shareAnnotation: "dns"}
	s.add(newService("dns-tcp", new(class), dns, corev1.IPv6Protocol, corev1.IPv4Protocol))
	s.awaitAddresses("dns-tcp", "2001:db8::11", "192.0.2.15")
	s.add(newService("dns-udp", new(class), dns))
	s.awaitAddresses("dns-udp", "192.0.2.15")

	// A request that is refused costs the Service nothing, and is served once the last holder is gone.
	s.patch("web", `{"metadata":{"annotations":{"`+addressesAnnotation+`":"192.0.2.15,2001:db8::1f"}}}`)
	assert.Contains(t, s.awaitEvent(t, s.get("web"), "CIDRNotAvailable"), "lb-system/dns-tcp/")
	s.awaitAddresses("web", "192.0.2.11", "2001:db8::1f")
	eventually(t, "the metrics are right", func() error {
		return equal(map[string]float64{
			"lb_pool_capacity_blocks IPv4 public": 11, "lb_pool_free_blocks IPv4 public": 8, "lb_pool_services IPv4 public": 4,
			"lb_pool_capacity_blocks IPv6 public": 16, "lb_pool_free_blocks IPv6 public": 14, "lb_pool_services IPv6 public": 2,
			"lb_services active": 4, "lb_services draining": 0, "lb_services foreign": 0, "lb_conflicts": 0,
		}, gauges(t, "lb_"))
	})
	require.NoError(t, s.Delete(t.Context(), s.get("dns-tcp")))
	s.patch("dns-udp", `{"spec":{"type":"ClusterIP","loadBalancerClass":null}}`)
	s.awaitAddresses("web", "192.0.2.15", "2001:db8::1f")

	typo := s.add(newService("typo", new(class), map[string]string{addressesAnnotation: "192.0.2.16/30"}))
	assert.Equal(t, addressesAnnotation+` is "192.0.2.16/30"; give at most one address of each family`, s.awaitEvent(t, typo, "CIDRNotAvailable"))

	joiner := s.add(newService("joiner", new(class), map[string]string{addressesAnnotation: "192.0.2.10", shareAnnotation: "other"}))
	assert.Contains(t, s.awaitEvent(t, joiner, "CIDRNotAvailable"), "lb-system/other/")
	for _, notOurs := range []*corev1.Service{other, classless} {
		assert.Equal(t, notOurs.ResourceVersion, s.get(notOurs.Name).ResourceVersion, notOurs.Name)
	}
	assert.NotContains(t, r.logged()[settled:], "forbidden")
	r.shutDown()
	assert.Empty(t, gauges(t, "lb_"))
}

func TestThePlainLoadBalancer(t *testing.T) {
	s := newServices(t)
	r := startReplica(t, s.through(func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		assert.False(t, req.Method == http.MethodPatch && !strings.Contains(req.URL.Path, "/services/web"), req.URL.Path)
		return next.RoundTrip(req)
	}), nil, func(mgr manager.Manager) error { return addLoadBalancer(mgr, pools("198.51.100.0/24")) })
	s.add(newService("other", new(class), nil))
	s.add(newService("web", nil, nil))
	s.awaitAddresses("web", "198.51.100.0")
	r.shutDown()
}

func TestHoldersLetsWantsRefuseAPortThatClashes(t *testing.T) {
	s := newServices(t)
	shared := map[string]string{addressesAnnotation: "192.0.2.15", shareAnnotation: "web"}
	names := []string{"a", "b", "c"}
	for _, name := range names {
		s.add(newService(name, new(class), shared)) // all on port 80
	}
	var c *kube.Controller[*corev1.Service]
	cfg := loadBalancer
	cfg.Workers = 1
	cfg.Wants = func(ctx context.Context, service *corev1.Service) ([]assign.Want, error) {
		for _, holder := range c.Holders(cidr.MustParseRange("192.0.2.15")) {
			if holder.UID != service.UID && holder.Spec.Ports[0].Port == service.Spec.Ports[0].Port {
				return nil, reconcile.TerminalError(fmt.Errorf("%s has that port", holder.Name))
			}
		}
		return wantedAddresses(ctx, service)
	}
	startReplica(t, s.env.Config, nil, func(mgr manager.Manager) (err error) {
		c, err = kube.Add(mgr, cfg)
		return err
	})
	for len(names) > 0 {
		var served []string
		eventually(t, "one is served", func() error {
			served = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(s.get(name).Status.LoadBalancer.Ingress) == 0 })
			return equal(true, len(served) > 0)
		})
		names = slices.DeleteFunc(names, func(name string) bool { return name == served[0] })
		for _, name := range names {
			assert.Contains(t, s.awaitEvent(t, s.get(name), "CIDRNotAvailable"), "has that port")
			require.Empty(t, s.get(name).Status.LoadBalancer.Ingress)
		}
		require.NoError(t, s.Delete(t.Context(), s.get(served[0])))
	}
}
