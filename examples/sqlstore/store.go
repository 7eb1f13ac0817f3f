package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/netip"
	"net/url"

	_ "modernc.org/sqlite"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam/assign"
)

// AUTOINCREMENT keeps SQLite from giving a deleted peer's id to the next one.
const schema = `
CREATE TABLE IF NOT EXISTS peers (
	id         INTEGER PRIMARY KEY AUTOINCREMENT,
	public_key TEXT    NOT NULL UNIQUE,
	version    INTEGER NOT NULL DEFAULT 1,
	addresses  TEXT
);
CREATE TABLE IF NOT EXISTS fence (
	id    INTEGER PRIMARY KEY CHECK (id = 1),
	token TEXT    NOT NULL
);`

// A peer is one version of a row. Whatever changes the row must raise its version.
type peer struct {
	id        int64
	publicKey string
	version   uint64
	addresses cidr.DualStack
}

const peerColumns = "id, public_key, version, addresses"

func scanPeer(row interface{ Scan(...any) error }) (p peer, err error) {
	err = row.Scan(&p.id, &p.publicKey, &p.version, &p.addresses)
	return p, err
}

// A store is an assign.Store of peers. Each method is one statement, and holds no
// transaction or lock beyond it.
type store struct{ db *sql.DB }

var _ assign.Store[peer] = store{}

func openStore(ctx context.Context, path string) (store, error) {
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?_pragma=busy_timeout(60000)")
	if err != nil {
		return store{}, err
	}
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return store{}, errors.Join(fmt.Errorf("opening %s: %w", path, err), db.Close())
	}
	return store{db}, nil
}

// Describe calls a peer with addresses final: they are in its own config file by then.
func (store) Describe(p peer) (o assign.Object, final bool, err error) {
	return assign.Object{Owner: fmt.Sprint("peer ", p.id), Version: p.version, Blocks: p.addresses.Prefixes()}, !p.addresses.IsZero(), nil
}

func (s store) List(ctx context.Context) (peers []peer, err error) {
	rows, err := s.db.QueryContext(ctx, "SELECT "+peerColumns+" FROM peers ORDER BY id")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		p, err := scanPeer(rows)
		if err != nil {
			return nil, fmt.Errorf("peer %s: %w", p.publicKey, err)
		}
		peers = append(peers, p)
	}
	return peers, rows.Err()
}

func (s store) Write(ctx context.Context, p peer, blocks []netip.Prefix) (peer, error) {
	addresses, err := cidr.NewDualStack(blocks...)
	if err != nil {
		return p, err
	}
	written, err := scanPeer(s.db.QueryRowContext(ctx,
		"UPDATE peers SET addresses = ?, version = version + 1 WHERE id = ? AND version = ? RETURNING "+peerColumns,
		addresses, p.id, p.version))
	if errors.Is(err, sql.ErrNoRows) {
		return p, fmt.Errorf("%w: peer %s has changed or is gone", assign.ErrStale, p.publicKey)
	}
	return written, err
}

func (s store) Touch(ctx context.Context, p peer) (peer, error) {
	return s.Write(ctx, p, p.addresses.Prefixes())
}

// Fence stores a random token. A counter would start again if its row were deleted.
func (s store) Fence(ctx context.Context) (check func(context.Context) error, err error) {
	token := rand.Text()
	_, err = s.db.ExecContext(ctx, "INSERT OR REPLACE INTO fence VALUES (1, ?)", token)
	return func(ctx context.Context) error {
		var holds bool
		if err := s.db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM fence WHERE token = ?)", token).Scan(&holds); err != nil || holds {
			return err
		}
		return fmt.Errorf("%w: another process is the writer", assign.ErrFenced)
	}, err
}

// getOrCreate returns the newest version of a peer, which has no addresses if it is new.
func (s store) getOrCreate(ctx context.Context, publicKey string) (peer, error) {
	return scanPeer(s.db.QueryRowContext(ctx,
		"INSERT INTO peers (public_key) VALUES (?) ON CONFLICT DO UPDATE SET version = version RETURNING "+peerColumns, publicKey))
}

func (s store) delete(ctx context.Context, publicKey string) error {
	_, err := s.db.ExecContext(ctx, "DELETE FROM peers WHERE public_key = ?", publicKey)
	return err
}
