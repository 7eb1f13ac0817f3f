// Cidrplan plans and checks the addresses of a Kubernetes cluster from its
// configuration files. It never talks to a cluster.
//
//	kubectl get nodes -o json | cidrplan allocate --pool 10.50.0.0/16 -
//	cidrplan check .
//
// It is a thin shell of flags, files and printing over the packages ipam,
// ipam/plan and ipam/plan/manifest. Run "cidrplan help" for its commands.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"example.com/cidrplan/internal/distinct"
)

// An exitCode is part of the command's contract with scripts.
type exitCode int

const (
	exitOK       exitCode = 0
	exitProblems exitCode = 1 // errors found, or not every node fits
	exitBadInput exitCode = 2 // bad usage or input
)

// A command is one of cidrplan's subcommands.
type command struct {
	name, arguments string
	summary         string // one line, for the list of commands
	about           string
	examples        []string
	// prepare declares the flags, and returns what to do once they are parsed.
	prepare func(*flag.FlagSet, *overrides) action
}

// An action does a command's work. An error is printed after its output.
type action func(c *console, paths []string) (exitCode, error)

var commands = []command{allocateCommand, checkCommand, fixCommand, showCommand, designCommand, migrateCommand}

// A console is where a command reads and writes.
type console struct {
	loader
	out, stderr *printer
	asJSON      bool
}

// note prints a remark that is not part of the output.
func (c *console) note(format string, args ...any) { c.stderr.printf("cidrplan: "+format, args...) }

// memoryLimit makes the collector work harder, where it would otherwise let the heap double.
const memoryLimit = 900 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	color := wantsColor(isTerminal(os.Stdout), os.Getenv)
	os.Exit(int(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr, color)))
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer, color bool) exitCode {
	buffered := bufio.NewWriter(stdout)
	c := &console{out: &printer{w: buffered, color: color}, stderr: &printer{w: stderr}}
	c.stdin = stdin
	if len(args) == 0 {
		printOverview(c.stderr)
		return exitBadInput
	}
	code, err := dispatch(c, args)
	if flushErr := buffered.Flush(); flushErr != nil {
		code, err = exitBadInput, errors.Join(err, flushErr)
	}
	causes := distinct.By(causesOf(err), error.Error) // Clusters may share a file.
	for _, cause := range causes[:min(len(causes), mostListed)] {
		c.note("%s", strings.TrimPrefix(cause.Error(), "manifest: "))
	}
	if more := len(causes) - mostListed; more > 0 {
		c.note("and %s", count(more, "more error"))
	}
	return code
}

func dispatch(c *console, args []string) (exitCode, error) {
	name, args := args[0], args[1:]
	if slices.Contains([]string{"version", "-version", "--version"}, name) {
		c.out.printf("%s", version())
		return exitOK, nil
	}
	if slices.Contains([]string{"help", "-h", "-help", "--help"}, name) {
		if len(args) == 0 {
			printOverview(c.out)
			return exitOK, nil
		}
		name, args = args[0], []string{"-h"}
	}
	i := slices.IndexFunc(commands, func(cmd command) bool { return cmd.name == name })
	if i < 0 {
		return exitBadInput, fmt.Errorf("unknown command %q; run \"cidrplan help\" for the list", name)
	}

	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	flags.BoolVar(&c.asJSON, "json", false, "print JSON, for programs")
	c.declareFlags(flags)
	act := commands[i].prepare(flags, &c.overrides)
	paths, err := parseFlags(flags, args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		printHelp(c.out, commands[i], flags)
		return exitOK, nil
	case err != nil:
		return exitBadInput, fmt.Errorf("%w (see \"cidrplan %s -h\")", err, name)
	}
	return act(c, paths)
}

// causesOf undoes errors.Join, so that each cause gets a line.
func causesOf(err error) []error {
	if err == nil {
		return nil
	}
	// fmt.Errorf can wrap several errors too, but then adds its own text.
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return []error{err}
	}
	var causes []error
	for _, part := range joined.Unwrap() {
		causes = append(causes, causesOf(part)...)
	}
	return causes
}

// outcome ends a command that has printed what it could. Bad input takes precedence
// over the problems found in the rest.
func outcome(problems bool, err error) (exitCode, error) {
	switch {
	case err != nil:
		return exitBadInput, err
	case problems:
		return exitProblems, nil
	}
	return exitOK, nil
}
