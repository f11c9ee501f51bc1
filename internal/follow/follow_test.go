package follow_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/follow"
	"github.com/idemgraph/idemgraph/internal/follow/followtest"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

type message = followtest.Message

func keyed(key, value string) message { return message{Key: key, Value: value} }

const people = "  - url: kafka://test/people" + followtest.People

// An order also carries its customer's name, which later orders replace.
const shop = `
  - url: kafka://test/orders
    vertices:
      - {tag: Order, key: id, props: {n: int}, links: [{type: HAS, each: items, to: {tag: Product, key: $item}}]}
      - {tag: Customer, key: customer, props: {name: string}}
    edges:
      - {type: LIKES, each: items, from: {tag: Customer, key: $parent.customer}, to: {tag: Product, key: $item}, props: {n: {type: int, field: $parent.n}}}
  - url: kafka://test/products
    vertices: [{tag: Product, key: sku, props: {price: int}}]
`

func TestAnyBatchesAndFailuresGiveTheGraphOfOneLoad(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			broker := newMemory()
			for n := range 60 {
				customer := random.IntN(6)
				broker.produce("orders", keyed(fmt.Sprint("c", customer), fmt.Sprintf(
					`{"id":"o%d-%d","n":%d,"customer":"c%[1]d","name":"name %[3]d","items":["p%d","p%d"]}`,
					customer, random.IntN(4), n, random.IntN(10), 10+random.IntN(10))))
			}
			for n := range 100 {
				// The last twenty come late, and are all that the orders name.
				sku := fmt.Sprint("p", 99-n)
				broker.produce("products", keyed(sku, fmt.Sprintf(`{"sku":%q,"price":%d}`, sku, n)))
			}
			whole := broker.graph(t, shop)
			_, err := engine.Apply(t.Context(), whole.Task(t))
			servertest.Must(t, err)

			broker.take = func() int { return random.IntN(8) }
			broker.fail = func() bool { return seed%2 == 1 && random.IntN(30) == 0 }
			options := follow.Options{}
			if seed%3 == 2 {
				options.MaxWaiting = 5
			}
			g := broker.graph(t, shop)
			outcome, err := follow.Apply(t.Context(), g.Task(t), options)
			for errors.Is(err, errCut) {
				outcome, err = follow.Apply(t.Context(), g.Task(t), options)
			}
			if r := outcome.Records; err != nil || r.Rejected != 0 || r.Read != r.Loaded+r.Duplicates || seed%6 == 0 && r.Read != 160 {
				t.Fatalf("the records are %+v, and the error %v", r, err)
			}
			if outcome.Dangling != 0 || outcome.Labels["HAS"].Rejected != 0 {
				t.Errorf("edges that only waited are reported as lost: %+v", outcome)
			}
			g.Expect(t, whole.Rows(t)...)
			broker.fail = func() bool { return false }
			if again := g.Apply(t); again.Read != 0 {
				t.Fatalf("the next run read %d messages", again.Read)
			}
		})
	}
}

func TestBacklogOfEdgesIsReadAfterItsVertices(t *testing.T) {
	broker := newMemory()
	var want []string
	for i := range 20 {
		broker.produce("edges", keyed("e", fmt.Sprintf(`{"src":"p%d","dst":"p19"}`, i)))
		broker.produce("vertices", keyed("v", fmt.Sprintf(`{"id":"p%d"}`, i)))
		want = append(want, fmt.Sprintf("P[p%d]", i), fmt.Sprintf("E[p%d p19 0]", i))
	}
	g := broker.graph(t, `
  - {url: kafka://test/edges, edges: [{type: E, from: {tag: P, key: src}, to: {tag: P, key: dst}}]}
  - {url: kafka://test/vertices, vertices: [{tag: P, key: id}]}`)
	_, err := follow.Apply(t.Context(), g.Task(t), follow.Options{OnStatus: func(s follow.Status) {
		if s.Waiting > 0 {
			t.Errorf("%d messages wait", s.Waiting)
		}
	}})
	servertest.Must(t, err)
	g.Expect(t, want...)
}

