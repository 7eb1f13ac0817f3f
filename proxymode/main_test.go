package proxymode

import (
	"net/netip"
	"testing"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/internal/iptest"
)

func TestMain(m *testing.M) { iptest.Main(m) }

func v1(minor int) Version { return Version{1, minor} }

func linux(minor int) Environment { return Environment{OS: Linux, Version: v1(minor)} }

func windows(minor int) Environment { return Environment{OS: Windows, Version: v1(minor)} }

func ranges(texts ...string) []cidr.Range {
	var rs []cidr.Range
	for _, s := range texts {
		rs = append(rs, cidr.MustParseRange(s))
	}
	return rs
}

func addrs(texts ...string) []netip.Addr {
	var as []netip.Addr
	for _, s := range texts {
		as = append(as, netip.MustParseAddr(s))
	}
	return as
}

// summary gives each problem's code, with "!" after the fatal ones.
func summary(problems []Problem) []string {
	var codes []string
	for _, p := range problems {
		if p.Fatal {
			p.Code += "!"
		}
		codes = append(codes, p.Code)
	}
	return codes
}
