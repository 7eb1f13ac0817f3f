package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/assign"
)

const (
	// touchAnnotation is set to give an object a new version. A write of blocks
	// removes it, unless that goes to the status.
	touchAnnotation = "cidrplan.example.com/touched"

	pageSize = 500
)

// A store is the assign.Store of one kind.
//
// What only a takeover calls is retried, since one that starts again has to touch
// every object again.
type store[T client.Object] struct {
	config           *Config[T]
	singular, plural string
	emptyList        client.ObjectList

	// Each has its own rate limiter, so that no read waits behind a backlog of writes.
	reader, writer client.WithWatch
	leases         coordinationclient.LeaseInterface
}

func newStore[T client.Object](c cluster.Cluster, config *Config[T]) (*store[T], error) {
	kind, err := apiutil.GVKForObject(config.For, c.GetScheme())
	if err != nil {
		return nil, invalidf("for", "has no kind: %v; add its type to the manager's scheme", err)
	}
	plural, singular := meta.UnsafeGuessKindToResource(kind) // only for names in messages and metrics
	s := &store[T]{config: config, singular: singular.Resource, plural: plural.Resource}
	if s.emptyList, err = newList(config.For, kind, c.GetScheme()); err != nil {
		return nil, invalidf("for", "has no list: %v; add that type to the manager's scheme", err)
	}
	options := client.Options{HTTPClient: c.GetHTTPClient(), Scheme: c.GetScheme(), Mapper: c.GetRESTMapper(), FieldOwner: config.Name}
	var errs [2]error
	s.reader, errs[0] = client.NewWithWatch(c.GetConfig(), options)
	s.writer, errs[1] = client.NewWithWatch(c.GetConfig(), options)
	coordination, err := coordinationclient.NewForConfigAndClient(c.GetConfig(), c.GetHTTPClient())
	if err := errors.Join(errs[0], errs[1], err); err != nil {
		return nil, fmt.Errorf("kube: %w", err)
	}
	s.leases = coordination.Leases(config.Namespace)
	return s, nil
}

func newList(obj client.Object, kind schema.GroupVersionKind, scheme *runtime.Scheme) (client.ObjectList, error) {
	kind.Kind += "List"
	var list runtime.Object
	switch obj.(type) {
	case *unstructured.Unstructured:
		list = &unstructured.UnstructuredList{}
	case *metav1.PartialObjectMetadata:
		list = &metav1.PartialObjectMetadataList{}
	default:
		var err error
		if list, err = scheme.New(kind); err != nil {
			return nil, err
		}
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	if list, ok := list.(client.ObjectList); ok {
		return list, nil
	}
	return nil, fmt.Errorf("%T is not a list", list)
}

func copyOf[T runtime.Object](obj T) T { return obj.DeepCopyObject().(T) }

func keyOf(obj client.Object) string { return toolscache.MetaObjectToName(obj).String() }

// ownerOf has the UID because a name can be reused. The name is for messages.
func ownerOf(obj client.Object) string { return keyOf(obj) + "/" + string(obj.GetUID()) }

func keyOfOwner(owner string) string { return owner[:strings.LastIndex(owner, "/")] }

func (s *store[T]) Describe(obj T) (o assign.Object, final bool, err error) {
	o.Owner = ownerOf(obj)
	if o.Version, err = strconv.ParseUint(obj.GetResourceVersion(), 10, 64); err != nil {
		return o, false, invalidf("store", "the resourceVersion of %s %s is %q; its server must use numbers that rise",
			s.singular, keyOf(obj), obj.GetResourceVersion())
	}
	var managed bool
	if o.Blocks, managed = s.config.Read(obj); s.config.ShareKey != nil {
		if key := s.config.ShareKey(obj); key != "" {
			o.ShareKey = strconv.FormatBool(managed) + "/" + key // what is another controller's cannot be shared with ours
		}
	}
	return o, !managed || obj.GetDeletionTimestamp() != nil || s.config.Immutable && len(o.Blocks) > 0, nil
}

func (s *store[T]) List(ctx context.Context) (objects []T, _ error) {
	err := retry(ctx, "list the "+s.plural, func(ctx context.Context) (err error) {
		objects, _, err = s.list(ctx)
		return err
	})
	return objects, err
}

// list reads one consistent snapshot, a page at a time, and returns its resource version.
func (s *store[T]) list(ctx context.Context) (objects []T, version string, _ error) {
	for next := ""; ; {
		page := copyOf(s.emptyList)
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		err := s.reader.List(pageCtx, page, client.Limit(pageSize), client.Continue(next))
		cancel()
		if err != nil {
			return nil, "", err
		}
		// The items are copied, so that one which lives long does not keep its page.
		if err := meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			obj, err := s.received(item)
			objects = append(objects, obj)
			return err
		}); err != nil {
			return nil, "", err
		}
		if next = page.GetContinue(); next == "" {
			return objects, page.GetResourceVersion(), nil
		}
	}
}

