package main

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go4.org/netipx"

	"example.com/cidrplan/cidr"
)

func TestTwinsGiveTheSameResults(t *testing.T) {
	for _, d := range []values{newValues("IPv4"), newValues("IPv6")} {
		for _, twin := range d.twins() {
			twin.ours.run()
			twin.theirs.run()
			require.Equal(t, twin.ours.count, twin.theirs.count, twin.name)
			for i := range twin.ours.count {
				require.Equal(t, resultText(twin.theirs.result(i)), resultText(twin.ours.result(i)), "%s, %s", twin.name, d.family)
			}
		}
	}
}

// resultText prints equal addresses alike, whichever package's type holds them.
func resultText(result any) string {
	toRange := func(r netipx.IPRange) cidr.Range { return cidr.RangeFrom(r.From(), r.To()) }
	switch r := result.(type) {
	case netipx.IPRange:
		result = toRange(r)
	case []netipx.IPRange:
		result = convert(r, toRange)
	case []*net.IPNet:
		result = convert(r, (*net.IPNet).String)
	case cidr.DualStack:
		result = strings.Split(r.String(), ",")
	}
	return fmt.Sprint(result)
}
