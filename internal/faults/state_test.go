package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/cli"
)

func TestStateDoesNotOutliveItsSpace(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"cleared":    "CLEAR SPACE %[1]s",
		"dropped":    "DROP SPACE %[1]s",
		"re-created": "DROP SPACE %[1]s; CREATE SPACE %[1]s(partition_num=5, vid_type=FIXED_STRING(16))",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onNebula(t)
			s.load(0)
			s.space.Query(fmt.Sprintf(statement, s.space.Name))
			s.load(0)
			s.space.AwaitHeartbeats()
			s.isExact()
		})
	}
}

func TestStateDoesNotOutliveALabel(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"a tag":        "DROP TAG `Message`; CREATE TAG `Message`(body string, `public` bool)",
		"an edge type": "DROP EDGE VISIBLE_TO; CREATE EDGE VISIBLE_TO()",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onNebula(t)
			s.load(0)
			s.space.Query(statement)
			s.load(0)
		})
	}
	t.Run("a table", func(t *testing.T) {
		t.Parallel()
		s := onSQLite(t)
		for _, statement := range []string{"DROP TABLE Message", "DELETE FROM VISIBLE_TO", "DROP TABLE idemgraph_marker; DELETE FROM File"} {
			s.load(0)
			conn, err := sqlite3.Open(s.target)
			must(t, err)
			must(t, errors.Join(conn.Exec(statement), conn.Close()))
		}
		s.load(0)
	})
}

// stateFiles returns the paths of the files that hold anything.
func (s *site) stateFiles() (paths []string) {
	s.t.Helper()
	must(s.t, filepath.Walk(s.state, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestDamagedStateCostsOnlyTime(t *testing.T) {
	t.Parallel()
	s, random := onSQLite(t), newRandom()
	s.load(0)
	for round := range *damages {
		paths := s.stateFiles()
		path := paths[random.IntN(len(paths))]
		data, err := os.ReadFile(path)
		must(t, err)
		switch at := random.IntN(len(data)); round % 3 {
		case 0:
			data[at] ^= 1 << random.IntN(8)
			must(t, os.WriteFile(path, data, 0o600))
		case 1:
			must(t, os.Truncate(path, int64(at)))
		default:
			must(t, os.Remove(path))
		}
		s.load(random.IntN(3))
	}
}

func TestAFullDiskFailsClearly(t *testing.T) {
	t.Parallel()
	const size, page = 256 << 10, 4 << 10
	s := onSQLite(t)
	must(t, os.Mkdir(s.state, 0o700))
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprint("size=", size), "tmpfs", s.state).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small disk: %v: %s", err, out)
	}
	t.Cleanup(func() { must(t, exec.Command("umount", s.state).Run()) })
	s.load(0)

	// The disk fills up later and later in a run, until one gets through.
	ballast := filepath.Join(s.state, "ballast")
	for free := int64(0); ; free += page {
		if err := os.WriteFile(ballast, make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk gave %v", err)
		}
		info, err := os.Stat(ballast)
		must(t, err)
		must(t, os.Truncate(ballast, info.Size()-free))
		p := s.apply(1)
		if p.wait() == cli.ExitDone && free > 0 {
			s.isExact()
			return
		}
		p.exits(cli.ExitFailed, "no space left", s.state)
		must(t, os.Remove(ballast))
		s.load(0)
	}
}
