package followtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/follow"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
	"github.com/idemgraph/idemgraph/internal/source/stream"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Message is a key and a value. An empty value makes a tombstone.
type Message struct{ Key, Value string }

// Broker is a running broker and the means to write to it.
type Broker struct {
	New stream.BrokerMaker
	// URL is that of a topic, less its name.
	URL string
	// Create makes a topic, and Produce appends messages, each to its key's partition.
	Create  func(t *testing.T, topic string, partitions int)
	Produce func(t *testing.T, topic string, messages ...Message)
}

// People is the mapping of Person's messages.
const People = `
    vertices:
      - tag: Person
        key: id
        latest: version
        props: {version: int}
        links: [{type: KNOWS, to: {tag: Person, key: knows}}]
`

// Person is a version of a person who knows another, or nobody.
func Person(id string, version int, knows string) Message {
	return Message{id, strings.Replace(fmt.Sprintf(`{"id":%q,"version":%d,"knows":%q}`, id, version, knows), `""`, "null", 1)}
}

// NewGraph returns the graph of a job that reads People from a topic.
func (b Broker) NewGraph(t *testing.T, topic string) *Graph {
	return NewGraph(t, "name: people\nvid: key\nsources:\n  - url: "+b.URL+topic+People, b.New)
}

// Tests are named after the topics that they make.
type Tests map[string]func(t *testing.T, topic string)

// Run tests the driver, with the suite and its own tests, which all run together.
func Run(t *testing.T, b Broker, own Tests) {
	all := Tests{
		"plain": b.plainSource, "drain": b.drains, "early": b.keepsEarlyEdges, "failed": b.commitsAfterWriting,
		"shared": b.shares, "joined": b.handsOver,
	}
	maps.Copy(all, own)
	t.Run("Suite", func(t *testing.T) {
		var tests sync.WaitGroup
		for topic, test := range all {
			// These wait more than they work, so they are not held to t.Parallel's limit.
			tests.Go(func() { t.Run(topic, func(t *testing.T) { test(t, topic) }) })
		}
		tests.Wait()
	})
}

func (b Broker) plainSource(t *testing.T, prefix string) {
	topics := 0
	sourcetest.Run(t, func(t *testing.T) sourcetest.Harness {
		topics++
		log := &appendOnly{}
		open := func(topic string) {
			var err error
			log.Source, err = stream.Open(source.Options{URL: b.URL + topic}, "", b.New)
			servertest.Must(t, err)
		}
		open(prefix + "-none")
		versions := 0
		return sourcetest.Harness{Source: log, NoDigest: true, Put: func(rows []sourcetest.Row) {
			versions++
			topic := fmt.Sprint(prefix, topics, "-", versions)
			b.Create(t, topic, 1)
			messages := make([]Message, len(rows))
			for i, row := range rows {
				value, err := json.Marshal(map[string]string{"id": strconv.Itoa(row.ID), "name": row.Name})
				servertest.Must(t, err)
				messages[i] = Message{"key", string(value)}
			}
			b.Produce(t, topic, messages...)
			open(topic)
		}}
	})
}

// appendOnly stands for a new topic each time that the suite replaces the content.
type appendOnly struct{ source.Source }

func expectRecords(t *testing.T, got *report.Report, want report.Records) {
	t.Helper()
	if got.Records != want {
		t.Fatalf("the records are %+v, want %+v", got.Records, want)
	}
}

func (b Broker) drains(t *testing.T, topic string) {
	b.Create(t, topic, 3)
	g := b.NewGraph(t, topic)
	expectRecords(t, g.Apply(t), report.Records{})

	b.Produce(t, topic, Person("a", 1, ""), Person("b", 1, "a"), Message{"x", `{"id": `}, Person("c", 5, "b"))
	plan, err := engine.Plan(t.Context(), g.Task(t))
	if err != nil || plan.Created != 5 {
		t.Fatalf("the plan is %+v, %v", plan, err)
	}
	outcome := g.Apply(t)
	expectRecords(t, outcome, report.Records{Read: 4, Loaded: 3, Rejected: 1})
	g.Expect(t, "Person[a 1]", "Person[b 1]", "Person[c 5]", "KNOWS[b a 0]", "KNOWS[c b 0]")

	b.Produce(t, topic, Message{Key: "b"}, Person("c", 4, "a"), Message{"y", "[]"})
	if got := g.Apply(t); got.Read != 3 || got.Rejected != 1 {
		t.Fatalf("the records are %+v, want only the 3 new ones", got.Records)
	}
	g.Expect(t, "Person[a 1]", "Person[c 5]")
	rejects, err := os.ReadFile(outcome.RejectsFile)
	if lines := strings.Split(string(rejects), "\n"); err != nil || len(lines) != 3 || !strings.Contains(lines[0], `"text":"{\"id\": "`) || !strings.Contains(lines[1], `"text":"[]"`) {
		t.Fatalf("the rejects are %s, %v", rejects, err)
	}
	expectRecords(t, g.Apply(t), report.Records{})
}

