package kube_test

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/kube"
)

func addLoadBalancer(mgr manager.Manager, pools ipam.Config) error {
	_, err := kube.Add(mgr, kube.Config[*corev1.Service]{
		Name: "lb", Namespace: "lb-system", For: &corev1.Service{}, Pools: pools,
		Read: func(s *corev1.Service) (blocks []netip.Prefix, managed bool) {
			for _, in := range s.Status.LoadBalancer.Ingress {
				blocks = append(blocks, kube.ParseBlocks(in.IP)...)
			}
			return blocks, s.Spec.Type == corev1.ServiceTypeLoadBalancer && s.Spec.LoadBalancerClass == nil
		},
		Write: func(s *corev1.Service, blocks []netip.Prefix) {
			s.Status.LoadBalancer.Ingress = nil
			for _, b := range blocks {
				s.Status.LoadBalancer.Ingress = append(s.Status.LoadBalancer.Ingress, corev1.LoadBalancerIngress{IP: b.Addr().String()})
			}
		},
		Wants: func(_ context.Context, s *corev1.Service) ([]assign.Want, error) {
			return []assign.Want{{Request: ipam.Request{Families: kube.Families(s.Spec.IPFamilies...), IPv4Bits: 32, IPv6Bits: 128}}}, nil
		},
	})
	return err
}

func readFile(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

func TestThePackageCommentShowsTheLoadBalancerThatIsRun(t *testing.T) {
	shown := regexp.MustCompile(`(?s)//\tfunc addLoadBalancer.*?\n//\t}\n`).FindString(readFile(t, "doc.go"))
	require.NotEmpty(t, shown)
	require.Contains(t, readFile(t, "config_test.go"), strings.ReplaceAll(shown, "//\t", ""))
	require.LessOrEqual(t, strings.Count(shown, "\n"), 40)
}

// idleManager is never started, and so makes no request.
func idleManager(t *testing.T) manager.Manager {
	return newManager(t, &rest.Config{Host: "127.0.0.1:1"}, nil)
}

func TestAddRefusesABadConfig(t *testing.T) {
	type config = kube.Config[*corev1.Service]
	for field, change := range map[string]func(*config){
		"name":       func(c *config) { c.Name = "My LB" },
		"namespace":  func(c *config) { c.Namespace = "" },
		"for":        func(c *config) { c.For = nil },
		"read":       func(c *config) { c.Read = nil },
		"write":      func(c *config) { c.Write = nil },
		"wants":      func(c *config) { c.Wants = nil },
		"reuseDelay": func(c *config) { c.ReuseDelay = -1 },
		"syncPeriod": func(c *config) { c.SyncPeriod = -1 },
		"workers":    func(c *config) { c.Workers = -1 },
		"ranges":     func(c *config) { c.Pools = ipam.Config{Pools: []ipam.Pool{{Name: "empty"}}} },
	} {
		t.Run(field, func(t *testing.T) {
			cfg := loadBalancer
			change(&cfg)
			_, err := kube.Add(idleManager(t), cfg)
			require.ErrorIs(t, err, ipam.ErrInvalid)
			var detail *ipam.Error
			require.ErrorAs(t, err, &detail)
			require.Equal(t, field, detail.Field)
		})
	}

	kindless := (&widgets{}).config()
	kindless.Name, kindless.For = "kindless", &unstructured.Unstructured{}
	_, err := kube.Add(idleManager(t), kindless)
	require.ErrorContains(t, err, "for: has no kind")
}

func TestAControllerThatIsNotRunningKnowsNothing(t *testing.T) {
	c, err := kube.Add(idleManager(t), loadBalancer)
	require.NoError(t, err)
	c.Enqueue(client.ObjectKey{Name: "web"})
	require.Error(t, c.Ready(nil))
	require.Nil(t, c.Usage())
	require.Nil(t, c.Holders(cidr.MustParseRange("0.0.0.0/0")))
	require.Nil(t, c.Blocks(&corev1.Service{}))
}

func ExampleParseBlocks() {
	fmt.Println(kube.ParseBlocks("10.001.0.7/24", "", "2001:db8::1", "example.com"))
	// Output: [10.1.0.0/24 2001:db8::1/128 invalid Prefix]
}

func ExampleFamilies() {
	fmt.Println(kube.Families(corev1.IPv6Protocol, corev1.IPv4Protocol))
	// Output: [IPv6 IPv4]
}
