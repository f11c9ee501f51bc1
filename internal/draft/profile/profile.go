// Package profile reads a source once, and keeps what is needed to describe it:
// the shape of its records, the types that every value fits, and a hash of each
// value, by which keys and references are tested. Nothing rests on a sample.
package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/table"
	"github.com/idemgraph/idemgraph/internal/value"
)

// Profile describes all the records of a source.
type Profile struct {
	*Table
	// Nulls are the markers that were met, and taken for null everywhere.
	Nulls []string
	// Optional are the columns that some of the source's files lack.
	Optional []string
	// Unnamed are the members that no field can name.
	Unnamed []string
	// Unreadable counts the records that would be rejects, and Fault is the first.
	Unreadable int64
	Fault      string
	// Footer is the place of the first row that looks like a total or a note, if
	// any. Such rows are left out.
	Footer string
}

// Table is the records of a source, or the items of one of their lists.
type Table struct {
	Rows int64
	// Columns are in the order in which they were met, with objects flattened.
	Columns []*Column
	// Lists are the members that hold nothing but lists.
	Lists []*Column

	pool *extsort.Pool
	root *Column
	// wholes has a hash of each whole row.
	wholes hashes
	depth  int
}

// scan is one reading of a source.
type scan struct {
	Profile
	// named is true if the records are the values of an object.
	named   bool
	columns int
	err     error

	file   string
	line   int64
	header *source.Header
	origin value.Origin
	// cells has the column of each cell under header, and headers counts those met.
	cells   []*Column
	headers int
}

// Read profiles a source. If named is set, the name that each record has in its
// object becomes the column $key. What does not fit in memory goes to pool, which
// must stay open while the profile is used.
func Read(ctx context.Context, src source.Source, named bool, pool *extsort.Pool) (*Profile, error) {
	s := &scan{named: named}
	s.Table = newTable(pool, 0)
	if _, err := src.Read(ctx, "", s.chunk); err != nil {
		return nil, err
	}
	s.finish(s.Table)
	return &s.Profile, s.err
}

func newTable(pool *extsort.Pool, depth int) *Table {
	t := &Table{pool: pool, depth: depth}
	t.root = &Column{Field: ItemField, table: t}
	return t
}

func (s *scan) chunk(chunk *source.Chunk) error {
	if s.file = chunk.File; chunk.Header != s.header {
		if err := s.bind(chunk.Header); err != nil {
			return err
		}
	}
	return chunk.Decode(func(record *source.Record) error {
		switch s.line = record.Line; {
		case errors.Is(record.Err, table.ErrFooter):
			s.Footer = cmp.Or(s.Footer, s.place())
		case record.Err != nil:
			if s.Unreadable++; s.Fault == "" {
				s.Fault = fmt.Sprintf("%s: %v", s.place(), record.Err)
			}
		case record.Tombstone:
		case s.header != nil:
			s.row(record.Value.Items)
		default:
			s.record(&record.Value)
		}
		return s.err
	})
}

func (s *scan) place() string { return fmt.Sprintf("%s:%d", s.file, s.line) }

// bind finds or makes the column of each cell.
func (s *scan) bind(header *source.Header) error {
	if s.header, s.cells = header, nil; header == nil {
		return nil
	}
	if len(header.Names) > maxColumns {
		return model.Refusef("%s has %d columns, and a job can be drafted for at most %d", s.file, len(header.Names), maxColumns)
	}
	if s.origin = value.Cell; header.Delimiter == ';' {
		s.origin = value.SemicolonCell
	}
	s.headers++
	for i, name := range header.Names {
		field := name
		if !nameable(name) || slices.Index(header.Names, name) < i || slices.Contains(header.Names[i+1:], name) {
			field = strconv.Itoa(i)
		}
		c := s.root.byName[field]
		if c == nil {
			c = s.addMember(s.root, field)
			c.Name = name
		}
		c.headers++
		s.cells = append(s.cells, c)
	}
	return nil
}

// nameable reports whether a field can consist of the name.
func nameable(name string) bool {
	head, _, _ := strings.Cut(name, ".")
	return strings.TrimSpace(head) != "" && !slices.Contains([]string{ItemField, KeyField, "$index", "$parent"}, head)
}

func (s *scan) row(cells []source.Node) {
	var whole uint64
	for i, c := range s.cells[:min(len(cells), len(s.cells))] {
		whole += mix(s.add(c, &cells[i]), c.salt)
	}
	s.endRow(s.Table, whole)
}

func (s *scan) record(node *source.Node) {
	var whole uint64
	if s.named {
		key := s.root.byName[KeyField]
		if key == nil {
			key = s.addMember(s.root, KeyField)
			key.Name = "key"
		}
		whole = s.add(key, &source.Node{Kind: source.String, Text: node.Name})
	}
	s.endRow(s.Table, mix(s.add(s.root, node), whole))
}

func (s *scan) endRow(t *Table, whole uint64) {
	s.keep(t.wholes.set(t.pool, t.Rows, whole))
	t.Rows++
}

func (s *scan) keep(err error) {
	if s.err == nil {
		s.err = err
	}
}

// finish sorts a table's columns into values and lists.
func (s *scan) finish(t *Table) {
	s.keep(t.wholes.flush(t.pool))
	var visit func(c *Column)
	visit = func(c *Column) {
		if c.headers > 0 && c.headers < s.headers {
			s.Optional = append(s.Optional, c.Field)
		}
		switch {
		case c.flattens():
			for _, member := range c.members {
				visit(member)
			}
			return
		case c.headers > 0 && c.Name == "" && !c.scalars:
			// A margin beside the table has no name and no value.
		case c.repeats():
			t.Lists = append(t.Lists, c)
			s.finish(c.Items)
		default:
			t.Columns, c.Items = append(t.Columns, c), nil
		}
		s.keep(c.hashes.flush(t.pool))
	}
	if t.Rows > 0 || len(t.root.members) > 0 {
		visit(t.root)
	}
}
