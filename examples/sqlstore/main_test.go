package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/cidrplan/cidr"
	"example.com/cidrplan/ipam"
	"example.com/cidrplan/ipam/assign"
	"example.com/cidrplan/ipam/assign/assigntest"
)

// With this variable set, the test binary is the command.
const runAsCommandEnv = "SQLSTORE_TEST_RUN_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(runAsCommandEnv) != "" {
		main()
		return
	}
	m.Run()
}

func key(n int) string {
	sum := sha256.Sum256(fmt.Append(nil, n))
	return base64.StdEncoding.EncodeToString(sum[:])
}

func open(t *testing.T, path string) store {
	s, err := openStore(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.db.Close()) })
	return s
}

func TestStoreKeepsTheContract(t *testing.T) {
	path := filepath.Join(t.TempDir(), "peers.db")
	s := open(t, path)
	require.NoError(t, assigntest.TestStore(t.Context(), assigntest.Fixture[peer]{
		Open:   func() (assign.Store[peer], error) { return open(t, path), nil },
		Create: func(name string) (peer, error) { return s.getOrCreate(t.Context(), name) },
		Delete: func(p peer) error { return s.delete(t.Context(), p.publicKey) },
		DeleteFence: func() error {
			_, err := s.db.ExecContext(t.Context(), "DELETE FROM fence")
			return err
		},
		Blocks: cidr.MustParseDualStack("10.8.0.2/32,fd00:8::2/128").Prefixes(),
	}))
}

func TestCommands(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my peers?#%.db")
	sqlstore := func(args ...string) (string, error) {
		var out strings.Builder
		err := run(t.Context(), append([]string{"-db", path, "-network", "10.8.0.0/29,fd00:8::/64"}, args...), &out)
		return out.String(), err
	}
	section := func(n, host int) string {
		return fmt.Sprintf("[Peer]\nPublicKey = %s\nAllowedIPs = 10.8.0.%d/32,fd00:8::%[2]d/128\n\n", key(n), host)
	}
	succeeds := func(want string, args ...string) {
		t.Helper()
		out, err := sqlstore(args...)
		require.NoError(t, err)
		require.Equal(t, want, out)
	}
	succeeds(section(0, 2)+section(1, 3)+section(0, 2), "add", key(0), key(1), key(0))
	succeeds("", "remove", key(0))
	succeeds(section(2, 2), "add", key(2))
	succeeds(section(1, 3)+section(2, 2), "list")
	require.FileExists(t, path)

	out, err := sqlstore("add", key(3), key(4), key(5), key(6))
	require.ErrorIs(t, err, ipam.ErrExhausted)
	require.Equal(t, section(3, 4)+section(4, 5)+section(5, 6), out)

	for _, args := range [][]string{nil, {"add"}, {"list", key(0)}, {"show"}, {"show", key(0)}} {
		_, err := sqlstore(args...)
		require.ErrorContains(t, err, "usage")
	}
	_, err = sqlstore("-network", "10.8.0.1/24", "list")
	require.ErrorContains(t, err, "10.8.0.0/24")
	_, err = sqlstore("-db", t.TempDir(), "list")
	require.ErrorContains(t, err, "opening")
	_, err = sqlstore("add", key(7)+"\n")
	require.ErrorContains(t, err, "is not a public key")

	_, err = open(t, path).db.ExecContext(t.Context(), "UPDATE peers SET addresses = '10.8.0.300/32' WHERE public_key = ?", key(1))
	require.NoError(t, err)
	_, err = sqlstore("add", key(7))
	require.ErrorContains(t, err, key(1), "that peer could hold any address")
}

// Each process prints what it was given, so an address that was given twice shows even if the table has it once.
func TestTwoProcessesRace(t *testing.T) {
	const each, shared = 100, 20
	path := filepath.Join(t.TempDir(), "peers.db")
	s := open(t, path)
	_, err := s.db.ExecContext(t.Context(), `CREATE TABLE takeovers (token);
		CREATE TRIGGER count AFTER INSERT ON fence BEGIN INSERT INTO takeovers VALUES (new.token); END`)
	require.NoError(t, err)

	// A round in which one process ends before the other begins proves nothing.
	for round, takeovers := 0, 0; takeovers <= 2; round++ {
		require.Less(t, round, 20, "the processes never fenced each other")
		_, err := s.db.ExecContext(t.Context(), "DELETE FROM peers; DELETE FROM takeovers")
		require.NoError(t, err)
		var outputs [2]bytes.Buffer
		var processes [2]*exec.Cmd
		for i := range processes {
			args := []string{"-db", path, "add"}
			for n := range each {
				args = append(args, key(i*(each-shared)+n))
			}
			processes[i] = exec.CommandContext(t.Context(), os.Args[0], args...)
			processes[i].Env = append(os.Environ(), runAsCommandEnv+"=1")
			processes[i].Stdout, processes[i].Stderr = &outputs[i], &outputs[i]
			require.NoError(t, processes[i].Start())
		}
		holders := map[string]string{}
		for i, process := range processes {
			require.NoError(t, process.Wait(), &outputs[i])
			sections := regexp.MustCompile(`PublicKey = (.*)\nAllowedIPs = (.*),(.*)`).FindAllStringSubmatch(outputs[i].String(), -1)
			require.Len(t, sections, each)
			for _, section := range sections {
				for _, address := range section[2:] {
					require.Contains(t, []string{"", section[1]}, holders[address], "%s was given twice", address)
					holders[address] = section[1]
				}
			}
		}
		require.Len(t, holders, 2*(2*each-shared), "a peer that both added has one address of each family")
		require.NoError(t, s.db.QueryRowContext(t.Context(), "SELECT count(*) FROM takeovers").Scan(&takeovers))
		t.Log(takeovers, "takeovers")
	}
}
