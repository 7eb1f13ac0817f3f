// Package overlap finds what collides with what among address ranges.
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
// come and go. They answer the same queries, by the same rules:
//
//   - A range need not be a prefix, and may be stored any number of times.
//   - IPv4 and IPv6 live in one structure and never overlap each other. A netip
//     value is masked and then unmapped, so ::ffff:192.0.2.0/120 is IPv4.
//   - Entries come in the order of [cidr.Range.Compare], and those of one range
//     in the order in which they were added.
//   - An invalid range is an error to store. An invalid range, prefix or
//     address overlaps nothing as a query.
//   - Queries allocate nothing. However the n entries nest, a yes or no costs
//     at most O(log n), and so does each result of a search.
package overlap
