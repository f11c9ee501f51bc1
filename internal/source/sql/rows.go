package sql

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/json"
)

// kind says how a cell's text is spelt. The numbers are stored in positions.
type kind uint8

const (
	null kind = iota
	text
	number
	// boolean is t or f.
	boolean
	// localTime is 2006-01-02 15:04:05, and utcTime the same, perhaps with +00.
	localTime
	utcTime
	// binary is raw bytes, and hexBinary their hex digits after \x.
	binary
	hexBinary
	// bits is an unsigned big-endian integer.
	bits
	document
	// arrayOf is added to the kind of a PostgreSQL array's elements.
	arrayOf kind = 0x80
)

// cell is a value as the database sent it, valid until the next row.
type cell struct {
	Kind kind   `json:"kind"`
	Text []byte `json:"text"`
}

var (
	errNotUTF8  = errors.New("it is not valid UTF-8: convert it in the query")
	errTooLarge = fmt.Errorf("the row is larger than the limit of %d MiB: leave its large columns out of the query", source.MaxRecordBytes>>20)
)

// block is the memory of a chunk: rows of cells with a tab or a line end after each.
type block struct {
	text  []byte
	cells []span
	// firstRow is the number of the first row, from 1.
	firstRow int64
}

type span struct {
	end  int
	kind kind
}

var blocks = sync.Pool{New: func() any { return new(block) }}

// chunker gathers rows into chunks. It only copies, and leaves the rest to Decode.
type chunker struct {
	file  string
	nulls source.NullMarkers
	emit  func(*source.Chunk) error

	header  source.Header
	block   *block
	rows    int64
	emitErr error
}

func (c *chunker) head(names []string) {
	c.header = source.Header{Names: names, Width: len(names)}
	c.start()
}

func (c *chunker) start() {
	b := blocks.Get().(*block)
	b.text, b.cells, b.firstRow = b.text[:0], b.cells[:0], c.rows+1
	c.block = b
}

func (c *chunker) add(row []cell) error {
	if len(c.block.text) >= source.ChunkBytes {
		if err := c.finish(); err != nil {
			return err
		}
		c.start()
	}
	b := c.block
	for i, value := range row {
		b.text = append(b.text, value.Text...)
		b.cells = append(b.cells, span{len(b.text), value.Kind})
		if i < len(row)-1 {
			b.text = append(b.text, '\t')
		}
	}
	b.text = append(b.text, '\n')
	c.rows++
	return nil
}

// finish emits the rows that are left, or the header if there were none at all.
func (c *chunker) finish() error {
	b := c.block
	c.emitErr = c.emit(&source.Chunk{File: c.file, Header: &c.header, Text: b.text, Decode: func(visit func(*source.Record) error) error {
		defer blocks.Put(b)
		return (&decoder{names: c.header.Names, nulls: c.nulls}).decode(b, visit)
	}})
	return c.emitErr
}

// decoder turns cells into nodes.
type decoder struct {
	names []string
	nulls source.NullMarkers
	// spelt has the texts of one row that are not as the database sent them.
	spelt []byte
	// parsers has one for each document of a row, since each owns its result.
	parsers   []*json.Parser
	documents int
	arrays    arrayParser
}

func (d *decoder) decode(b *block, visit func(*source.Record) error) error {
	nodes := make([]source.Node, len(d.names))
	record := source.Record{Value: source.Node{Kind: source.List, Items: nodes}, Line: b.firstRow}
	start := 0
	for cells := b.cells; len(cells) > 0; cells = cells[len(nodes):] {
		record.Start, record.End, record.Err = start, cells[len(nodes)-1].end, nil
		if record.End-record.Start > source.MaxRecordBytes {
			record.Err = errTooLarge
		}
		d.spelt, d.documents = d.spelt[:0], 0
		for i, s := range cells[:len(nodes)] {
			if err := d.fill(&nodes[i], s.kind, b.text[start:s.end]); err != nil && record.Err == nil {
				record.Err = fmt.Errorf("column %s: %w", d.names[i], err)
			}
			start = s.end + 1
		}
		if err := visit(&record); err != nil {
			return err
		}
		record.Line++
	}
	return nil
}

var trueText, falseText, inf, negativeInf = []byte("true"), []byte("false"), []byte("Inf"), []byte("-Inf")

// fill makes node the value of a cell, or Null after an error.
func (d *decoder) fill(node *source.Node, k kind, raw []byte) (err error) {
	node.Kind, node.Text, node.Items = source.String, raw, nil
	mark := len(d.spelt)
	switch k {
	case null:
		*node = source.Node{}
		return nil
	case text:
		if !utf8.Valid(raw) {
			*node = source.Node{}
			return errNotUTF8
		}
	case number:
		node.Kind = source.Number
		switch string(raw) {
		case "Infinity", "+Inf":
			node.Text = inf
		case "-Infinity":
			node.Text = negativeInf
		}
	case boolean:
		node.Kind, node.Text = source.Bool, falseText
		if string(raw) == "t" {
			node.Text = trueText
		}
	case localTime, utcTime:
		// What has no time of day, such as infinity, is left for the type to reject.
		if date, clock, ok := bytes.Cut(bytes.TrimSuffix(raw, []byte("+00")), []byte(" ")); ok {
			d.spelt = append(append(append(d.spelt, date...), 'T'), clock...)
			if k == utcTime {
				d.spelt = append(d.spelt, 'Z')
			}
			node.Text = d.spelt[mark:]
		}
	case binary:
		d.spelt = hex.AppendEncode(d.spelt, raw)
		node.Text = d.spelt[mark:]
	case hexBinary:
		node.Text = bytes.TrimPrefix(raw, []byte(`\x`))
	case bits:
		d.spelt = appendBits(d.spelt, raw)
		node.Kind, node.Text = source.Number, d.spelt[mark:]
	case document:
		if d.documents == len(d.parsers) {
			d.parsers = append(d.parsers, &json.Parser{Nulls: d.nulls})
		}
		d.documents++
		*node, err = d.parsers[d.documents-1].Parse(raw)
		return err
	default:
		*node, err = d.arrays.parse(raw, func(element *source.Node, raw []byte) error { return d.fill(element, k&^arrayOf, raw) })
		return err
	}
	if node.Kind != source.Bool && d.nulls.Match(node.Text) {
		*node = source.Node{}
	}
	return nil
}
