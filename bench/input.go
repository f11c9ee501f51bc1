package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"

	"github.com/idemgraph/idemgraph/internal/workload"
)

// input is a way to write the workload into a folder.
type input struct {
	name  string
	write func(spec workload.Spec, dir string) error
}

// dir returns the input's folder, written on first need.
func (in input) dir(t *trial) string { return in.written(t, t.spec) }

// tiny returns a folder with a hundred people in the same form.
func (in input) tiny(t *trial) string {
	return in.written(t, workload.Spec{People: 100, Seed: t.spec.Seed})
}

func (in input) written(t *trial, spec workload.Spec) string {
	dir := filepath.Join(t.dir, fmt.Sprintf("%s-%d-%d", in.name, spec.People, spec.Seed))
	if _, err := os.Stat(dir); err != nil && t.err == nil {
		if t.err = in.write(spec, dir+".new"); t.err == nil {
			t.err = os.Rename(dir+".new", dir)
		}
	}
	return dir
}

var (
	flat    = input{"flat", workload.Spec.Write}
	changed = input{"changed", func(spec workload.Spec, dir string) error {
		spec.Changed = 0.01
		return spec.Write(dir)
	}}
	// thinned has the same people, and only the first half of their edges.
	thinned = input{"thinned", func(spec workload.Spec, dir string) error {
		spec.Kept = 0.5
		return spec.Write(dir)
	}}
	// nested is JSON Lines with as many elements as flat: two children a record.
	nested = tickets("nested", func(spec workload.Spec) (records, messages int) { return spec.People, 2 })
	// broad has as many again, in records of 100,000 children.
	broad = tickets("broad", func(spec workload.Spec) (records, messages int) {
		messages = min(100_000, spec.People)
		return 5 * spec.People / (2 * messages), messages
	})
	// hub has as many edges as flat, all leaving four vertices.
	hub = input{"hub", func(spec workload.Spec, dir string) error {
		spec.Hubs = true
		return spec.Write(dir)
	}}
)

const ticketJob = `name: social
space: {partitions: 100}
sources:
  - path: tickets.jsonl
    vertices:
      - tag: ticket
        key: id
        props: {subject: string, opened: datetime}
        children:
          - {each: messages, tag: message, type: has_message, props: {body: string, score: int}}
`

func tickets(name string, size func(workload.Spec) (records, messages int)) input {
	return input{name, func(spec workload.Spec, dir string) error {
		var messages int
		spec.People, messages = size(spec)
		return workload.WriteFile(filepath.Join(dir, "tickets.jsonl"), func(out *bufio.Writer) {
			for p := range spec.EachPerson {
				fmt.Fprintf(out, `{"id":%q,"subject":%q,"opened":%q,"messages":[`, p.ID, p.Name, p.Joined.Format("2006-01-02T15:04:05Z"))
				for i := range messages {
					fmt.Fprintf(out, `%s{"body":"%d from %s","score":%d}`, ","[:min(i, 1)], i, p.Email, p.Age+i)
				}
				fmt.Fprintln(out, "]}")
			}
		})
	}}
}
