package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/proxymode"
)

// parseFlags parses args, in which flags and paths may come in any order up to
// a "--", and returns the paths.
func parseFlags(flags *flag.FlagSet, args []string) ([]string, error) {
	flags.SetOutput(io.Discard)
	var paths, verbatim []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, verbatim = args[:i], args[i+1:]
	}
	for {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if flags.NArg() == 0 {
			return append(paths, verbatim...), nil
		}
		paths, args = append(paths, flags.Arg(0)), flags.Args()[1:]
	}
}

// parseRanges rejects an empty list, which is usually an unset shell variable.
func parseRanges(s string) ([]cidr.Range, error) {
	ranges, err := cidr.ParseRanges(s)
	if err == nil && len(ranges) == 0 {
		err = errors.New("give a range, such as 10.50.0.0/16")
	}
	return ranges, err
}

func rangesFlag(flags *flag.FlagSet, to *[]cidr.Range, name, usage string) {
	flags.Func(name, usage, func(s string) error {
		ranges, err := parseRanges(s)
		*to = append(*to, ranges...)
		return err
	})
}

// countFlag reads decimal only, where flag.Int would parse 024 as 20.
func countFlag(flags *flag.FlagSet, to *int, name, usage string) {
	flags.Func(name, usage, func(s string) (err error) {
		if *to, err = strconv.Atoi(s); err != nil || *to < 1 {
			return errors.New("give a whole number, 1 or more")
		}
		return nil
	})
}

// bitsFlag declares --ipv4-bits or --ipv6-bits.
func bitsFlag(flags *flag.FlagSet, to *int, f cidr.Family, byDefault string) {
	usage := fmt.Sprintf("give each node an %s block of prefix length `N` (default %s)", f, byDefault)
	flags.Func(strings.ToLower(f.String())+"-bits", usage, func(s string) (err error) {
		if *to, err = strconv.Atoi(strings.TrimPrefix(s, "/")); err != nil || *to < 1 || *to > f.BitLen() {
			return fmt.Errorf("give a prefix length from 1 to %d", f.BitLen())
		}
		return nil
	})
}

func versionFlag(flags *flag.FlagSet, to *proxymode.Version, name, usage string) {
	flags.Func(name, usage, func(s string) (err error) {
		*to, err = proxymode.ParseVersion(s)
		return err
	})
}

func kubernetesVersionFlag(flags *flag.FlagSet, to *proxymode.Version) {
	versionFlag(flags, to, "kubernetes-version", "use release `V`, such as 1.34, as the control plane's, whatever the files say")
}

func choiceFlag(flags *flag.FlagSet, to *string, name, usage string, choices ...string) {
	flags.Func(name, usage, func(s string) error {
		if *to = s; !slices.Contains(choices, s) {
			return errors.New("give one of " + strings.Join(choices, ", "))
		}
		return nil
	})
}

// words splits a flag's value at commas and spaces.
func words(s string) []string { return strings.Fields(strings.ReplaceAll(s, ",", " ")) }
