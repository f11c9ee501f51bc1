package followtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/follow"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/target"
)

// slowGraph calls meanwhile when a batch looks up a person.
type slowGraph struct {
	target.Target
	meanwhile func()
}

func (g slowGraph) Get(ctx context.Context, label *model.Label, keys []model.Key, visit target.Visit) error {
	err := g.Target.Get(ctx, label, keys, visit)
	if label.Name == "Person" {
		g.meanwhile()
	}
	return err
}

// hold starts a run, and returns when its first batch has read the graph. The batch
// is written after resume, which returns how the run ended. A run that would go on
// forever is stopped after the round that follows.
func (g *Graph) hold(t *testing.T, forever bool) (resume func() error) {
	held, resumed, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	task, wasHeld := g.Task(t), false
	task.Target = slowGraph{task.Target, sync.OnceFunc(func() {
		wasHeld = true
		close(held)
		<-resumed
	})}
	go func() {
		_, err := follow.Apply(ctx, task, follow.Options{Forever: forever, OnStatus: func(follow.Status) {
			if forever && wasHeld {
				stop()
			}
		}})
		if forever && errors.Is(err, context.Canceled) {
			err = nil
		}
		ended <- err
	}()
	select {
	case <-held:
	case err := <-ended:
		t.Fatalf("the run looked up no person, and ended with %v", err)
	}
	return func() error {
		close(resumed)
		return <-ended
	}
}

// handsOver has a second process join, and find newer messages, while the first has
// read the graph and not yet written it.
func (b Broker) handsOver(t *testing.T, topic string) {
	// overtake is ample for a newcomer that does not wait to load its partitions.
	const people, overtake = 12, 4 * time.Second
	produce := func(version int) (rows []string) {
		var messages []Message
		for i := range people {
			messages = append(messages, Person(fmt.Sprint("p", i), version, ""))
			rows = append(rows, fmt.Sprintf("Person[p%d %d]", i, version))
		}
		b.Produce(t, topic, messages...)
		return rows
	}
	b.Create(t, topic, 4)
	g := b.NewGraph(t, topic)
	g.job = strings.Replace(g.job, "latest: version", "", 1)
	produce(1)
	g.Apply(t)
	produce(2)
	resume := g.hold(t, false)
	want := produce(3)

	task, ended := g.Task(t), make(chan error, 1)
	go func() {
		_, err := follow.Apply(t.Context(), task, follow.Options{})
		ended <- err
	}()
	time.Sleep(overtake)
	servertest.Must(t, errors.Join(resume(), <-ended))
	g.Apply(t)
	g.Expect(t, want...)
}

// Outage is a failure of one process's way to the broker.
type Outage struct {
	// Far is the broker as that process reaches it.
	Far        Broker
	Begin, End func()
	// Forever is true if the process is to keep going.
	Forever bool
}

// CutOff has a process suffer an outage between reading the graph and writing it,
// for as long as another takes to load a newer message. It returns how the first ended.
func (b Broker) CutOff(t *testing.T, topic string, outage Outage) error {
	b.Create(t, topic, 1)
	b.Produce(t, topic, Person("a", 1, ""))
	successor, g := b.NewGraph(t, topic), outage.Far.NewGraph(t, topic)
	g.Dir = successor.Dir
	successor.Apply(t)
	b.Produce(t, topic, Person("a", 2, ""))

	resume := g.hold(t, outage.Forever)
	outage.Begin()
	b.Produce(t, topic, Person("a", 3, ""))
	_, err := follow.Apply(t.Context(), successor.Task(t), follow.Options{})
	outage.End()
	ended := resume()
	servertest.Must(t, err)
	g.Expect(t, "Person[a 3]")
	return ended
}
