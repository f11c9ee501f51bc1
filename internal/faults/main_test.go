package faults

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

var (
	binary      = flag.String("binary", "", "test this build of the command, and not a fresh one")
	seed        = flag.Uint64("seed", 1, "seed of the random choices")
	sqliteKills = flag.Int("sqlite-kills", 30, "how many runs to kill on SQLite")
	nebulaKills = flag.Int("nebula-kills", 6, "how many runs to kill on each way into NebulaGraph")
	damages     = flag.Int("damages", 18, "how many state files to damage")
)

func TestMain(m *testing.M) {
	// The tests mostly wait for heartbeats, so more can run than there are cores.
	err := flag.Set("test.parallel", "8")
	if flag.Parse(); err == nil {
		err = runTests(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "faults-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, nebulatest.CloseShared(), os.RemoveAll(dir)) }()
	if *binary == "" {
		*binary = filepath.Join(dir, "idemgraph")
		if out, err := exec.Command("go", "build", "-ldflags=-s", "-o", *binary, "../../cmd/idemgraph").CombinedOutput(); err != nil {
			return fmt.Errorf("build the command: %w\n%s", err, out)
		}
	}
	m.Run()
	return nil
}

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patience bounds every wait. It is long because test machines are busy.
const patience = 3 * time.Minute

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
