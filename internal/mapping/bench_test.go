package mapping_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/source"
)

const (
	peopleData  = "id,name,age,email,joined\nuser-2654435761,Émile O'Brien,41,p8f3a91c2d0@example.com,2014-03-09T17:21:44\n"
	peopleProps = "props: {id: string, name: string, age: int, email: string, joined: datetime}"
)

var hotPaths = []struct {
	name, source, data string
	allocates          bool
}{
	{"people", "- {path: in.csv, vertices: [{tag: Person, key: id, " + peopleProps + "}]}", peopleData, false},
	{"follows", "- {path: in.csv, edges: [{type: FOLLOWS, from: {tag: Person, key: src}, to: {tag: Person, key: dst}, props: {since: int, weight: double}}]}",
		"src,dst,since,weight\nuser-2654435761,user-5308871522,2019,0.4172\n", false},
	{"where", `- {path: in.csv, vertices: [{tag: Person, key: id, where: 'age > 20 && name != "x"', ` + peopleProps + "}]}", peopleData, true},
	{"ticket of 10 messages", ticketSource, ticketData(10), false},
	{"ticket of 100000 messages", ticketSource, ticketData(100000), true},
}

const ticketSource = `- path: in.jsonl
  vertices:
  - tag: Ticket
    key: id
    links: [{type: TAGGED, each: labels, to: {tag: Label, key: $item}, dangling: stub}]
    children: [{each: messages, tag: Message, type: HAS, key: body, props: {body: string, time: datetime}}]
    access: {users: viewers, public: open}`

func ticketData(messages int) string {
	list := make([]string, messages)
	for i := range list {
		list[i] = fmt.Sprintf(`{"body":"message %d","time":"2024-02-29T12:00:00Z"}`, i)
	}
	return `{"id":"T-1","labels":["a","b"],"viewers":["bo","al"],"open":false,"messages":[` + strings.Join(list, ",") + "]}\n"
}

// withRecord passes use a function that maps the one record of data.
func withRecord(t testing.TB, text, data string, use func(mapOnce func())) {
	j, p := mustCompile(t, hashed+text, nil)
	m := p.NewMapper()
	err := read(j, 0, data, func(chunk *source.Chunk) error {
		if err := m.Bind(0, chunk); err != nil {
			return err
		}
		return chunk.Decode(func(rec *source.Record) error {
			use(func() {
				if facts, err := m.Map(rec); err != nil || len(facts) != 1 || facts[0].Reason != "" {
					t.Fatal(facts, err)
				}
			})
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestHotPathsAllocateNothing(t *testing.T) {
	for _, c := range hotPaths {
		if c.allocates {
			continue
		}
		withRecord(t, c.source, c.data, func(mapOnce func()) {
			if n := testing.AllocsPerRun(100, mapOnce); n != 0 {
				t.Errorf("%s: %v allocations for each record", c.name, n)
			}
		})
	}
}

func BenchmarkMap(b *testing.B) {
	for _, c := range hotPaths {
		b.Run(c.name, func(b *testing.B) {
			withRecord(b, c.source, c.data, func(mapOnce func()) {
				b.ReportAllocs()
				for b.Loop() {
					mapOnce()
				}
			})
		})
	}
}
