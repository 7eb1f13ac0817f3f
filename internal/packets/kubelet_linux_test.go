package packets

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// A machine is a network namespace that runs pods. The kubelet's lock guards it.
type machine struct {
	name    string
	host    int // the last part of its addresses
	hasIPv6 bool

	isUp      bool
	heartbeat time.Time
	etcd      *process
	pods      map[string]*runningPod // by UID, or for a static pod by the hash of its file
}

func (m *machine) addrs() []netip.Addr {
	addrs := []netip.Addr{netip.MustParseAddr(fmt.Sprint("192.168.77.", m.host))}
	if m.hasIPv6 {
		addrs = append(addrs, netip.MustParseAddr(fmt.Sprint("fd00:77::", m.host)))
	}
	return addrs
}

func (m *machine) runsControlPlane() bool { return m.name == "cp" }

// dir holds what a reboot takes from the machine.
func (m *machine) dir() string { return filepath.Join(labDir, "machines", m.name) }

// A kubelet stands in for those of all machines, and for the scheduler. Like a real
// one, it reports a node Ready whether or not that has a block.
type kubelet struct {
	*lab
	api *api
	log *log.Logger

	mu            sync.Mutex
	twoAllocators bool // nodeipam and kube-controller-manager's node IPAM have run at once
}

func startKubelet(l *lab) *kubelet {
	identity, err := tls.LoadX509KeyPair("/etc/kubernetes/pki/apiserver-kubelet-client.crt", "/etc/kubernetes/pki/apiserver-kubelet-client.key")
	require.NoError(l.t, err)
	logFile, err := os.Create(labDir + "/logs/kubelet")
	require.NoError(l.t, err)
	k := &kubelet{lab: l, log: log.New(logFile, "", log.Ltime)}
	k.api, err = newAPI("192.168.77.10:6443", "/etc/kubernetes/pki/ca.crt", identity)
	require.NoError(l.t, err)
	go func() {
		for range time.Tick(250 * time.Millisecond) {
			k.locked(k.sync)
		}
	}()
	return k
}

func (k *kubelet) locked(f func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	f()
}

// boot starts a machine, and returns when it has registered its Node.
func (k *kubelet) boot(m *machine) {
	var err error
	k.locked(func() {
		m.isUp, m.pods = true, map[string]*runningPod{}
		if m.runsControlPlane() {
			m.etcd, err = start(m.name, "etcd", nil, nil, "etcd", "--data-dir="+labDir+"/etcd")
		}
	})
	require.NoError(k.t, err)
	if m.runsControlPlane() {
		k.await("the API server is up", func() error {
			_, err := run("", nil, "kubectl", "get", "--raw=/readyz")
			return err
		})
		// The stand-in borrows a certificate that kubeadm has made.
		k.apply(`{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "lab"},
			"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
			"subjects": [{"kind": "User", "name": "kube-apiserver-kubelet-client"}]}`)
	}
	k.await(m.name+" registers", func() (err error) {
		k.locked(func() {
			k.sync() // so that no pod is still Ready from before the reboot
			labels := fields{"kubernetes.io/hostname": m.name, "kubernetes.io/os": "linux"}
			err = k.api.call(http.MethodPost, "/api/v1/nodes", fields{"metadata": fields{"name": m.name, "labels": labels}, "status": m.status()}, nil)
		})
		return err
	})
}

func (m *machine) status() fields {
	var addresses []fields
	for _, a := range m.addrs() {
		addresses = append(addresses, fields{"type": "InternalIP", "address": a})
	}
	return fields{
		"addresses": addresses, "nodeInfo": fields{"kubeletVersion": "v1.34.3", "operatingSystem": "linux"},
		"conditions": []fields{{"type": "Ready", "status": "True", "lastHeartbeatTime": time.Now().UTC().Format(time.RFC3339)}},
	}
}

func (k *kubelet) halt(m *machine) {
	k.locked(func() {
		for _, p := range m.pods {
			p.stop(0)
		}
		m.etcd.stop(0)
		m.isUp, m.pods = false, nil
	})
	require.NoError(k.t, os.RemoveAll(m.dir()))
	k.api.client.CloseIdleConnections()
}

