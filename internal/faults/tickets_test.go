package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
)

// ticketJob is a mirror with children, links and access.
const ticketJob = `name: tickets
space: {partitions: %d, replicas: %d}
sources:
  - path: tickets.jsonl
    mirror: true
    vertices:
      - tag: Ticket
        key: id
        props: {id: string, summary: string}
        links:
          - {type: BLOCKS, each: blocks, to: {tag: Ticket, key: $item}}
        children:
          - each: messages
            tag: Message
            type: HAS_MESSAGE
            props: {body: string}
            children:
              - {each: files, tag: File, type: HAS_FILE, key: $item, props: {name: {type: string, field: $item}}}
        access: {users: viewers, teams: groups, public: public}
`

type ticket struct {
	ID       string    `json:"id"`
	Summary  string    `json:"summary"`
	Blocks   []string  `json:"blocks"`
	Messages []message `json:"messages"`
	Viewers  []string  `json:"viewers"`
	Groups   []string  `json:"groups"`
	Public   bool      `json:"public"`
}

type message struct {
	Body  string   `json:"body"`
	Files []string `json:"files"`
}

var (
	accounts = []string{"ann", "bo", "cy", "di"}
	teams    = []string{"sales", "support"}
)

// tickets returns a version of the input. Any two versions share some records,
// differ in some, and each lack some that the other has.
func tickets(t *testing.T, version, count int) []byte {
	t.Helper()
	random := rand.New(rand.NewPCG(*seed, uint64(version)))
	// Accounts and teams outlive their grants, so every version names them all.
	records := []ticket{{ID: "root", Messages: []message{{Body: "hello", Files: []string{"a"}}}, Viewers: accounts, Groups: teams}}
	for n := range count {
		if random.IntN(5) > 0 {
			records = append(records, newTicket(n, random.IntN(3)))
		}
	}
	for i := range records[1:] {
		records[i+1].Blocks = []string{records[random.IntN(2)*i].ID}
	}
	var lines bytes.Buffer
	for _, record := range records {
		must(t, json.NewEncoder(&lines).Encode(record))
	}
	return lines.Bytes()
}

func newTicket(n, variant int) ticket {
	random := rand.New(rand.NewPCG(uint64(n), uint64(variant)))
	record := ticket{
		ID: fmt.Sprint("t", n), Summary: fmt.Sprint("variant ", variant),
		Viewers: someOf(random, accounts...), Groups: someOf(random, teams...), Public: random.IntN(3) == 0,
	}
	for _, body := range someOf(random, "asked", "answered", "thanked") {
		record.Messages = append(record.Messages, message{Body: body, Files: someOf(random, "a", "b")})
	}
	return record
}

func someOf(random *rand.Rand, all ...string) (some []string) {
	for _, one := range all {
		if random.IntN(2) == 0 {
			some = append(some, one)
		}
	}
	return some
}
