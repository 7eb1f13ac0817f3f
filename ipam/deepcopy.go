package ipam

import (
	"math/big"
	"slices"
)

// The code that Kubernetes generates for a custom resource calls these methods.

// DeepCopyInto makes out a copy of c that shares no memory with it.
func (c *Config) DeepCopyInto(out *Config) {
	*out = Config{Pools: slices.Clone(c.Pools), Reserved: slices.Clone(c.Reserved)}
	for i := range out.Pools {
		out.Pools[i].DeepCopyInto(&out.Pools[i])
	}
}

// DeepCopy returns a copy of c that shares no memory with it, or nil if c is nil.
func (c *Config) DeepCopy() *Config { return deepCopy(c, (*Config).DeepCopyInto) }

// DeepCopyInto makes out a copy of p that shares no memory with it.
func (p *Pool) DeepCopyInto(out *Pool) {
	*out = *p
	out.Ranges, out.Exclude = slices.Clone(p.Ranges), slices.Clone(p.Exclude)
}

// DeepCopy returns a copy of p that shares no memory with it, or nil if p is nil.
func (p *Pool) DeepCopy() *Pool { return deepCopy(p, (*Pool).DeepCopyInto) }

// DeepCopyInto makes out a copy of u that shares no memory with it.
func (u *Usage) DeepCopyInto(out *Usage) {
	*out = *u
	for _, n := range out.numbers() {
		*n = deepCopy(*n, func(from, to *big.Int) { to.Set(from) })
	}
}

// DeepCopy returns a copy of u that shares no memory with it, or nil if u is nil.
func (u *Usage) DeepCopy() *Usage { return deepCopy(u, (*Usage).DeepCopyInto) }

func deepCopy[T any](in *T, into func(in, out *T)) *T {
	if in == nil {
		return nil
	}
	out := new(T)
	into(in, out)
	return out
}
