// Package rows builds chunks for formats that are not text. Each row is kept as
// typed cells for Decode, and as a line of JSON for the rejects file.
package rows

import (
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// batch is the content of one chunk.
type batch struct {
	json []byte
	// entries are the nodes in the order written, and texts their names and
	// texts, one after the other.
	entries []entry
	texts   []byte
	rows    []row
	nodes   []source.Node
}

type entry struct {
	kind    source.Kind
	nameLen int32
	// size is the length of a scalar's text, or the number of members.
	size int32
}

type row struct {
	line       int64
	start, end int
	// entries is how many the row has, its own among them.
	entries int
	err     error
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// Builder turns the rows of one file into chunks. A row is Begin, one value for
// each column, and End. A value is Skip, Scalar, or Open, its members and Close.
type Builder struct {
	file   string
	header *source.Header
	nulls  source.NullMarkers
	emit   func(*source.Chunk) error

	*batch
	row row
	// open has the entries of the row and of the containers not yet closed.
	open    []int
	emitted bool
}

// NewBuilder returns a Builder that passes its chunks to emit.
func NewBuilder(file string, header *source.Header, nulls []string, emit func(*source.Chunk) error) *Builder {
	return &Builder{file: file, header: header, nulls: nulls, emit: emit, batch: batches.Get().(*batch)}
}

// Begin starts the row that has the number line.
func (b *Builder) Begin(line int64) {
	b.row = row{line: line, start: len(b.json)}
	b.open = append(b.open[:0], len(b.entries))
	b.entries = append(b.entries, entry{kind: source.Object})
	b.json = append(b.json, '{')
}

// Skip adds a column that the job does not read.
func (b *Builder) Skip() {
	b.entries[b.open[0]].size++
	b.entries = append(b.entries, entry{})
}

// Scalar adds a value. name is ignored in a List.
func (b *Builder) Scalar(name []byte, kind source.Kind, text []byte) {
	isText := kind == source.String || kind == source.Cell
	if isText && !utf8.Valid(text) {
		b.Reject(fmt.Errorf("the text of %q is not valid UTF-8", name))
		kind = source.Null
	}
	if kind == source.Null || kind != source.Bool && b.nulls.Match(text) {
		b.add(name, source.Null, nil)
		b.json = append(b.json, "null"...)
		return
	}
	b.add(name, kind, text)
	if isText {
		b.json = appendQuoted(b.json, text)
	} else {
		b.json = append(b.json, text...)
	}
}

// Open adds a List or an Object. name is ignored in a List.
func (b *Builder) Open(name []byte, kind source.Kind) {
	b.add(name, kind, nil)
	b.open = append(b.open, len(b.entries)-1)
	b.json = append(b.json, brackets(kind)[0])
}

// Close ends the List or Object that was opened last.
func (b *Builder) Close() {
	last := len(b.open) - 1
	b.json = append(b.json, brackets(b.entries[b.open[last]].kind)[1])
	b.open = b.open[:last]
}

func (b *Builder) add(name []byte, kind source.Kind, text []byte) {
	parent := &b.entries[b.open[len(b.open)-1]]
	parent.size++
	if last := b.json[len(b.json)-1]; last != '{' && last != '[' {
		b.json = append(b.json, ',')
	}
	if parent.kind == source.Object {
		b.json = append(appendQuoted(b.json, name), ':')
	}
	if parent.kind != source.Object || len(b.open) == 1 {
		name = nil
	}
	b.texts = append(append(b.texts, name...), text...)
	b.entries = append(b.entries, entry{kind: kind, nameLen: int32(len(name)), size: int32(len(text))})
}

// Reject makes the row a reject. The first reason stands.
func (b *Builder) Reject(reason error) {
	if b.row.err == nil {
		b.row.err = reason
	}
}

// CheckSize refuses a row that has grown past the limits on a record. Callers
// check as they add to a list, whose length is not bounded otherwise.
func (b *Builder) CheckSize() error {
	if len(b.json)-b.row.start > source.MaxRecordBytes || len(b.entries)-b.open[0] > source.MaxValues {
		return model.Refusef("%s: row %d is past the limit of %d MiB or %d values in a record: split it",
			b.file, b.row.line, source.MaxRecordBytes>>20, source.MaxValues)
	}
	return nil
}

// End finishes the row.
func (b *Builder) End() error {
	if err := b.CheckSize(); err != nil {
		return err
	}
	b.entries[b.open[0]].kind = source.List
	b.json = append(b.json, '}', '\n')
	b.row.end, b.row.entries = len(b.json)-1, len(b.entries)-b.open[0]
	b.rows = append(b.rows, b.row)
	if len(b.json) < source.ChunkBytes && len(b.entries) < source.ChunkBytes/4 {
		return nil
	}
	err := b.flush()
	b.batch = batches.Get().(*batch)
	return err
}

// Finish emits the last rows, or the header alone if there were none.
func (b *Builder) Finish() error {
	if b.emitted && len(b.rows) == 0 {
		return nil
	}
	return b.flush()
}

func (b *Builder) flush() error {
	b.emitted = true
	return b.emit(&source.Chunk{File: b.file, Header: b.header, Text: b.json, Decode: b.decode})
}

func (b *batch) decode(visit func(*source.Record) error) error {
	defer func() {
		b.json, b.entries, b.texts, b.rows = b.json[:0], b.entries[:0], b.texts[:0], b.rows[:0]
		batches.Put(b)
	}()
	r := replay{entries: b.entries, texts: b.texts}
	var record source.Record
	for _, row := range b.rows {
		b.nodes = slices.Grow(b.nodes[:0], row.entries)
		r.free = b.nodes[:row.entries]
		r.next(&record.Value)
		record.Line, record.Start, record.End, record.Err = row.line, row.start, row.end, row.err
		if err := visit(&record); err != nil {
			return err
		}
	}
	return nil
}

// replay is what is left of a batch, and of the nodes for the current row.
type replay struct {
	entries []entry
	texts   []byte
	free    []source.Node
}

func (r *replay) next(node *source.Node) {
	e := r.entries[0]
	r.entries = r.entries[1:]
	*node = source.Node{Kind: e.kind, Name: r.take(e.nameLen)}
	if e.kind != source.List && e.kind != source.Object {
		node.Text = r.take(e.size)
		return
	}
	node.Items, r.free = r.free[:e.size:e.size], r.free[e.size:]
	for i := range node.Items {
		r.next(&node.Items[i])
	}
}

func (r *replay) take(n int32) []byte {
	text := r.texts[:n:n]
	r.texts = r.texts[n:]
	return text
}

func brackets(kind source.Kind) string {
	if kind == source.Object {
		return "{}"
	}
	return "[]"
}

func appendQuoted(dst, text []byte) []byte {
	// The only error is for invalid UTF-8, which is replaced.
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}
