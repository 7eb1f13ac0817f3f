package packets

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

const probePort = 8080

// runProbe tells each caller its address. For each list of addresses on standard
// input, it calls them, and prints the address that each saw, or "".
func runProbe() error {
	listener, err := net.Listen("tcp", fmt.Sprint(":", probePort))
	if err != nil {
		return err
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap())
			_ = conn.Close() // The caller notices.
		}
	}()
	for in := json.NewDecoder(bufio.NewReader(os.Stdin)); ; {
		var targets []netip.Addr
		if err := in.Decode(&targets); err != nil {
			return err
		}
		seen := make([]netip.Addr, len(targets))
		var calls sync.WaitGroup
		for i, target := range targets {
			calls.Add(1)
			go func() {
				defer calls.Done()
				seen[i] = call(target)
			}()
		}
		calls.Wait()
		if err := json.NewEncoder(os.Stdout).Encode(seen); err != nil {
			return err
		}
	}
}

// call returns the address that target sees the call come from, or the zero Addr if there is no answer.
func call(target netip.Addr) netip.Addr {
	const timeout = 900 * time.Millisecond // just short of the first retransmission
	conn, err := net.DialTimeout("tcp", netip.AddrPortFrom(target, probePort).String(), timeout)
	if err != nil || conn.SetDeadline(time.Now().Add(timeout)) != nil {
		return netip.Addr{}
	}
	defer conn.Close()          //nolint:errcheck // it has been read
	text, _ := io.ReadAll(conn) // What is cut short does not parse.
	seen, _ := netip.ParseAddr(string(text))
	return seen
}