func (k *kubelet) sync() {
	pods, err := list[pod](k.api, "/api/v1/pods")
	errs := []error{err}
	for i := range pods {
		errs = append(errs, k.schedule(&pods[i]))
	}
	for _, m := range k.machines {
		if m.isUp {
			errs = append(errs, k.syncMachine(m, pods, err == nil))
		}
	}
	if err := errors.Join(errs...); err != nil {
		k.log.Print(err)
	}
	k.twoAllocators = k.twoAllocators || k.runs("/nodeipam") && k.runs("--allocate-node-cidrs=true")
}

// runs reports whether a running program has that word on its command line.
func (k *kubelet) runs(word string) bool {
	for _, m := range k.machines {
		for _, p := range m.pods {
			if p.process.isRunning() && slices.Contains(p.Spec.Containers[0].Command, word) {
				return true
			}
		}
	}
	return false
}

// schedule binds a DaemonSet's pod to the node that its affinity names.
func (k *kubelet) schedule(p *pod) error {
	terms := p.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	if p.Spec.NodeName != "" || len(terms) == 0 {
		return nil
	}
	binding := fields{"metadata": fields{"name": p.Metadata.Name}, "target": fields{"kind": "Node", "name": terms[0].MatchFields[0].Values[0]}}
	return k.api.call(http.MethodPost, p.path()+"/binding", binding, nil)
}

const mirrorAnnotation = "kubernetes.io/config.mirror"

// syncMachine runs the pods that m should have. If the API server is not answering, it leaves those from there alone.
func (k *kubelet) syncMachine(m *machine, all []pod, listed bool) error {
	wanted, err := staticPods(m)
	errs := []error{err}
	reported := map[string]*pod{}
	for i := range all {
		switch p := &all[i]; {
		case p.Spec.NodeName != m.name:
		case p.Metadata.Annotations[mirrorAnnotation] != "":
			reported[p.Metadata.Annotations[mirrorAnnotation]] = p
		case p.Metadata.DeletionTimestamp == "":
			reported[p.Metadata.UID], wanted[p.Metadata.UID] = p, &runningPod{pod: *p}
		default:
			reported[p.Metadata.UID] = p
		}
	}
	for id, p := range m.pods {
		if wanted[id] == nil && (listed || p.mirror != nil) {
			p.stop(2 * time.Second)
			delete(m.pods, id)
		}
	}
	for id, p := range reported {
		if wanted[id] == nil || p.Metadata.DeletionTimestamp != "" {
			errs = append(errs, k.api.call(http.MethodDelete, p.path()+"?gracePeriodSeconds=0", nil, nil))
		}
	}
	for id, p := range wanted {
		if m.pods[id] == nil {
			m.pods[id] = p
		}
		p = m.pods[id]
		errs = append(errs, p.keepRunning(k.api, m))
		switch {
		case reported[id] != nil:
			errs = append(errs, p.report(k.api, m, reported[id]))
		case listed:
			errs = append(errs, k.api.call(http.MethodPost, "/api/v1/namespaces/kube-system/pods", p.mirror, nil))
		}
	}
	if listed && time.Since(m.heartbeat) > 5*time.Second {
		m.heartbeat = time.Now()
		errs = append(errs, k.api.call(http.MethodPatch, "/api/v1/nodes/"+m.name+"/status", fields{"status": m.status()}, nil))
	}
	return errors.Join(errs...)
}

// staticPods returns those that kubeadm has written for m, by the hash of their file.
func staticPods(m *machine) (map[string]*runningPod, error) {
	pods := map[string]*runningPod{}
	if !m.runsControlPlane() {
		return pods, nil
	}
	paths, _ := filepath.Glob("/etc/kubernetes/manifests/*.yaml") // The pattern is valid.
	var errs []error
	for _, path := range paths {
		text, err := os.ReadFile(path)
		hash, p := fmt.Sprintf("%x", sha256.Sum256(text)), new(runningPod)
		if err = errors.Join(err, yaml.Unmarshal(text, &p.mirror)); err != nil || p.mirror["spec"] == nil {
			errs = append(errs, fmt.Errorf("%s is being written: %w", path, err))
			continue
		}
		metadata := p.mirror["metadata"].(fields)
		metadata["name"], metadata["annotations"] = fmt.Sprint(metadata["name"], "-", m.name), fields{mirrorAnnotation: hash}
		p.mirror["spec"].(fields)["nodeName"] = m.name
		data, _ := json.Marshal(p.mirror) // It was decoded into maps, lists and scalars.
		errs, pods[hash] = append(errs, json.Unmarshal(data, &p.pod)), p
	}
	return pods, errors.Join(errs...)
}
