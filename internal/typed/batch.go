package typed

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/idemgraph/idemgraph/internal/source"
)

// batch is the content of one chunk: its records as JSON, which is what a reject
// shows, and where each value lies in that, so that nothing is parsed again. It
// shares no memory with the structs that it was made from.
type batch struct {
	text []byte
	// cells has the values in the order written, and layouts those of the objects.
	cells   []cell
	layouts []*Layout
	// unescaped holds the strings that JSON spells with escapes.
	unescaped []byte

	// records start at firstLine. fault is that of the record being written.
	records   []record
	firstLine int64
	fault     error

	nodes []source.Node
}

type cell struct {
	kind    source.Kind
	escaped bool
	// size is the length of a scalar's text, or the number of members.
	start, size uint32
}

type record struct {
	end, cells int
	fault      error
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) open(kind source.Kind, members int, bracket byte) {
	b.cells = append(b.cells, cell{kind: kind, size: uint32(members)})
	b.text = append(b.text, bracket)
}

// literal adds a scalar. extended is b.text with the scalar's text appended.
func (b *batch) literal(kind source.Kind, extended []byte) {
	b.cells = append(b.cells, cell{kind: kind, start: uint32(len(b.text)), size: uint32(len(extended) - len(b.text))})
	b.text = extended
}

func (b *batch) null() {
	b.cells = append(b.cells, cell{})
	b.text = append(b.text, "null"...)
}

var errNotUTF8 = errors.New("the text is not valid UTF-8")

func (b *batch) string(name, s string) {
	if isPlain(s) {
		b.cells = append(b.cells, cell{kind: source.String, start: uint32(len(b.text) + 1), size: uint32(len(s))})
		b.text = append(append(append(b.text, '"'), s...), '"')
		return
	}
	if !utf8.ValidString(s) {
		b.unreadable(name, errNotUTF8)
		return
	}
	b.cells = append(b.cells, cell{kind: source.String, escaped: true, start: uint32(len(b.unescaped)), size: uint32(len(s))})
	b.unescaped = append(b.unescaped, s...)
	// The only error is for invalid UTF-8.
	b.text, _ = jsontext.AppendQuote(b.text, b.unescaped[len(b.unescaped)-len(s):])
}

// isPlain reports whether s is ASCII that JSON quotes as it is.
func isPlain(s string) bool {
	for i := range len(s) {
		if c := s[i]; c-' ' > '~'-' ' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// unreadable adds a value that makes its record a reject.
func (b *batch) unreadable(name string, err error) {
	if b.null(); b.fault == nil {
		b.fault = fmt.Errorf("field %q: %w", name, err)
	}
}

// decode is the batch's Chunk.Decode.
func (b *batch) decode(visit func(*source.Record) error) error {
	defer b.recycle()
	r := replay{batch: b}
	current := source.Record{Line: b.firstLine}
	for _, rec := range b.records {
		b.nodes, r.node = slices.Grow(b.nodes[:0], rec.cells)[:rec.cells], 1
		r.fill(b.nodes[:1], nil)
		// Under a header a record is a list, whose fields are found once and for all.
		current.Value = source.Node{Kind: source.List, Items: b.nodes[0].Items}
		current.Start, current.End, current.Err = current.End, rec.end, rec.fault
		if err := visit(&current); err != nil {
			return err
		}
		current.Line++
	}
	return nil
}

func (b *batch) recycle() {
	*b = batch{text: b.text[:0], cells: b.cells[:0], layouts: b.layouts[:0], unescaped: b.unescaped[:0], records: b.records[:0], nodes: b.nodes}
	batches.Put(b)
}

// replay is a batch with the positions of its next cell, layout and free node.
type replay struct {
	*batch
	cell, layout, node int
}

// fill gives nodes the next values. layout, unless it is nil, names them.
func (r *replay) fill(nodes []source.Node, layout *Layout) {
	for i := range nodes {
		node, c := &nodes[i], r.cells[r.cell]
		r.cell++
		text := r.text
		if c.escaped {
			text = r.unescaped
		}
		if node.Kind, node.Name = c.kind, nil; layout != nil {
			node.Name = layout.members[i].name
		}
		if c.kind != source.List && c.kind != source.Object {
			node.Text, node.Items = text[c.start:c.start+c.size:c.start+c.size], nil
			continue
		}
		var inner *Layout
		if c.kind == source.Object {
			inner = r.layouts[r.layout]
			r.layout++
		}
		node.Text, node.Items = nil, slices.Clip(r.nodes[r.node:][:c.size])
		r.node += int(c.size)
		r.fill(node.Items, inner)
	}
}
