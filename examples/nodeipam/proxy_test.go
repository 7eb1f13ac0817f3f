package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// A proxy is one replica's transport to the API server, in which a test injects faults.
// It runs outside the replica, so a request in it can outlive its sender, as on a network.
// It signs requests as the service account in deploy/, and fails the test if one is forbidden.
type proxy struct {
	t        testing.TB
	url      string
	upstream http.RoundTripper

	fault        atomic.Pointer[fault]
	leaseBlocked atomic.Bool
	dropping     atomic.Pointer[func(watch.EventType, string) bool]

	writes, lists, deletions atomic.Int32 // of nodes; deletions are those relayed
	blocked                  atomic.Int32 // requests for the Lease
}

// A fault handles a request instead of sending it. It may call proxy.send.
type fault func(call) (*http.Response, error)

// A call is a request, with its body read.
type call struct {
	*http.Request
	node string // set for a write to a node
	body []byte
}

func (c call) assigns(node string) bool {
	return c.node == node && bytes.Contains(c.body, []byte("podCIDRs"))
}

func (f *fixture) newProxy() *proxy {
	upstream, err := rest.TransportFor(f.account)
	require.NoError(f.t, err)
	target, err := url.Parse(f.account.Host)
	require.NoError(f.t, err)
	p := &proxy{t: f.t, upstream: upstream}
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     p,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	})
	f.t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

// inject applies f to requests for nodes.
func (p *proxy) inject(f fault) { p.fault.Store(&f) }

// blockLease fails the replica's requests for the election's Lease, from its next one on.
func (p *proxy) blockLease() { p.leaseBlocked.Store(true) }

// dropEvents drops one kind of watch event for one node.
func (p *proxy) dropEvents(kind watch.EventType, node string) {
	p.dropping.Store(new(func(k watch.EventType, n string) bool { return k == kind && n == node }))
}

// hide drops every watch event for one node.
func (p *proxy) hide(node string) {
	p.dropping.Store(new(func(_ watch.EventType, n string) bool { return n == node }))
}

func (p *proxy) RoundTrip(req *http.Request) (*http.Response, error) {
	name, forNodes := strings.CutPrefix(req.URL.Path, "/api/v1/nodes")
	c := call{Request: req, node: strings.TrimPrefix(name, "/")}
	if req.Body != nil {
		var err error
		if c.body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
	}
	if p.leaseBlocked.Load() && strings.HasSuffix(req.URL.Path, "/leases/"+program) {
		p.blocked.Add(1)
		return status(http.StatusServiceUnavailable), nil
	}
	if !forNodes {
		c.node = ""
		return p.send(c)
	}
	if req.Method != http.MethodGet {
		p.writes.Add(1)
	} else if !req.URL.Query().Has("watch") {
		p.lists.Add(1)
	}
	if f := p.fault.Load(); f != nil {
		return (*f)(c)
	}
	return p.send(c)
}

func (p *proxy) send(c call) (*http.Response, error) {
	req := c.Clone(c.Context())
	req.Body = io.NopCloser(bytes.NewReader(c.body))
	watchesNodes := req.URL.Path == "/api/v1/nodes" && req.URL.Query().Has("watch")
	if watchesNodes {
		req.Header.Set("Accept", "application/json")
		req.Header.Del("Accept-Encoding")
	}
	response, err := p.upstream.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	assert.NotEqual(p.t, http.StatusForbidden, response.StatusCode, "%s %s", req.Method, req.URL)
	if watchesNodes && response.StatusCode == http.StatusOK {
		r, w := io.Pipe()
		go p.relay(response.Body, w)
		response.Body = r
	}
	return response, nil
}

// relay copies a watch, except for the events to drop.
func (p *proxy) relay(from io.ReadCloser, to *io.PipeWriter) {
	var err error
	for decoder := json.NewDecoder(from); err == nil; {
		var raw json.RawMessage
		if err = decoder.Decode(&raw); err != nil {
			break
		}
		var event struct {
			Type   watch.EventType
			Object metav1.PartialObjectMetadata
		}
		err = json.Unmarshal(raw, &event)
		if dropping := p.dropping.Load(); err == nil && (dropping == nil || !(*dropping)(event.Type, event.Object.Name)) {
			_, err = to.Write(raw)
			if event.Type == watch.Deleted {
				p.deletions.Add(1)
			}
		}
	}
	_ = to.CloseWithError(err)
	_ = from.Close()
}

// A delayedWrite is a request that is stuck in the proxy.
type delayedWrite struct {
	proxy *proxy
	call  atomic.Pointer[call]
}

// delay catches the first write of the node's CIDRs. Its sender gets an error, as for each retry.
func (p *proxy) delay(node string) *delayedWrite {
	w := &delayedWrite{proxy: p}
	p.inject(func(c call) (*http.Response, error) {
		if !c.assigns(node) {
			return p.send(c)
		}
		c.Request = c.Clone(context.Background())
		w.call.CompareAndSwap(nil, &c)
		return status(http.StatusGatewayTimeout), nil
	})
	return w
}

func (w *delayedWrite) awaitCaught() {
	w.proxy.t.Helper()
	eventually(w.proxy.t, "the write is in flight", func() error { return equal(true, w.call.Load() != nil) })
}

// arrive lets the write reach the API server, and returns the HTTP status.
func (w *delayedWrite) arrive() int { return w.proxy.deliver(*w.call.Load()) }

// deliver sends a request whose sender no longer waits, and returns the HTTP status.
func (p *proxy) deliver(c call) int {
	response, err := p.send(c)
	if !assert.NoError(p.t, err) {
		return 0
	}
	assert.NoError(p.t, response.Body.Close())
	return response.StatusCode
}

func status(code int) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: http.NoBody}
}
