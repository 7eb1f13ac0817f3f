// Command bench measures cidrplan beside its peers and prints the comparison as
// Markdown tables. It is a module of its own, so that the library never depends
// on a peer.
//
//	go run -C internal/bench .                           # everything
//	go run -C internal/bench . -run 'Search.* 100,000$' overlap
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"runtime/pprof"
	"slices"
)

// suites lists every suite under the argument that picks it.
var suites = map[string]suite{
	"growth":    growthSuite,
	"assign":    assignSuite,
	"cidr":      cidrSuite,
	"hierarchy": hierarchySuite,
	"ipam":      ipamSuite,
	"overlap":   overlapSuite,
}

type options struct {
	suites  []string
	filter  *regexp.Regexp
	rounds  int
	profile string
}

func main() {
	opts, err := parseArgs(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err == nil {
		err = run(opts, os.Stdout, os.Stderr)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
}

// parseArgs reads flags and suite names, in any order.
func parseArgs(args []string, usage io.Writer) (options, error) {
	known := slices.Sorted(maps.Keys(suites))
	opts := options{filter: new(regexp.Regexp)}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.TextVar(opts.filter, "run", regexp.MustCompile(""), "measure only the rows whose \"table: row\" matches `regexp`")
	flags.IntVar(&opts.rounds, "rounds", 7, "samples of each contender, of which the median is printed")
	flags.StringVar(&opts.profile, "cpuprofile", "", "write a CPU profile to `file`")
	flags.Usage = func() {
		fmt.Fprintf(usage, "usage: bench [flags] [suite...]\nsuites: %v (default: all)\n", known)
		flags.PrintDefaults()
	}
	for ; ; args = flags.Args()[1:] {
		if err := flags.Parse(args); err != nil {
			return opts, err
		}
		if flags.NArg() == 0 {
			break
		}
		if suites[flags.Arg(0)] == nil {
			return opts, fmt.Errorf("unknown suite %q: pick from %v", flags.Arg(0), known)
		}
		opts.suites = append(opts.suites, flags.Arg(0))
	}
	if opts.rounds < 1 {
		return opts, fmt.Errorf("-rounds is %d: it must be at least 1", opts.rounds)
	}
	if len(opts.suites) == 0 {
		opts.suites = known
	}
	return opts, nil
}

func run(opts options, out, progress io.Writer) (err error) {
	if opts.profile != "" {
		stop, startErr := startProfile(opts.profile)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	var results []result
	for _, name := range opts.suites {
		for r := range suites[name] {
			if label := r.table + ": " + r.name; opts.filter.MatchString(label) {
				fmt.Fprintln(progress, label)
				results = append(results, measure(r, opts.rounds))
			}
		}
	}
	if len(results) == 0 {
		return fmt.Errorf("no row matches -run %q", opts.filter)
	}
	_, err = io.WriteString(out, heading(opts.rounds)+tables(results))
	return err
}

func startProfile(path string) (stop func() error, err error) {
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return f.Close()
	}, nil
}
