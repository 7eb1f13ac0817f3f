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

// A link is one replica's transport to the API server, in which a test injects faults.
// It lies outside the replica, so a request in it can outlive its sender, as on a network.
// It signs requests as the shipped service account, and fails the test if one is forbidden.
type link struct {
	t        testing.TB
	url      string
	upstream http.RoundTripper

	fault  atomic.Pointer[fault]
	losing atomic.Pointer[func(watch.EventType, string) bool]

	writes, lists, deletions atomic.Int32 // of nodes; deletions are those relayed
}

// A fault takes the place of sending a request for nodes. It may call link.send.
type fault func(call) (*http.Response, error)

// A call is a request for nodes.
type call struct {
	*http.Request
	node string // set for a write
	body []byte
}

func (c call) assigns(node string) bool {
	return c.node == node && bytes.Contains(c.body, []byte("podCIDRs"))
}

func (s *scene) newLink() *link {
	upstream, err := rest.TransportFor(s.account)
	require.NoError(s.t, err)
	target, err := url.Parse(s.account.Host)
	require.NoError(s.t, err)
	l := &link{t: s.t, upstream: upstream}
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     l,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	})
	s.t.Cleanup(server.Close)
	l.url = server.URL
	return l
}

func (l *link) inject(f fault) { l.fault.Store(&f) }

// lose drops one kind of watch event for one node.
func (l *link) lose(kind watch.EventType, node string) {
	l.losing.Store(new(func(k watch.EventType, n string) bool { return k == kind && n == node }))
}

func (l *link) RoundTrip(req *http.Request) (*http.Response, error) {
	name, forNodes := strings.CutPrefix(req.URL.Path, "/api/v1/nodes")
	c := call{Request: req, node: strings.TrimPrefix(name, "/")}
	if req.Body != nil {
		var err error
		if c.body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
	}
	if !forNodes {
		return l.send(c)
	}
	if req.Method != http.MethodGet {
		l.writes.Add(1)
	} else if !req.URL.Query().Has("watch") {
		l.lists.Add(1)
	}
	if f := l.fault.Load(); f != nil {
		return (*f)(c)
	}
	return l.send(c)
}

func (l *link) send(c call) (*http.Response, error) {
	req := c.Clone(c.Context())
	req.Body = io.NopCloser(bytes.NewReader(c.body))
	watchesNodes := req.URL.Path == "/api/v1/nodes" && req.URL.Query().Has("watch")
	if watchesNodes {
		req.Header.Set("Accept", "application/json")
		req.Header.Del("Accept-Encoding")
	}
	response, err := l.upstream.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	assert.NotEqual(l.t, http.StatusForbidden, response.StatusCode, "%s %s", req.Method, req.URL)
	if watchesNodes && response.StatusCode == http.StatusOK {
		r, w := io.Pipe()
		go l.relay(response.Body, w)
		response.Body = r
	}
	return response, nil
}

// relay copies a watch, but for the events that are to be lost.
func (l *link) relay(from io.ReadCloser, to *io.PipeWriter) {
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
		if losing := l.losing.Load(); err == nil && (losing == nil || !(*losing)(event.Type, event.Object.Name)) {
			_, err = to.Write(raw)
			if event.Type == watch.Deleted {
				l.deletions.Add(1)
			}
		}
	}
	_ = to.CloseWithError(err)
	_ = from.Close()
}

// A delayedWrite is a request that is stuck in the link.
type delayedWrite struct {
	link *link
	call atomic.Pointer[call]
}

// delay catches the first write of the node's CIDRs. Its sender gets an error, as for each retry.
func (l *link) delay(node string) *delayedWrite {
	w := &delayedWrite{link: l}
	l.inject(func(c call) (*http.Response, error) {
		if !c.assigns(node) {
			return l.send(c)
		}
		c.Request = c.Clone(context.Background())
		w.call.CompareAndSwap(nil, &c)
		return status(http.StatusGatewayTimeout), nil
	})
	return w
}

func (w *delayedWrite) awaitCaught() {
	w.link.t.Helper()
	eventually(w.link.t, "the write is under way", func() error { return is(true, w.call.Load() != nil) })
}

// arrive lets the write reach the API server at last, and returns the HTTP status.
func (w *delayedWrite) arrive() int {
	response, err := w.link.send(*w.call.Load())
	if !assert.NoError(w.link.t, err) {
		return 0
	}
	assert.NoError(w.link.t, response.Body.Close())
	return response.StatusCode
}

func status(code int) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: http.NoBody}
}
