// Package ipnum treats addresses as numbers. It holds the module's only
// 128-bit arithmetic, and the pointer-free representations of cidr.Range and
// cidr.DualStack, which other packages reach by a type conversion.
//
// An IPv4 address is the low 32 bits of its number. The order of a block is
// its count of host bits: a block of order n has 2^n addresses.
//
// # Read-only fields
//
// Kubernetes' Semantic.DeepEqual panics on an unexported field, and calls no
// Equal method. So each field of [Span] and [Pair] is embedded, as an unexported
// struct with one exported field, V. Reflection can read those. Other packages
// cannot name them, since the selector V is ambiguous.
package ipnum

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// Uint128 is an unsigned 128-bit integer. Its arithmetic wraps around.
type Uint128 struct{ Hi, Lo uint64 }

// From64 returns n as a Uint128.
func From64(n uint64) Uint128 { return Uint128{Lo: n} }

// Ones returns the number whose low n bits are set: all of them, from 128 on.
func Ones(n uint) Uint128 {
	if n < 64 {
		return Uint128{Lo: 1<<n - 1}
	}
	return Uint128{Hi: 1<<(n-64) - 1, Lo: ^uint64(0)}
}

// IsZero reports whether u is 0.
func (u Uint128) IsZero() bool { return u.Hi|u.Lo == 0 }

// Less reports whether u < v, without a branch.
func (u Uint128) Less(v Uint128) bool {
	_, borrow := bits.Sub64(u.Lo, v.Lo, 0)
	_, borrow = bits.Sub64(u.Hi, v.Hi, borrow)
	return borrow != 0
}

// Compare returns -1, 0 or +1 as u is below, equal to or above v.
func (u Uint128) Compare(v Uint128) int {
	switch {
	case u.Less(v):
		return -1
	case u == v:
		return 0
	}
	return 1
}

// Add returns u + v.
func (u Uint128) Add(v Uint128) Uint128 {
	lo, carry := bits.Add64(u.Lo, v.Lo, 0)
	hi, _ := bits.Add64(u.Hi, v.Hi, carry)
	return Uint128{hi, lo}
}

// Sub returns u - v.
func (u Uint128) Sub(v Uint128) Uint128 {
	lo, borrow := bits.Sub64(u.Lo, v.Lo, 0)
	hi, _ := bits.Sub64(u.Hi, v.Hi, borrow)
	return Uint128{hi, lo}
}

// Next returns u + 1.
func (u Uint128) Next() Uint128 { return u.Add(Uint128{Lo: 1}) }

// Prev returns u - 1.
func (u Uint128) Prev() Uint128 { return u.Sub(Uint128{Lo: 1}) }

// And returns u & v.
func (u Uint128) And(v Uint128) Uint128 { return Uint128{u.Hi & v.Hi, u.Lo & v.Lo} }

// AndNot returns u &^ v.
func (u Uint128) AndNot(v Uint128) Uint128 { return Uint128{u.Hi &^ v.Hi, u.Lo &^ v.Lo} }

// Or returns u | v.
func (u Uint128) Or(v Uint128) Uint128 { return Uint128{u.Hi | v.Hi, u.Lo | v.Lo} }

// Xor returns u ^ v.
func (u Uint128) Xor(v Uint128) Uint128 { return Uint128{u.Hi ^ v.Hi, u.Lo ^ v.Lo} }

// Lsh returns u << n.
func (u Uint128) Lsh(n uint) Uint128 {
	if n < 64 {
		return Uint128{u.Hi<<n | u.Lo>>1>>(63-n), u.Lo << n}
	}
	return Uint128{Hi: u.Lo << (n - 64)}
}

// Rsh returns u >> n.
func (u Uint128) Rsh(n uint) Uint128 {
	if n < 64 {
		return Uint128{u.Hi >> n, u.Lo>>n | u.Hi<<1<<(63-n)}
	}
	return Uint128{Lo: u.Hi >> (n - 64)}
}

// Len returns the number of bits needed to write u; 0 for 0.
func (u Uint128) Len() uint {
	if u.Hi != 0 {
		return 64 + uint(bits.Len64(u.Hi))
	}
	return uint(bits.Len64(u.Lo))
}

// Floor returns the first address of the block of this order that holds u.
func (u Uint128) Floor(order uint) Uint128 { return u.AndNot(Ones(order)) }

// Last returns the last address of the block of this order that holds u.
func (u Uint128) Last(order uint) Uint128 { return u.Or(Ones(order)) }

// Big returns u as a new big.Int.
func (u Uint128) Big() *big.Int {
	if u.Hi == 0 {
		return new(big.Int).SetUint64(u.Lo)
	}
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], u.Hi)
	binary.BigEndian.PutUint64(b[8:], u.Lo)
	return new(big.Int).SetBytes(b[:])
}
