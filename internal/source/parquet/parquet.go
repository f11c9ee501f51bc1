// Package parquet reads Parquet files, and of them only the columns in use.
package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/rows"
	"github.com/idemgraph/idemgraph/internal/source/table"
)

// readBufferBytes is what each column in use buffers.
const readBufferBytes = 64 << 10

// reader turns the columns of one file into rows.
type reader struct {
	name string
	file *parquet.File
	// fields has the top-level columns, with nil for those that are not read,
	// and columns the leaves below those that are.
	fields  []*field
	columns []*column
	out     *rows.Builder
	scratch []byte
}

// Read passes the rows of the Parquet file in r to emit. The header has every
// top-level column; those outside opts.Fields are null.
func Read(name string, r *io.SectionReader, opts source.Options, emit func(*source.Chunk) error) error {
	p := &reader{name: name}
	header := new(source.Header)
	if err := p.guard(func() error { return p.open(r, opts.Fields, header) }); err != nil {
		return err
	}
	p.out = rows.NewBuilder(name, header, opts.Nulls, emit)
	var line int64
	for i, group := range p.file.RowGroups() {
		if err := p.checkInflation(i); err != nil {
			return err
		}
		if err := p.readGroup(group, line); err != nil {
			return err
		}
		line += group.NumRows()
	}
	return p.out.Finish()
}

func (p *reader) open(r *io.SectionReader, wanted []string, header *source.Header) (err error) {
	p.file, err = parquet.OpenFile(r, r.Size(),
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(readBufferBytes))
	if err != nil {
		return err
	}
	if p.fields, err = parseSchema(p.file.Metadata().Schema); err != nil {
		return err
	}
	for i, f := range p.fields {
		header.Names = append(header.Names, string(f.name))
		if table.Wanted(wanted, string(f.name)) {
			p.columns = append(p.columns, f.columns...)
		} else {
			p.fields[i] = nil
		}
	}
	header.Width = len(header.Names)
	return nil
}

func (p *reader) checkInflation(group int) error {
	for _, chunk := range p.file.Metadata().RowGroups[group].Columns {
		if source.Inflated(chunk.MetaData.TotalCompressedSize, chunk.MetaData.TotalUncompressedSize) {
			return model.Refusef("%s unpacks to far more than real data does, past the limit on decompression: "+
				"if it is sound, write it with smaller row groups", p.name)
		}
	}
	return nil
}

// readGroup reads a row group that has the given number of rows before it.
func (p *reader) readGroup(group parquet.RowGroup, before int64) error {
	chunks := group.ColumnChunks()
	for _, c := range p.columns {
		c.open(chunks[c.index])
		defer c.close()
	}
	for row := range group.NumRows() {
		p.out.Begin(before + row + 1)
		if err := p.guard(p.readRow); err != nil {
			return err
		}
		if err := p.out.End(); err != nil {
			return err
		}
	}
	return p.guard(func() error {
		for _, c := range p.columns {
			if c.peek() != nil {
				return errors.New("a column has more values than there are rows")
			}
			if !errors.Is(c.err, io.EOF) {
				return c.err
			}
		}
		return nil
	})
}

func (p *reader) readRow() error {
	for _, f := range p.fields {
		if f == nil {
			p.out.Skip()
		} else if err := p.read(f, f.name); err != nil {
			return err
		}
	}
	return nil
}

// guard runs a step that decodes the file, and words its failure. The library
// panics on some damaged pages.
func (p *reader) guard(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && !errors.Is(err, model.ErrRefused) {
			err = model.Refusef("%s is cut short, damaged or not Parquet (%w): get the file again", p.name, err)
		}
	}()
	return step()
}

// read adds the next value of f to the row.
func (p *reader) read(f *field, name []byte) error {
	first := f.columns[0]
	next := first.peek()
	if next == nil {
		return first.failure()
	}
	if next.DefinitionLevel() < f.defined {
		p.out.Scalar(name, source.Null, nil)
		return f.pass()
	}
	switch f.shape {
	case scalarShape:
		var kind source.Kind
		kind, p.scratch = first.spell(p.scratch[:0], *next)
		p.out.Scalar(name, kind, p.scratch)
		first.advance()
		return nil
	case structShape:
		p.out.Open(name, source.Object)
		for _, member := range f.members {
			if err := p.read(member, member.name); err != nil {
				return err
			}
		}
		p.out.Close()
		return nil
	default:
		return p.readRepeated(f, name, next.DefinitionLevel() == f.defined)
	}
}

// readRepeated adds a list or a map that is not null.
func (p *reader) readRepeated(f *field, name []byte, empty bool) error {
	kind := source.List
	if f.shape == mapShape {
		kind = source.Object
	}
	p.out.Open(name, kind)
	defer p.out.Close()
	if empty {
		return f.pass()
	}
	first := f.columns[0]
	var key []byte
	for {
		if f.shape == mapShape {
			_, key = first.spell(key[:0], *first.peek())
			first.advance()
		}
		if err := p.read(f.members[len(f.members)-1], key); err != nil {
			return err
		}
		if err := p.out.CheckSize(); err != nil {
			return err
		}
		if next := first.peek(); next == nil || next.RepetitionLevel() < f.repeats {
			return nil
		}
	}
}
