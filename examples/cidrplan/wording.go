package main

import (
	"fmt"
	"math/big"
	"strings"
)

// mostListed limits the lists that grow with a cluster. JSON has them in full.
const mostListed, fewListed = 20, 4

// count returns "1 file" or "1,200 files".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(big.NewInt(int64(n))) + " " + noun
}

// number groups digits, and writes IPv6's huge figures as powers of two.
func number(n *big.Int) string {
	const longest = 40 // bits; about 13 digits
	if n == nil {
		return "-"
	}
	if bits := n.BitLen(); bits > longest {
		if int(n.TrailingZeroBits()) == bits-1 {
			return fmt.Sprintf("2^%d", bits-1)
		}
		return fmt.Sprintf("~2^%d", bits-1+int(n.Bit(bits-2)))
	}
	digits := n.String()
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// gauge draws how much of whole is used. It looks empty or full only if it is.
func gauge(used, whole *big.Int) span {
	const width = 10
	share := func(of int64) int {
		if used.Cmp(whole) >= 0 {
			return int(of)
		}
		scaled := new(big.Int).Mul(used, big.NewInt(of))
		return int(scaled.Quo(scaled, whole).Int64())
	}
	filled, percent := max(share(width), used.Sign()), fmt.Sprint(share(100))
	if percent == "0" && used.Sign() > 0 {
		percent = "<1"
	}
	bar := textf("[%s%s] %3s%%", strings.Repeat("#", filled), strings.Repeat(".", width-filled), percent)
	if filled >= width-1 {
		return bar.in(yellow)
	}
	return bar
}

func stringsOf[T fmt.Stringer](items []T) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return texts
}

// someOf lists the first items, and counts the rest.
func someOf(items []string) string { return firstOf(items, mostListed) }

// fewOf is someOf for a summary, which has to stay short.
func fewOf(items []string) string { return firstOf(items, fewListed) }

func firstOf(items []string, n int) string {
	if len(items) <= n {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:n], ", "), len(items)-n)
}
