package main

import (
	"flag"
	"strings"
)

func printOverview(p *printer) {
	p.printf("cidrplan plans and checks the addresses of a Kubernetes cluster, from its files.")
	p.heading("Commands")
	var rows [][]span
	for _, cmd := range commands {
		rows = append(rows, cells(cmd.name, cmd.summary))
	}
	p.table(append(rows, cells("version", "print the version of this program")))
	p.blank()
	p.printf(`A FILE is YAML or JSON, a folder of them, or "-" for standard input.`)
	p.printf("Exit status: 0 fine; 1 errors found, or not every node fits; 2 bad usage or input.")
	p.printf(`Run "cidrplan COMMAND -h" for a command's flags and examples.`)
}

func printHelp(p *printer, cmd command, flags *flag.FlagSet) {
	p.printf("Usage: cidrplan %s %s", cmd.name, cmd.arguments)
	p.blank()
	p.text("", cmd.about)

	p.heading("Flags")
	var rows [][]span
	flags.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		rows = append(rows, cells(strings.TrimSpace("--"+f.Name+" "+value), usage))
	})
	p.table(rows)

	p.heading("Examples")
	for _, example := range cmd.examples {
		p.text(indent, example)
	}
}
