package ipam_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
)

var cidrs = cidr.MustParseDualStack

func ranges(text string) []cidr.Range {
	parsed, err := cidr.ParseRanges(text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func lowest(name, text string) ipam.Pool {
	return ipam.Pool{Name: name, Ranges: ranges(text), Order: ipam.Lowest}
}

func pools(list ...ipam.Pool) ipam.Config { return ipam.Config{Pools: list} }

func allocation(owner, text string) ipam.Allocation {
	return ipam.Allocation{Owner: owner, CIDRs: cidrs(text)}
}

// A fixture is an allocator with assertions.
type fixture struct {
	*ipam.Allocator
	t *testing.T
}

func start(t *testing.T, cfg ipam.Config, existing ...ipam.Allocation) fixture {
	t.Helper()
	a, err := ipam.New(cfg, existing...)
	require.NoError(t, err)
	return fixture{a, t}
}

func (f fixture) grants(owner, want string) {
	f.t.Helper()
	f.serves(ipam.Request{Owner: owner}, want)
}

func (f fixture) serves(req ipam.Request, want string) {
	f.t.Helper()
	got, err := f.Allocate(req)
	require.NoError(f.t, err)
	require.Equal(f.t, want, got.CIDRs.String())
}

// refuses returns the message of the error.
func (f fixture) refuses(req ipam.Request, kind error) string {
	f.t.Helper()
	_, err := f.Allocate(req)
	require.ErrorIs(f.t, err, kind)
	return err.Error()
}

func (f fixture) exhausted(owner string) string {
	f.t.Helper()
	return f.refuses(ipam.Request{Owner: owner}, ipam.ErrExhausted)
}

// free checks each row of Usage, written as free/capacity.
func (f fixture) free(want ...string) {
	f.t.Helper()
	var got []string
	for _, u := range f.Usage() {
		got = append(got, fmt.Sprintf("%v/%v", u.Free, u.Capacity))
	}
	require.Equal(f.t, want, got)
}

func (f fixture) status(owner string, want ipam.Status) {
	f.t.Helper()
	got, _ := f.Lookup(owner)
	require.Equal(f.t, want, got.Status)
}
