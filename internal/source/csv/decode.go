package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/table"
	"github.com/idemgraph/idemgraph/internal/source/text"
)

var errRepeatedHeader = errors.New("the row holds the names of the columns: " +
	"remove it, or leave out `header:` if it is the file's own header")

var errBelowTitle = errors.New("the row that was skipped as the header is a title, " +
	"so this one may be the header or a record: remove the title")

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// decode visits the records of a block, which may be the file's last.
func (l *layout) decode(block text.Block, last bool, visit func(*source.Record) error) error {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	s.reset(l.dialect, block.Text)
	valid := utf8.Valid(block.Text)

	var record source.Record
	line, tail, footer := block.Line, len(block.Text), int64(0)
	if last && len(l.first) > 0 {
		tail -= text.TailBytes
	}
	for pos := 0; pos < len(block.Text); pos, line = s.next, line+1+s.breaks {
		if pos >= tail {
			tail, footer = len(block.Text), l.findFooter(block.Text[pos:], line)
		}
		if s.scan(pos); s.empty() {
			continue
		}
		if l.aligned {
			trim(s.cells)
		}
		if s.err != nil || len(s.cells) != l.width {
			l.fit(s)
		}
		if l.repeatsHeader(s.cells) {
			s.err = errRepeatedHeader
		}
		if line == l.belowTitle {
			s.err = errBelowTitle
		}
		if footer > 0 && line >= footer {
			if l.skipsFooter {
				break
			}
			s.err = table.ErrFooter
		}
		if !valid && !utf8.Valid(block.Text[pos:s.end]) {
			dropInvalid(s.cells)
			s.err = text.ErrNotUTF8
		}
		if len(l.nulls) > 0 {
			l.markNulls(s.cells)
		}
		record.Value.Kind, record.Value.Items = source.List, s.cells
		record.Line, record.Start, record.End, record.Err = line, pos, s.end, s.err
		if err := visit(&record); err != nil {
			return err
		}
	}
	return nil
}

// findFooter returns the line of the footer in a file's tail, or 0.
func (l *layout) findFooter(tail []byte, line int64) int64 {
	var s scanner
	s.reset(l.dialect, tail)
	var rows []table.Row
	for pos := 0; pos < len(tail); pos, line = s.next, line+1+s.breaks {
		if s.scan(pos); !s.empty() {
			rows = append(rows, table.Row{Cells: s.cellTexts(tail[pos:s.end]), Line: line})
		}
	}
	return table.FindFooter(l.first, rows, l.width)
}

// fit brings a row of another width to the table's, or says what is wrong.
func (l *layout) fit(s *scanner) {
	count := len(s.cells)
	switch {
	case errors.Is(s.err, errNeedMore):
		s.err = errOpenQuote
	case s.err != nil:
		return
	case count > l.width && (count == l.headerCells || count == l.usualCells && !slices.ContainsFunc(s.cells[l.width:], filled)):
		s.cells = s.cells[:l.width]
		return
	case count >= l.namedCells && count < l.width:
		for len(s.cells) < l.width {
			s.add(nil, false)
		}
		return
	case count > l.width:
		s.err = fmt.Errorf("the row has %d cells where %d are expected: put a cell that holds %q in quotes", count, l.width, l.delimiter)
		return
	default:
		s.err = fmt.Errorf("the row has only %d of the %d cells expected", count, l.width)
	}
	// Whatever followed a cut is missing too, so the row must not pass for a
	// reject that stands for one known record.
	if s.end == len(s.text) {
		s.cells, s.err = s.cells[:0], fmt.Errorf("the file seems cut short in its last line: %w", s.err)
	}
}

// repeatsHeader spots the header of a file that was appended to another.
func (l *layout) repeatsHeader(cells []source.Node) bool {
	names := l.header.Names
	if len(names) < 2 || len(cells) != len(names) {
		return false
	}
	// The first name is compared last: it may follow the other file's BOM.
	for i := len(names) - 1; i > 0; i-- {
		if string(cells[i].Text) != names[i] {
			return false
		}
	}
	return string(bytes.TrimPrefix(cells[0].Text, []byte("\ufeff"))) == names[0]
}

func (l *layout) markNulls(cells []source.Node) {
	for i := range cells {
		if l.nulls.Match(cells[i].Text) {
			cells[i].Kind, cells[i].Text = source.Null, nil
		}
	}
}

func trim(cells []source.Node) {
	for i := range cells {
		if text := bytes.Trim(cells[i].Text, " "); len(text) > 0 {
			cells[i].Text = text
		} else {
			cells[i] = source.Node{}
		}
	}
}

func dropInvalid(cells []source.Node) {
	for i := range cells {
		if !utf8.Valid(cells[i].Text) {
			cells[i] = source.Node{}
		}
	}
}

func filled(cell source.Node) bool { return len(bytes.TrimSpace(cell.Text)) > 0 }
