package hierarchy_test

import "net/netip"

var prefix = netip.MustParsePrefix

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