// runGet is a kubelet's HTTP probe, which does not verify certificates either.
func runGet() error {
	client := http.Client{Timeout: time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Get(os.Args[1])
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

// traffic probes without pause, from the pod on each node to the other pods, to their
// Services and to hosts outside the cluster.
type traffic struct {
	*lab

	mu       sync.Mutex // held for a whole round of probes
	ipv6     bool
	away     *machine // it is being re-created, so it is not probed
	hosts    []netip.Addr
	services []service

	answered int
	lost     []string       // their paths
	streaks  map[string]int // of lost probes, by path
	faults   []error
}

// outage is how many probes in a row a path may not lose. flanneld replaces its rules
// when it restarts, and can drop one.
const outage = 4

// A probe is one call, and what came of it.
type probe struct {
	path       string
	to         netip.Addr
	want, seen netip.Addr // the source address
}

func (p probe) err() error {
	switch {
	case !p.seen.IsValid():
		return fmt.Errorf("%s: no answer from %s", p.path, p.to)
	case p.seen != p.want:
		return fmt.Errorf("%s: the source address is %s, not %s", p.path, p.seen, p.want)
	}
	return nil
}

func startTraffic(l *lab, ipv6 bool) *traffic {
	tr := &traffic{lab: l, hosts: outsideAddrs, streaks: map[string]int{}}
	tr.change(func() { tr.ipv6 = ipv6 })
	go func() {
		for range time.Tick(500 * time.Millisecond) {
			tr.watch()
		}
	}()
	return tr
}

// change changes what is probed, and waits until all of that works.
func (tr *traffic) change(f func()) {
	tr.t.Helper()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	f()
	tr.await("every probe is answered", func() (err error) {
		if tr.services, err = list[service](tr.kubelet.api, "/api/v1/namespaces/default/services"); err != nil {
			return err
		}
		probes, err := tr.round()
		for _, p := range probes {
			err = errors.Join(err, p.err())
		}
		return err
	})
	clear(tr.streaks)
}

// without calls f, during which m's pods may be gone. The others' traffic must go on.
func (tr *traffic) without(m *machine, f func()) {
	tr.t.Helper()
	tr.mu.Lock()
	tr.away = m
	tr.mu.Unlock()
	f()
	tr.change(func() { tr.away = nil })
}

func (tr *traffic) watch() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	probes, err := tr.round()
	if err != nil {
		tr.faults = append(tr.faults, err)
	}
	for _, p := range probes {
		if p.seen.IsValid() {
			tr.answered++
			delete(tr.streaks, p.path)
		} else {
			tr.lost = append(tr.lost, p.path)
			tr.streaks[p.path]++
		}
		if p.err() != nil && (p.seen.IsValid() || tr.streaks[p.path] == outage) {
			tr.faults = append(tr.faults, p.err())
		}
	}
}

// requireHealthy fails the test if a path has had an outage or a wrong source address so far.
func (tr *traffic) requireHealthy() {
	tr.t.Helper()
	for undecided := true; undecided; {
		tr.watch()
		tr.mu.Lock()
		faults := slices.Clone(tr.faults[:min(len(tr.faults), 10)])
		undecided = len(tr.streaks) > 0
		tr.mu.Unlock()
		require.NoError(tr.t, errors.Join(faults...))
	}
	var twoAllocators bool
	tr.kubelet.locked(func() { twoAllocators = tr.kubelet.twoAllocators })
	require.False(tr.t, twoAllocators, "two allocators have run at once")
}

// An endpoint is a probe's pod.
type endpoint struct {
	name             string
	addrs, nodeAddrs []netip.Addr
	process          *process
}

func (tr *traffic) endpoints() (all []endpoint, err error) {
	tr.kubelet.locked(func() {
		for _, m := range tr.machines {
			found := m == tr.away
			for _, p := range m.pods {
				if !found && p.ready && !p.Spec.HostNetwork {
					all, found = append(all, endpoint{m.name, p.addrs, m.addrs(), p.process}), true
				}
			}
			if !found {
				err = errors.Join(err, fmt.Errorf("the pod on %s is not running", m.name))
			}
		}
	})
	return all, err
}

// round probes every path once.
func (tr *traffic) round() (all []probe, err error) {
	endpoints, err := tr.endpoints()
	probes := make([][]probe, len(endpoints))
	for i, from := range endpoints {
		probes[i] = tr.probesFrom(from, endpoints)
		var targets []netip.Addr
		for _, p := range probes[i] {
			targets = append(targets, p.to)
		}
		err = errors.Join(err, json.NewEncoder(from.process.stdin).Encode(targets))
	}
	for i, from := range endpoints {
		var seen []netip.Addr
		line, readErr := from.process.stdout.ReadBytes('\n')
		err = errors.Join(err, readErr, json.Unmarshal(line, &seen))
		for j := range seen {
			probes[i][j].seen = seen[j]
		}
	}
	return slices.Concat(probes...), err
}

// probesFrom returns the paths from one pod. One whose end lacks a family gets no answer.
func (tr *traffic) probesFrom(from endpoint, endpoints []endpoint) (probes []probe) {
	for _, ipv6 := range slices.Compact([]bool{false, tr.ipv6}) {
		ofFamily := func(addrs []netip.Addr) netip.Addr {
			if i := slices.IndexFunc(addrs, func(a netip.Addr) bool { return a.Is6() == ipv6 }); i >= 0 {
				return addrs[i]
			}
			return netip.Addr{}
		}
		add := func(what string, to, source []netip.Addr) {
			path := fmt.Sprintf("from the pod on %s to %s, IPv6 %t", from.name, what, ipv6)
			probes = append(probes, probe{path: path, to: ofFamily(to), want: ofFamily(source)})
		}
		for _, to := range endpoints {
			if to.name != from.name {
				add("the pod on "+to.name, to.addrs, from.addrs)
				s := tr.services[slices.IndexFunc(tr.services, func(s service) bool { return s.Metadata.Name == to.name })]
				add("the Service on "+to.name, s.Spec.ClusterIPs, from.addrs)
			}
		}
		for _, host := range tr.hosts {
			if host.Is6() == ipv6 {
				add("the host "+host.String(), []netip.Addr{host}, from.nodeAddrs)
			}
		}
	}
	return probes
}
