package main

import "slices"

// A twin is one call of package cidr, and the nearest call of another package.
type twin struct {
	name, peer   string
	ours, theirs calls
}

// calls is one function, ready to be called on each of its inputs.
type calls struct {
	count int
	run   func()
	// result returns what the last run gave for input i, for the tests to compare.
	result func(i int) any
}

// each costs both sides an indirect call and a store for each input. The calls
// that take less time than that use loop.
func each[In, Out any](inputs []In, call func(In) Out) calls {
	return loop(len(inputs), func(results []Out) {
		for i := range inputs {
			results[i] = call(inputs[i])
		}
	})
}

func loop[Out any](count int, run func(results []Out)) calls {
	results := make([]Out, count)
	return calls{count, func() { run(results) }, func(i int) any { return results[i] }}
}

func (c calls) contender(name, variant string) contender {
	return contender{name, variant, func() float64 { return warmNsPerOp(c.count, c.run) }}
}

// cidrSuite times the exported calls of cidr, each beside its twin.
func cidrSuite(yield func(row) bool) {
	for _, d := range []values{newValues("IPv4"), newValues("IPv6")} {
		for _, t := range d.twins() {
			if !yield(row{"cidr, " + d.family + ", ns a call", t.name, func() []contender {
				return []contender{t.ours.contender(ours, ""), t.theirs.contender("twin", t.peer)}
			}}) {
				return
			}
		}
	}
}

func (d values) twins() []twin {
	return slices.Concat(d.parseTwins(), d.textTwins(), d.encodingTwins(), d.familyTwins(), d.convertTwins(),
		d.accessorTwins(), d.rangeTwins(), d.subnetTwins(), d.listTwins())
}
