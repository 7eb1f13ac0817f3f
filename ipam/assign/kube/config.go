package kube

import (
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

// Config describes a [Controller] for objects of type T. Name, Namespace, For, Read,
// Write and Wants are required. The functions are called concurrently.
type Config[T client.Object] struct {
	// Name names the Controller in logs, Events and metrics, and its Lease,
	// NAME-fence. Namespace is where that Lease is. All replicas must agree on both.
	Name, Namespace string
	// For is an empty object of the kind, whose type is in the manager's scheme, or
	// an Unstructured with its apiVersion and kind.
	For T
	// Pools are where blocks come from. If there are none, the Controller waits for
	// [Controller.SetPools].
	Pools ipam.Config

	// Read returns the blocks that are written in obj, and whether obj is this
	// Controller's to write. One that is not, such as a Service of another class, is
	// never written, and its blocks count as taken. [ParseBlocks] reads them from text.
	//
	// The results must depend on obj alone, and be the same in every replica: stop them
	// all to change a class that they serve. Read must not modify obj.
	Read func(obj T) (blocks []netip.Prefix, managed bool)
	// Write puts blocks, which may be none, into obj in place of those that it has.
	// The Controller stores the change. It may be to the status or to the rest of
	// obj, but not to both, since no one request can write both.
	Write func(obj T, blocks []netip.Prefix)
	// Wants returns all that obj should hold, whether or not it does yet. With no Wants,
	// obj gives up its blocks. With an error it keeps them, is reported as refused, and is
	// tried again with a backoff. A [sigs.k8s.io/controller-runtime/pkg/reconcile.TerminalError]
	// is tried again only as other refusals are.
	//
	// A Want whose Pools is nil may use any pool that is not Manual. So if Wants picks
	// the pools, make them all Manual: an object that matches none is then refused.
	//
	// Wants is called for managed objects that are not terminating. It may read other
	// objects; when they change, call [Controller.Enqueue].
	Wants func(ctx context.Context, obj T) ([]assign.Want, error)

	// ShareKey, if set, lets managed objects with the same non-empty key hold the same
	// block, which they ask for with Want.CIDRs. Keys are global, so put the namespace in
	// them unless it should be crossed. As with Read, the key must depend on obj alone.
	ShareKey func(obj T) string
	// Immutable means that an object's blocks never change once it has any, as with
	// a Node's podCIDRs. A takeover then touches only the objects that have none.
	// Wants must return at most one Want, so that it is served whole or not at all.
	Immutable bool
	// Report, if set, is called each time that a managed object has been dealt with,
	// whether or not it was written, with the object as it is then stored. refusal is
	// why it lacks something, or nil. Use it to set a condition, if that has changed,
	// but not to write blocks. After an error, the object is tried again.
	Report func(ctx context.Context, obj T, refusal error) error

	// ReuseDelay is how long a block is kept from other objects once it is given up.
	// See [assign.Options].
	ReuseDelay time.Duration
	// SyncPeriod is how often every object is listed and dealt with again. 0 means 5 minutes.
	SyncPeriod time.Duration
	// Workers is how many objects are dealt with at once. 0 means 10.
	Workers int
}

func (c *Config[T]) validate() error {
	switch prototype := reflect.ValueOf(c.For); {
	case len(validation.IsDNS1035Label(c.Name)) > 0:
		return invalidf("name", `is %q; give lowercase letters, digits and "-", beginning with a letter`, c.Name)
	case len(validation.IsDNS1123Label(c.Namespace)) > 0:
		return invalidf("namespace", "is %q; give the namespace for the Lease, such as the one that the controller runs in", c.Namespace)
	case prototype.Kind() != reflect.Pointer || prototype.IsNil():
		return invalidf("for", "is not set; give an empty object of the kind, such as &corev1.Service{}")
	case c.Read == nil:
		return invalidf("read", "is nil; give a function that returns an object's blocks")
	case c.Write == nil:
		return invalidf("write", "is nil; give a function that puts blocks into an object")
	case c.Wants == nil:
		return invalidf("wants", "is nil; give a function that says what an object should hold")
	case c.ReuseDelay < 0:
		return invalidf("reuseDelay", "is %v; give 0 for no delay", c.ReuseDelay)
	case c.SyncPeriod < 0:
		return invalidf("syncPeriod", "is %v; give 0 for the default", c.SyncPeriod)
	case c.Workers < 0:
		return invalidf("workers", "is %d; give 0 for the default", c.Workers)
	}
	return nil
}

func invalidf(field, format string, args ...any) error {
	return &ipam.Error{Err: ipam.ErrInvalid, Field: field, Detail: fmt.Sprintf(format, args...)}
}

// ParseBlocks reads CIDRs and addresses as Kubernetes does, so "10.001.0.7/24" is
// 10.1.0.0/24, and an address is a /32 or a /128. Empty texts are skipped.
//
// A text that cannot be read gives the zero Prefix. Return it from Config.Read with the
// rest: the object's other blocks still count as taken, and it is reported and not overwritten.
func ParseBlocks(texts ...string) []netip.Prefix {
	var blocks []netip.Prefix
	for _, text := range texts {
		if text != "" {
			r, _ := cidr.ParseRangeLenient(text)
			block, _ := r.Prefix()
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// Families returns a Service's spec.ipFamilies as a Want takes them. A name that
// is not known gives a Family that makes the Want invalid.
func Families(names ...corev1.IPFamily) []cidr.Family {
	var families []cidr.Family
	for _, name := range names {
		var f cidr.Family
		_ = f.UnmarshalText([]byte(name))
		families = append(families, f)
	}
	return families
}