func (b Broker) keepsEarlyEdges(t *testing.T, topic string) {
	b.Create(t, topic, 1)
	g := b.NewGraph(t, topic)
	b.Produce(t, topic, Person("a", 1, ""), Person("b", 1, "z"), Person("c", 1, "a"))
	expectRecords(t, g.Apply(t), report.Records{Read: 3, Loaded: 2, Rejected: 1})
	servertest.Must(t, os.RemoveAll(g.Dir+"/state"))
	b.Produce(t, topic, Person("z", 1, ""))
	if outcome := g.Apply(t); outcome.Rejected != 0 {
		t.Fatalf("the report is %+v", outcome)
	}
	g.Expect(t, "Person[a 1]", "Person[b 1]", "Person[c 1]", "Person[z 1]", "KNOWS[b z 0]", "KNOWS[c a 0]")
	expectRecords(t, g.Apply(t), report.Records{})
}

// unwritable is a target that takes only markers.
type unwritable struct{ target.Target }

var errUnwritable = errors.New("the disk is full")

func (u unwritable) Write(ctx context.Context, batch *target.Batch) error {
	if batch.Label.Name != model.MarkerTag {
		return errUnwritable
	}
	return u.Target.Write(ctx, batch)
}

func (b Broker) commitsAfterWriting(t *testing.T, topic string) {
	b.Create(t, topic, 1)
	g := b.NewGraph(t, topic)
	b.Produce(t, topic, Person("a", 1, ""))
	task := g.Task(t)
	task.Target = unwritable{task.Target}
	if _, err := follow.Apply(t.Context(), task, follow.Options{}); !errors.Is(err, errUnwritable) {
		t.Fatalf("got %v, want the target's error", err)
	}
	g.Apply(t)
	g.Expect(t, "Person[a 1]")
}

func (b Broker) shares(t *testing.T, topic string) {
	const people = 60
	b.Create(t, topic, 4)
	g := b.NewGraph(t, topic)
	g.Apply(t)
	// round has everyone know another person, whose message may be the other consumer's.
	round := func(version int) {
		var messages []Message
		var want []string
		for i := range people {
			id, friend := fmt.Sprint("p", i), fmt.Sprint("p", (i+version)%people)
			messages = append(messages, Person(id, version, friend))
			want = append(want, fmt.Sprintf("Person[%s %d]", id, version), fmt.Sprintf("KNOWS[%s %s 0]", id, friend))
		}
		b.Produce(t, topic, messages...)
		g.Await(t, want...)
	}
	var reads [2]atomic.Int64
	start := func(i int) func() error {
		return g.Follow(t, func(s follow.Status) { reads[i].Store(s.Report.Read) })
	}

	stopFirst := start(0)
	round(1)
	start(1)
	version := 2
	for ; reads[1].Load() == 0; version++ {
		if round(version); version == people-2 {
			t.Fatal("the second consumer got no partition")
		}
	}
	if err := stopFirst(); !errors.Is(err, context.Canceled) {
		t.Fatalf("the first consumer ended with %v", err)
	}
	round(version)
}

// KilledInMidRead kills the broker while a backlog is read. It returns the graph,
// and the rows that it has to hold after another run.
func (b Broker) KilledInMidRead(t *testing.T, kill func()) (g *Graph, want []string) {
	const people, count = 500, 5 * stream.PollMessages
	b.Create(t, "long", 1)
	messages := make([]Message, count)
	for i := range messages {
		if messages[i] = Person(fmt.Sprint("p", i%people), i, ""); i >= count-people {
			want = append(want, fmt.Sprintf("Person[p%d %d]", i%people, i))
		}
	}
	b.Produce(t, "long", messages...)
	g, kill = b.NewGraph(t, "long"), sync.OnceFunc(kill)
	task := g.Task(t)
	task.OnProgress = func(p report.Progress) {
		if p.Records > 0 {
			kill()
		}
	}
	if _, err := follow.Apply(t.Context(), task, follow.Options{}); err == nil || errors.Is(err, model.ErrRefused) {
		t.Fatalf("got %v, want a failure that may pass", err)
	}
	return g, want
}
