// Sqlstore gives WireGuard peers their addresses, and keeps them in SQLite:
//
//	sqlstore add PUBLIC-KEY...      print each peer's section, with new addresses if it has none
//	sqlstore remove PUBLIC-KEY...   free their addresses
//	sqlstore list                   print the sections of all peers
//
// Any number of processes may run at once, with no lock or election between them.
// store.go is an [example.com/cidrplan/ipam/assign.Store] on database/sql.
package main

import (
	"context"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "sqlstore:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	flags := flag.NewFlagSet("sqlstore", flag.ContinueOnError)
	path := flags.String("db", "peers.db", "SQLite `file`")
	var network cidr.DualStack
	flags.TextVar(&network, "network", cidr.MustParseDualStack("10.8.0.0/24,fd00:8::/64"), "the tunnel's `CIDRs`, one per IP family")
	if err := flags.Parse(args); err != nil {
		return err
	}
	command, keys := flags.Arg(0), flags.Args()[min(1, flags.NArg()):]
	if takesKeys := command == "add" || command == "remove"; takesKeys != (len(keys) > 0) || !takesKeys && command != "list" {
		return errors.New("usage: sqlstore [-db FILE] [-network CIDRS] add KEY... | remove KEY... | list")
	}
	for _, key := range keys {
		if raw, _ := base64.StdEncoding.DecodeString(key); len(raw) != 32 || base64.StdEncoding.EncodeToString(raw) != key {
			return fmt.Errorf("%q is not a public key; give what `wg pubkey` prints", key)
		}
	}
	s, err := openStore(ctx, *path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.db.Close()) }()

	var peers []peer
	switch command {
	case "add":
		peers, err = add(ctx, s, network, keys)
	case "remove":
		for _, key := range keys {
			err = errors.Join(err, s.delete(ctx, key))
		}
	case "list":
		peers, err = s.List(ctx)
	}
	for _, p := range peers {
		if !p.addresses.IsZero() {
			fmt.Fprintf(out, "[Peer]\nPublicKey = %s\nAllowedIPs = %s\n\n", p.publicKey, p.addresses)
		}
	}
	return err
}

// add returns the peers that it has served, even if it fails on a later one.
func add(ctx context.Context, s store, network cidr.DualStack, keys []string) (peers []peer, _ error) {
	pool := ipam.Pool{Name: "peers", Ranges: network.Ranges(), IPv4Bits: 32, IPv6Bits: 128, SkipEnds: true, Order: ipam.Lowest}
	for _, r := range pool.Ranges {
		pool.Exclude = append(pool.Exclude, cidr.RangeFrom(r.From(), r.From().Next())) // up to the server's own address
	}
	tracker, err := assign.New(ipam.Config{Pools: []ipam.Pool{pool}}, assign.Options{})
	if err != nil {
		return nil, err
	}

	var leader *assign.Leader[peer]
	for pause := time.Millisecond; len(peers) < len(keys); {
		if leader == nil {
			if leader, err = assign.Lead(ctx, tracker, s); err != nil {
				return peers, err
			}
		}
		p, err := s.getOrCreate(ctx, keys[len(peers)])
		if err != nil {
			return peers, err
		}
		switch p, err = leader.Ensure(ctx, p, assign.Want{}); {
		case err == nil:
			peers = append(peers, p)
		case errors.Is(err, assign.ErrStale): // read it again
		case errors.Is(err, assign.ErrFenced): // let the other process get on, then take over again
			leader, pause = nil, min(2*pause, time.Second)
			time.Sleep(rand.N(pause))
		default:
			return peers, fmt.Errorf("peer %s: %w", p.publicKey, err)
		}
	}
	return peers, nil
}
