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
	r := replay{batch: b, cells: b.cells, layouts: b.layouts}
	current := source.Record{Line: b.firstLine}
	for _, rec := range b.records {
		b.nodes = slices.Grow(b.nodes[:0], rec.cells)
		r.free = b.nodes[:rec.cells]
		r.next(&current.Value)
		// Under a header a record is a list, whose fields are found once and for all.
		current.Value.Kind = source.List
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

// replay is what is left of a batch, and of the nodes for the current record.
type replay struct {
	batch   *batch
	cells   []cell
	layouts []*Layout
	free    []source.Node
}

func (r *replay) next(node *source.Node) {
	c := r.cells[0]
	r.cells = r.cells[1:]
	node.Kind, node.Text, node.Name, node.Items = c.kind, nil, nil, nil
	switch {
	case c.kind == source.List || c.kind == source.Object:
		r.members(node, c)
	case c.escaped:
		node.Text = slices.Clip(r.batch.unescaped[c.start:][:c.size])
	default:
		node.Text = slices.Clip(r.batch.text[c.start:][:c.size])
	}
}

func (r *replay) members(node *source.Node, c cell) {
	var layout *Layout
	if c.kind == source.Object {
		layout, r.layouts = r.layouts[0], r.layouts[1:]
	}
	node.Items, r.free = r.free[:c.size:c.size], r.free[c.size:]
	for i := range node.Items {
		if r.next(&node.Items[i]); layout != nil {
			node.Items[i].Name = layout.members[i].name
		}
	}
}
