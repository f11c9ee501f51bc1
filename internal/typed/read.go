package typed

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"reflect"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

var errNilRecord = errors.New("the record is a nil pointer")

// Read passes records, whose type layout describes, to emit as chunks. A record
// is copied before its yield returns. The first error of the iterator ends the
// read and is returned, after the records before it, whose revocations count.
func Read[T any](ctx context.Context, name string, layout *Layout, records iter.Seq2[T, error], emit func(*source.Chunk) error) error {
	header := &source.Header{Width: len(layout.members)}
	for _, m := range layout.members {
		header.Names = append(header.Names, string(m.name))
	}
	w := writer{name: name, header: header, emit: emit, encode: throughPointer(reflect.TypeFor[T](), layout.encode)}
	w.begin()

	var current T
	var failure error
	reflected := reflect.ValueOf(&current).Elem()
	for current, failure = range records {
		if failure != nil {
			break
		}
		if err := cmp.Or(ctx.Err(), w.add(reflected)); err != nil {
			return err
		}
	}
	return cmp.Or(w.flush(), failure)
}

// writer cuts records into chunks.
type writer struct {
	name   string
	header *source.Header
	emit   func(*source.Chunk) error
	encode encoder

	batch *batch
	count int64
}

func (w *writer) begin() {
	w.batch = batches.Get().(*batch)
	w.batch.firstLine = w.count + 1
}

func (w *writer) add(v reflect.Value) error {
	b := w.batch
	start, firstCell := len(b.text), len(b.cells)
	w.encode(b, v)
	if b.cells[firstCell].kind == source.Null {
		b.fault = errNilRecord
	}
	w.count++
	cells := len(b.cells) - firstCell
	if len(b.text)-start > source.MaxRecordBytes || cells > source.MaxValues {
		return model.Refusef("record %d is past the limit of %d MiB or %d values: split it", w.count, source.MaxRecordBytes>>20, source.MaxValues)
	}
	b.records, b.fault = append(b.records, record{len(b.text), cells, b.fault}), nil
	if len(b.text) < source.ChunkBytes {
		return nil
	}
	err := w.flush()
	w.begin()
	return err
}

func (w *writer) flush() error {
	return w.emit(&source.Chunk{File: w.name, Header: w.header, Text: w.batch.text, Decode: w.batch.decode})
}