func TestBacklogIsOneBatchAndKeepsItsEarlyEdges(t *testing.T) {
	const count = 3 * stream.PollMessages
	broker := newMemory()
	broker.take = func() int { return stream.PollMessages }
	want := []string{"Person[late 1]"}
	// One key keeps them in one partition. Every third waits, and the last replaces the first.
	for i := range count {
		id, knows := fmt.Sprint("p", i), ""
		if i%3 == 0 {
			knows = "late"
		}
		broker.produce("people", keyed("k", fmt.Sprintf(`{"id":%q,"knows":%q}`, id, knows)))
		if want = append(want, "Person["+id+" null]"); i%3 == 0 && i > 0 {
			want = append(want, "KNOWS["+id+" late 0]")
		}
	}
	broker.produce("people", keyed("k", `{"id":"p0"}`))
	g := broker.graph(t, `
  - url: kafka://test/people
    nulls: ['']
    vertices: [{tag: Person, key: id, props: {n: int}, links: [{type: KNOWS, to: {tag: Person, key: knows}}]}]
    optional: [n]`)
	var waiting []int
	_, err := follow.Apply(t.Context(), g.Task(t), follow.Options{OnStatus: func(s follow.Status) { waiting = append(waiting, s.Waiting) }})
	if err != nil || !slices.Equal(waiting, []int{count/3 - 1}) {
		t.Fatalf("after each batch %v messages wait, and the error is %v", waiting, err)
	}
	broker.produce("people", keyed("k", `{"id":"late","n":1}`))
	g.Apply(t)
	g.Expect(t, want...)
}

func TestDeletedVertexIsNoEndLaterInTheBacklog(t *testing.T) {
	broker := newMemory()
	g := broker.graph(t, people)
	// One key keeps them in one partition, and so in this order.
	for _, m := range []message{followtest.Person("a", 1, ""), followtest.Person("b", 1, "a"), {}, followtest.Person("c", 1, "a"), followtest.Person("d", 1, "b")} {
		broker.produce("people", keyed("a", m.Value))
	}
	g.Apply(t)
	g.Expect(t, "Person[b 1]", "Person[c 1]", "Person[d 1]", "KNOWS[d b 0]")
}

func TestTombstonesTakeTheirPlaceAmongVersions(t *testing.T) {
	for _, size := range []int{1, 100} {
		broker := newMemory()
		broker.take = func() int { return size }
		broker.produce("people",
			followtest.Person("back", 7, ""), message{Key: "back"}, followtest.Person("back", 1, ""),
			followtest.Person("gone", 1, ""), message{Key: "gone"},
			followtest.Person("waits", 1, "late"), message{Key: "waits"})
		g := broker.graph(t, people)
		g.Apply(t)
		broker.produce("people", followtest.Person("late", 1, ""))
		g.Apply(t)
		g.Expect(t, "Person[back 1]", "Person[late 1]")
	}
}

func TestTombstoneIsForTheMappingsWhoseKeyItHas(t *testing.T) {
	broker := newMemory()
	g := broker.graph(t, shop)
	broker.produce("orders", keyed("o", `{"id":"o","n":1,"customer":"c","name":"Ann","items":[]}`), message{Key: "o"}, message{Key: `{"other":1}`})
	if got, want := g.Apply(t).Records, (report.Records{Read: 3, Loaded: 2, Rejected: 1}); got != want {
		t.Errorf("the records are %+v, want %+v", got, want)
	}
	g.Expect(t, "Customer[c Ann]")
}

func TestMessageKeyFillsAField(t *testing.T) {
	broker := newMemory()
	g := broker.graph(t, "  - {url: kafka://test/keyed, message_key: k, vertices: [{tag: T, key: k, props: {n: int}}]}")
	broker.produce("keyed", keyed("a", `{"n":1}`), keyed("b", `{"n":2}`), message{Key: "b"}, keyed("c", "\x00\x00\x00\x00\x01"))
	if outcome := g.Apply(t); outcome.UnacceptedRejects != 1 || !strings.Contains(outcome.Examples[0].Detail, "schema registry") {
		t.Errorf("the report is %+v", outcome)
	}
	g.Expect(t, "T[a 1]")
}

func TestWaitingEnds(t *testing.T) {
	broker := newMemory()
	g := broker.graph(t, people)
	broker.age = 25 * time.Hour
	broker.produce("people", followtest.Person("a", 1, "nobody"))
	if outcome := g.Apply(t); outcome.Rejected != 1 || !strings.Contains(outcome.Examples[0].Detail, "not tried again") {
		t.Errorf("the report is %+v", outcome)
	}
	if again := g.Apply(t); again.Read != 0 {
		t.Errorf("the next run read %d messages", again.Read)
	}
}

