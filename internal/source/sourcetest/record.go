package sourcetest

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/source"
)

// Record is a copy of a source.Record, with what its chunk says of it.
type Record struct {
	source.Record
	File   string
	Header *source.Header
	// Text is the record's original text.
	Text string
}

// Read returns all the records of src, and those before the error if it fails.
func Read(ctx context.Context, src source.Source) ([]Record, source.Summary, error) {
	var summary source.Summary
	records, err := Collect(func(emit func(*source.Chunk) error) (err error) {
		summary, err = src.Read(ctx, "", emit)
		return err
	})
	return records, summary, err
}

// Collect returns the records of the chunks that read emits. It decodes them
// only afterwards, last first, so that a chunk that leans on the reader's memory
// or on another chunk shows.
func Collect(read func(emit func(*source.Chunk) error) error) ([]Record, error) {
	var chunks []*source.Chunk
	readErr := read(func(chunk *source.Chunk) error {
		chunks = append(chunks, chunk)
		return nil
	})
	decoded := make([][]Record, len(chunks))
	for i, chunk := range slices.Backward(chunks) {
		previous := -1
		err := chunk.Decode(func(r *source.Record) error {
			if r.Start <= previous || r.End < r.Start || r.End > len(chunk.Text) {
				return fmt.Errorf("line %d is at %d to %d of a chunk of %d bytes, after one at %d",
					r.Line, r.Start, r.End, len(chunk.Text), previous)
			}
			previous = r.Start
			record := Record{Record: *r, File: chunk.File, Header: chunk.Header, Text: string(chunk.Text[r.Start:r.End])}
			record.Value = clone(r.Value)
			decoded[i] = append(decoded[i], record)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Concat(decoded...), readErr
}

// Field returns the column or member of that name, which is Null if absent.
func (r Record) Field(name string) source.Node {
	for i, item := range r.Value.Items {
		if r.nameOf(i) == name {
			return item
		}
	}
	return source.Node{}
}

func (r Record) nameOf(i int) string {
	if r.Header != nil && i < len(r.Header.Names) {
		return r.Header.Names[i]
	}
	return string(r.Value.Items[i].Name)
}

// String spells the record's value as Spell does. A sound row that has names is
// spelt as an object.
func (r Record) String() string {
	if r.Header == nil || r.Header.Names == nil || r.Err != nil {
		return Spell(r.Value)
	}
	object := source.Node{Kind: source.Object, Items: slices.Clone(r.Value.Items)}
	for i := range object.Items {
		object.Items[i].Name = []byte(r.nameOf(i))
	}
	return Spell(object)
}

// Spell writes a node for comparison, as in {id:1 tags:["a" null]}.
func Spell(node source.Node) string {
	items := make([]string, len(node.Items))
	for i, item := range node.Items {
		if items[i] = Spell(item); node.Kind == source.Object {
			items[i] = string(item.Name) + ":" + items[i]
		}
	}
	switch node.Kind {
	case source.Null:
		return "null"
	case source.Cell, source.String:
		return strconv.Quote(string(node.Text))
	case source.List:
		return "[" + strings.Join(items, " ") + "]"
	case source.Object:
		return "{" + strings.Join(items, " ") + "}"
	}
	return string(node.Text)
}

// Transcript gives a line for each record: its line number, its value, and after
// "!" the first few words of the reason for rejecting it.
func Transcript(records []Record) string {
	var b strings.Builder
	for _, r := range records {
		fmt.Fprintf(&b, "%d %s", r.Line, r)
		if r.Err != nil {
			cause, _, _ := strings.Cut(r.Err.Error(), ":")
			b.WriteString(" ! " + cause)
		}
		b.WriteByte('\n')
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func clone(node source.Node) source.Node {
	node.Text, node.Name, node.Items = bytes.Clone(node.Text), bytes.Clone(node.Name), slices.Clone(node.Items)
	for i := range node.Items {
		node.Items[i] = clone(node.Items[i])
	}
	return node
}