func (s *store[T]) watch(ctx context.Context, version string) (watch.Interface, error) {
	return s.reader.Watch(ctx, copyOf(s.emptyList), &client.ListOptions{Raw: &metav1.ListOptions{
		ResourceVersion: version, AllowWatchBookmarks: true, // which keep an idle connection open
	}})
}

// received readies an object from the API server to be kept.
func (s *store[T]) received(item runtime.Object) (T, error) {
	obj, ok := item.(T)
	if !ok {
		return obj, fmt.Errorf("got a %T in place of a %T", item, obj)
	}
	obj.SetManagedFields(nil)
	if kind := s.config.For.GetObjectKind().GroupVersionKind(); !kind.Empty() {
		obj.GetObjectKind().SetGroupVersionKind(kind) // metadata alone comes without it
	}
	return obj, nil
}

func (s *store[T]) Write(ctx context.Context, obj T, blocks []netip.Prefix) (T, error) {
	if held, _ := s.config.Read(obj); sameBlocks(held, blocks) {
		return s.Touch(ctx, obj) // Lead is testing that a stale write fails
	}
	next := copyOf(obj)
	s.config.Write(next, slices.Clone(blocks))
	if got, _ := s.config.Read(next); !sameBlocks(got, blocks) {
		return obj, invalidf("write", "was given %v, but Read then returned %v; make the two agree, and check the lengths of the blocks", blocks, got)
	}
	patch, err := mergePatch(obj, next)
	if err != nil {
		return obj, err
	}
	if _, ok := patch["status"]; !ok {
		if annotations := next.GetAnnotations(); annotations[touchAnnotation] != "" {
			delete(annotations, touchAnnotation)
			next.SetAnnotations(annotations)
		}
		return s.patch(ctx, obj, next, false)
	}
	if len(patch) > 1 {
		return obj, invalidf("write", "changed both the status and the rest of the object; change the one with the blocks, and the other in Report")
	}
	return s.patch(ctx, obj, next, true)
}

func (s *store[T]) Touch(ctx context.Context, obj T) (touched T, _ error) {
	next := copyOf(obj)
	annotations := map[string]string{}
	maps.Copy(annotations, next.GetAnnotations())
	annotations[touchAnnotation] = obj.GetResourceVersion() // a patch that changes nothing would keep the version
	next.SetAnnotations(annotations)
	err := retry(ctx, "touch "+s.singular+" "+keyOf(obj), func(ctx context.Context) (err error) {
		touched, err = s.patch(ctx, obj, next, false)
		return err
	})
	return touched, err
}

// mergePatch returns the top-level fields of the patch from obj to next.
func mergePatch(obj, next client.Object) (fields map[string]json.RawMessage, _ error) {
	data, err := client.MergeFrom(obj).Data(next)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &fields)
	return fields, err
}

// patch stores next in place of that very version of obj, or not at all.
func (s *store[T]) patch(ctx context.Context, obj, next T, toStatus bool) (T, error) {
	// Whatever differs from the base is in the patch, where these two are conditions.
	base := copyOf(obj)
	base.SetUID("")
	base.SetResourceVersion("")
	next.SetUID(obj.GetUID())
	next.SetResourceVersion(obj.GetResourceVersion())
	data, err := client.MergeFrom(base).Data(next)
	if err != nil {
		return obj, err
	}
	patch := client.RawPatch(types.MergePatchType, data)

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	written := copyOf(s.config.For)
	written.SetNamespace(obj.GetNamespace())
	written.SetName(obj.GetName())
	if toStatus {
		err = s.writer.Status().Patch(ctx, written, patch)
	}
	if !toStatus || apierrors.IsNotFound(err) { // a custom resource may have a status but no subresource
		err = s.writer.Patch(ctx, written, patch)
	}
	switch {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return obj, fmt.Errorf("%w: %w", assign.ErrStale, err)
	case err != nil:
		return obj, err
	case written.GetResourceVersion() == obj.GetResourceVersion():
		// That is no fault of the server's, and may be so for this object alone.
		return obj, errors.New("the write changed nothing; check that the schema has the field, and that no admission webhook or policy undoes it")
	}
	return s.received(written)
}

func sameBlocks(a, b []netip.Prefix) bool {
	ranges := func(blocks []netip.Prefix) sets.Set[cidr.Range] {
		set := sets.New[cidr.Range]()
		for _, block := range blocks {
			set.Insert(cidr.RangeOfPrefix(block))
		}
		return set
	}
	return ranges(a).Equal(ranges(b))
}