func TestMoreThanCanWaitBecomeRejects(t *testing.T) {
	broker := newMemory()
	for i := range 20 {
		broker.produce("people", followtest.Person(fmt.Sprint("p", i), 1, "nobody"))
	}
	task, rejected := broker.graph(t, people).Task(t), map[string]int{}
	task.OnReject = func(reject report.Reject) { rejected[reject.Text]++ }
	outcome, err := follow.Apply(t.Context(), task, follow.Options{MaxWaiting: 4})
	if err != nil || outcome.Rejected != 20 || len(rejected) != 20 {
		t.Errorf("the rejects are %v, and the error %v", rejected, err)
	}
}

func TestNothingIsGivenUpWhileOthersMayBringTheVertex(t *testing.T) {
	broker := newMemory()
	broker.shared, broker.age = true, 25*time.Hour
	g := broker.graph(t, people)
	want := []string{"Person[late 1]"}
	for i := range 20 {
		broker.produce("people", followtest.Person(fmt.Sprint("p", i), 1, "late"))
		want = append(want, fmt.Sprintf("Person[p%d 1]", i), fmt.Sprintf("KNOWS[p%d late 0]", i))
	}
	for _, exitsWithRejects := range []bool{true, false} {
		outcome, err := follow.Apply(t.Context(), g.Task(t), follow.Options{MaxWaiting: 4})
		if err != nil || exitsWithRejects != (outcome.UnacceptedRejects > 0) {
			t.Fatalf("the report is %+v, and the error %v", outcome, err)
		}
		broker.produce("people", followtest.Person("late", 1, ""))
	}
	g.Expect(t, want...)
}

func TestEachGraphHasItsOwnPosition(t *testing.T) {
	broker := newMemory()
	broker.produce("people", followtest.Person("a", 1, ""))
	for range 2 {
		g := broker.graph(t, people)
		g.Apply(t)
		g.Expect(t, "Person[a 1]")
		task := g.Task(t)
		task.Full = true
		if outcome, err := follow.Apply(t.Context(), task, follow.Options{}); err != nil || outcome.Read != 1 {
			t.Fatalf("--full read %d messages, and gave %v", outcome.Read, err)
		}
	}
}

func TestMirrorBesideATopic(t *testing.T) {
	broker := newMemory()
	g := broker.graph(t, `
  - {path: teams.csv, mirror: true, vertices: [{tag: Team, key: id}]}
  - {url: kafka://test/members, vertices: [{tag: Member, key: id, links: [{type: IN, to: {tag: Team, key: team}}]}]}`)
	teams := filepath.Join(g.Dir, "teams.csv")
	servertest.WriteFile(t, teams, "id\nred\nblue\ngreen\n")
	broker.produce("members", keyed("a", `{"id":"a","team":"red"}`), keyed("b", `{"id":"b","team":"blue"}`))
	g.Apply(t)
	g.Expect(t, "Team[red]", "Team[blue]", "Team[green]", "Member[a]", "Member[b]", "IN[a red 0]", "IN[b blue 0]")
	servertest.Must(t, os.WriteFile(teams, []byte("id\nred\ngreen\n"), 0o600))
	g.Apply(t)
	g.Expect(t, "Team[red]", "Team[green]", "Member[a]", "Member[b]", "IN[a red 0]")
}

func TestRefusals(t *testing.T) {
	for sources, hint := range map[string]string{
		people + "  - {url: kafka://test/people, vertices: [{tag: T, key: id}]}":                                    "one source",
		"  - {path: a.csv, vertices: [{tag: T, key: id}]}":                                                          "--follow needs",
		"  - {url: kafka://test/t, vertices: [{tag: T, key: id, duplicates: first}]}":                               "within a batch",
		"  - {url: kafka://test/t, mirror: true, vertices: [{tag: T, key: id}]}":                                    "remove `mirror`",
		"  - {url: kafka://test/t, vertices: [{tag: T, key: id, links: [{type: L, to: {tag: T, key: x, by: y}}]}]}": "`by`",
	} {
		_, err := follow.Apply(t.Context(), newMemory().graph(t, sources).Task(t), follow.Options{Forever: true})
		if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), hint) {
			t.Errorf("%s\ngives %v, want a refusal that says %q", sources, err, hint)
		}
	}
}
