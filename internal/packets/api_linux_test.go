package packets

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"time"
)

// An api is a client of the API server, for what is asked too often to run kubectl.
type api struct {
	url, token string
	client     http.Client
}

func newAPI(hostPort, caFile string, identity ...tls.Certificate) (*api, error) {
	ca, err := os.ReadFile(caFile)
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: identity}
	config.RootCAs.AppendCertsFromPEM(ca)
	// A connection would outlive the reboot of its server.
	transport := &http.Transport{TLSClientConfig: config, IdleConnTimeout: 2 * time.Second}
	return &api{url: "https://" + hostPort, client: http.Client{Transport: transport, Timeout: 5 * time.Second}}, err
}

type fields = map[string]any

// call sends body, if there is one, and decodes the answer into result, if there is one.
func (a *api) call(method, path string, body, result any) error {
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body) // maps, lists and strings
	}
	request, err := http.NewRequest(method, a.url+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it has been read
	if data, err = io.ReadAll(response.Body); err == nil && response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s %s: %.300s", method, path, data)
	}
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(data, result)
}

func list[T any](a *api, path string) ([]T, error) {
	var result struct{ Items []T }
	err := a.call(http.MethodGet, path, nil, &result)
	return result.Items, err
}

// These hold the fields that the lab reads of each kind.

type metadata struct {
	Name, Namespace, UID, DeletionTimestamp string
	Annotations                             map[string]string
}

type node struct {
	Metadata metadata
	Spec     struct{ PodCIDRs []netip.Prefix }
	Status   struct {
		Addresses []struct{ Address netip.Addr }
	}
}

type service struct {
	Metadata metadata
	Spec     struct{ ClusterIPs []netip.Addr }
}

type condition struct{ Type, Status string }

type pod struct {
	Metadata metadata
	Spec     struct {
		NodeName, ServiceAccountName string
		HostNetwork                  bool
		Containers                   []container
		Volumes                      []volume
		Affinity                     struct {
			NodeAffinity struct {
				RequiredDuringSchedulingIgnoredDuringExecution struct {
					NodeSelectorTerms []struct{ MatchFields []struct{ Values []string } }
				}
			}
		}
	}
	Status struct{ Conditions []condition }
}

func (p *pod) path() string {
	return fmt.Sprintf("/api/v1/namespaces/%s/pods/%s", p.Metadata.Namespace, p.Metadata.Name)
}

func (p *pod) isReady() bool { return slices.Contains(p.Status.Conditions, condition{"Ready", "True"}) }

type container struct {
	Name          string
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct{ FieldRef struct{ FieldPath string } }
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts                 []struct{ Name, MountPath string }
	ReadinessProbe, StartupProbe *struct{ HTTPGet httpGet }
}

type httpGet struct {
	Scheme, Host, Path string
	Port               json.RawMessage // a number, or the name of a port
}

type volume struct {
	Name      string
	ConfigMap *struct{ Name string }
	HostPath  *struct{ Path string }
	Projected *struct{} // the service account's
}
