// Package csv reads delimited text. Unlike encoding/csv it tells "" from an
// empty cell, keeps CRLF inside a cell, and loses only one line to a bad quote.
package csv

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/text"
)

// Read passes the rows of the UTF-8 text in r to emit. It emits no chunk for a
// file that has no header to give and no row.
func Read(file string, r io.Reader, opts source.Options, emit func(*source.Chunk) error) error {
	window := text.NewWindow(file, r)
	defer window.Close()
	shape, err := readLayout(file, window, opts)
	if err != nil || shape == nil {
		return err
	}

	emitted := false
	emitBlock := func(block text.Block) error {
		emitted = true
		last := window.AtEOF() && len(window.Bytes()) == 0
		return emit(&source.Chunk{
			File: file, Header: shape.header, Text: block.Text, Offset: block.Offset,
			Decode: func(visit func(*source.Record) error) error {
				defer block.Release()
				return shape.decode(block, last, visit)
			},
		})
	}
	var s scanner
	if err := window.Split(func() int { return wholeRows(&s, shape.dialect, window) }, emitBlock); err != nil || emitted {
		return err
	}
	return emitBlock(text.Block{})
}

// wholeRows returns the length of about a chunk of whole rows at the start of
// the window, or 0 if the first row's end is not in sight. It parses only the
// lines that may end inside a quoted cell.
func wholeRows(s *scanner, d dialect, window *text.Window) int {
	held, limit := window.Bytes(), window.WholeLines()
	if bytes.IndexByte(held[:limit], '"') < 0 {
		return limit
	}
	s.reset(d, held)
	pos := 0
	for pos < limit {
		end, next := s.lines.End(pos)
		if quotes := bytes.Count(held[pos:end], []byte{'"'}); quotes%2 == 1 || d.lazy && quotes > 0 {
			s.scan(pos)
			if s.unsettled(window) && (pos > 0 || !window.Full()) {
				break
			}
			next = s.next
		}
		pos = next
	}
	return pos
}

// unsettled reports whether the rest of the file could change the last row.
func (s *scanner) unsettled(window *text.Window) bool {
	return !window.AtEOF() && (errors.Is(s.err, errNeedMore) || s.reach >= len(s.text)-len(s.delimiter))
}

// Delimiter returns the text that the delimiter option stands for, which is
// empty if the option is.
func Delimiter(option string) (string, error) {
	switch {
	case option == `\t`, strings.EqualFold(option, "tab"):
		return "\t", nil
	case strings.ContainsAny(option, "\"\r\n"):
		return "", model.Refusef("the delimiter %q holds a quote or a line end", option)
	}
	return option, nil
}
