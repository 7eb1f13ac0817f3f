// Package overlap finds overlapping IP address ranges.
//
//	index, err := overlap.NewIndex([]overlap.Entry[string]{
//		{Range: cidr.MustParseRange("10.0.0.0/8"), Value: "pods"},
//		{Range: cidr.MustParseRange("10.96.0.0/12"), Value: "services"},
//	})
//	if err != nil {
//		return err
//	}
//	for c := range index.Conflicts() {
//		fmt.Println(c.A.Value, "and", c.B.Value, "share", c.Shared)
//	}
//
// Use an [Index] when the ranges are known in advance, and a [Tree] when they
// change. They answer the same queries, by the same rules:
//
//   - A range need not be a prefix, and may be stored any number of times.
//   - IPv4 and IPv6 ranges are stored together and never overlap each other. A
//     netip value is read as package cidr reads it, so a mapped address is IPv4.
//   - Entries are yielded in the order of [cidr.Range.Compare]. Entries with the
//     same range are yielded in the order in which they were added.
//   - Storing an invalid range is an error. In a query, an invalid range, prefix
//     or address overlaps nothing.
//   - Queries do not allocate. However the n entries nest, Contains, Overlaps and
//     OverlapsPrefix take at most O(log n) time, and so does each result of Search.
//     Where most entries are prefixes of one length that lie close together, as
//     the pod CIDRs of nodes do, testing one such prefix takes constant time.
//
// Queries are safe for concurrent use. A call that changes a Tree must not run
// concurrently with any other call on it.
package overlap
