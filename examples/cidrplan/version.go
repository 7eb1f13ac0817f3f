package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// version returns "cidrplan v1.2.3, built with go1.24.0". In a checkout, the go
// command derives the version from the commit.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "cidrplan (unknown version)"
	}
	return fmt.Sprintf("cidrplan %s, built with %s", cmp.Or(info.Main.Version, "(devel)"), info.GoVersion)
}
