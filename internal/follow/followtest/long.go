package followtest

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

const (
	longMessages = 1_000_000
	longPeople   = 200_000
	longRounds   = 10
)

// RunLong sends a million messages through processes of the real command, and
// compares the graph with one load of the same records. It takes minutes, so it
// runs only if IDEMGRAPH_TEST_LONG is set.
func RunLong(t *testing.T, b Broker) {
	if os.Getenv("IDEMGRAPH_TEST_LONG") == "" {
		t.Skip("set IDEMGRAPH_TEST_LONG to run it")
	}
	command := filepath.Join(t.TempDir(), "idemgraph")
	new(servertest.Server).Run(t, "go", "build", "-o", command, "github.com/idemgraph/idemgraph/cmd/idemgraph")
	random := rand.New(rand.NewPCG(1, 2))
	messages := make([]Message, longMessages)
	var lines strings.Builder
	for i := range messages {
		// Many a friend comes long after the message that names them.
		id, friend := i*7%longPeople, random.IntN(longPeople)
		messages[i] = Person(fmt.Sprint("p", id), i, fmt.Sprint("p", friend))
		lines.WriteString(messages[i].Value + "\n")
	}
	whole := NewGraph(t, "name: people\nvid: key\nsources:\n  - path: people.jsonl"+People, nil)
	servertest.WriteFile(t, filepath.Join(whole.Dir, "people.jsonl"), lines.String())
	whole.Apply(t)
	want, rounds := whole.Rows(t), slices.Chunk(messages, longMessages/longRounds)

	t.Run("KilledTenTimes", func(t *testing.T) {
		b.Create(t, "killed", 4)
		g := b.NewGraph(t, "killed")
		// Only the order of the messages says which is newest.
		g.job = strings.Replace(g.job, "latest: version", "", 1)
		for round := range rounds {
			b.Produce(t, "killed", round...)
			consumer := g.spawn(t, command)
			g.awaitWrite(t)
			time.Sleep(time.Duration(random.Int64N(int64(2 * time.Second))))
			servertest.Must(t, consumer.Process.Kill())
		}
		g.Apply(t)
		g.Expect(t, want...)
	})
	t.Run("Rebalanced", func(t *testing.T) {
		b.Create(t, "rebalanced", 4)
		g := b.NewGraph(t, "rebalanced")
		consumers := []*exec.Cmd{g.spawn(t, command)}
		number := 0
		for round := range rounds {
			b.Produce(t, "rebalanced", round...)
			g.awaitWrite(t)
			switch number++; number {
			case 2, 7:
				consumers = append(consumers, g.spawn(t, command))
			case 5:
				servertest.Must(t, consumers[0].Process.Signal(os.Interrupt))
			}
		}
		g.Await(t, want...)
	})
}

// spawn starts apply --follow in a process, and returns when it turns to its topic.
func (g *Graph) spawn(t *testing.T, command string) *exec.Cmd {
	job := servertest.WriteFile(t, filepath.Join(g.Dir, "job.yaml"), g.job)
	cmd := exec.CommandContext(t.Context(), command, "apply", job, "--follow", "--target", filepath.Join(g.Dir, "graph.db"))
	log, err := cmd.StderrPipe()
	servertest.Must(t, err)
	servertest.Must(t, cmd.Start())
	started, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if t.Log(lines.Text()); strings.Contains(lines.Text(), "reading a topic") {
				close(started)
			}
		}
		_ = cmd.Wait() // It is killed or interrupted.
	}()
	t.Cleanup(func() { <-ended })
	select {
	case <-started:
	case <-ended:
		t.Fatal("the consumer did not start")
	}
	return cmd
}

// awaitWrite returns when one of the graph's files has changed.
func (g *Graph) awaitWrite(t *testing.T) {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(10 * time.Millisecond) {
		for _, name := range []string{"graph.db", "graph.db-wal"} {
			if info, err := os.Stat(filepath.Join(g.Dir, name)); err == nil && info.ModTime().After(start) {
				return
			}
		}
	}
	t.Fatal("nothing is written")
}
