package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/text"
)

var (
	errStrayQuote = errors.New("a quote is out of place: put the cell in quotes and double the quotes inside it, or set `lazy_quotes: true`")
	errOpenQuote  = errors.New("a quote is opened and never closed")
	errTooWide    = fmt.Errorf("the row has more cells than the limit of %d", source.MaxColumns)
	// errNeedMore means that the text ends inside a quoted cell.
	errNeedMore = errors.New("the row goes on past the text")
)

// maxLazyQuotes bounds the misplaced quotes in a row of several lines. Without
// it, each line of a file could start a scan of all the rest.
const maxLazyQuotes = 64

// dialect is how a file spells its rows.
type dialect struct {
	delimiter []byte
	comment   []byte
	lazy      bool
	// padded is true when a blank that belongs to no cell follows each delimiter.
	padded bool
	// width is the number of cells in a sound row, or 0 while it is unknown.
	width int
}

// row is what the scanner found at one position. It has no cells if it is a
// comment, and after an error it has those that came before the fault.
type row struct {
	cells []source.Node
	// end is where the row's text ends, and next where the following row starts.
	end, next int
	// reach is how far the scanner looked.
	reach int
	// breaks is the number of line ends inside the row.
	breaks int64
	err    error
}

// scanner parses the rows of a text, in order.
type scanner struct {
	dialect
	text   []byte
	lines  text.Lines
	quotes text.Finder
	// row is the last one scanned. It is valid until the next scan.
	row
	unescaped []byte
}

func (s *scanner) reset(d dialect, content []byte) {
	s.dialect, s.text = d, content
	s.lines, s.quotes = text.NewLines(content), text.NewFinder(content, '"')
}

// scan parses the row that starts at pos. A row whose quotes are wrong is only
// its first line. The error is errNeedMore if more text could mend it.
func (s *scanner) scan(pos int) {
	s.cells, s.breaks, s.err = s.cells[:0], 0, nil
	s.end, s.next = s.lines.End(pos)
	s.reach = s.end
	switch line := s.text[pos:s.end]; {
	case len(s.comment) > 0 && bytes.HasPrefix(line, s.comment):
	case s.quotes.From(pos) >= s.end && len(s.delimiter) == 1 && !s.padded && len(line) < source.MaxColumns && s.end+8 <= len(s.text):
		s.splitPlain(pos)
	default:
		s.scanQuoted(pos)
	}
}

// splitPlain cuts a line that has no quotes, testing eight bytes at a time. It
// reads up to seven past the line.
func (s *scanner) splitPlain(pos int) {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	text, end, delimiters := s.text, s.end, ones*uint64(s.delimiter[0])
	for i := pos; i < end; i += 8 {
		word := binary.LittleEndian.Uint64(text[i:i+8:i+8]) ^ delimiters
		for zeros := ^(word&low7 + low7 | word | low7); zeros != 0; zeros &= zeros - 1 {
			at := i + bits.TrailingZeros64(zeros)/8
			if at >= end {
				break
			}
			s.add(text[pos:at], false)
			pos = at + 1
		}
	}
	s.add(text[pos:end], false)
}

func (s *scanner) add(cell []byte, quoted bool) {
	n := len(s.cells)
	if n == cap(s.cells) {
		s.cells = append(s.cells, source.Node{})
	}
	// Setting two fields of a used node costs half of appending a new one.
	s.cells = s.cells[:n+1]
	node := &s.cells[n]
	node.Kind, node.Text = source.Cell, cell
	if len(cell) == 0 && !quoted {
		node.Kind = source.Null
	}
}

// scanQuoted parses any row. On entry s.end and s.next are those of its first
// line, and they stay so unless a sound row goes on past it.
func (s *scanner) scanQuoted(start int) {
	s.unescaped = s.unescaped[:0]
	lineEnd, onFirstLine, strays := s.end, 0, 0
	for pos := start; ; {
		if open := s.openingQuote(pos); open < 0 {
			pos = s.bareCell(pos, &strays)
		} else {
			pos = s.quotedCell(open+1, &strays)
		}
		if len(s.cells) > source.MaxColumns {
			s.err = errTooWide
		}
		if s.reach = max(pos, lineEnd); pos <= lineEnd {
			onFirstLine = len(s.cells)
		} else if s.err != nil && !errors.Is(s.err, errNeedMore) || s.runaway(strays) {
			s.err = errOpenQuote
		}
		if s.err != nil {
			s.cells = s.cells[:onFirstLine]
			return
		}
		if s.endsLine(pos) {
			s.endRow(start, pos, onFirstLine)
			return
		}
		if pos += len(s.delimiter); s.padded && pos < len(s.text) && s.text[pos] == ' ' {
			pos++
		}
	}
}

// runaway reports whether a row of several lines has shown itself to be none.
func (s *scanner) runaway(strays int) bool {
	return s.lazy && (strays > maxLazyQuotes || len(s.cells) > s.width+maxLazyQuotes)
}

// endRow ends at pos a row whose quotes pair up.
func (s *scanner) endRow(start, pos, onFirstLine int) {
	if pos == s.end {
		return
	}
	// Two stray quotes can pair up around sound lines, which gives the wrong
	// number of cells while the next line has the right one.
	if s.width > 1 && len(s.cells) != s.width {
		second := s.text[s.next:pos]
		if end := bytes.IndexAny(second, "\r\n"); end >= 0 && bytes.Count(second[:end], s.delimiter) == s.width-1 {
			s.cells, s.err = s.cells[:onFirstLine], errOpenQuote
			return
		}
	}
	s.breaks = text.CountLines(s.text[start:pos])
	s.end, s.next = s.lines.End(pos)
}

// openingQuote returns the position of the quote that opens the cell at pos, or
// -1 if it is not quoted.
func (s *scanner) openingQuote(pos int) int {
	if pos = s.skipBlanks(pos); pos < len(s.text) && s.text[pos] == '"' {
		return pos
	}
	return -1
}

// skipBlanks passes the blanks that people type around a quoted cell. Under
// lazy quotes they make the quote part of the text instead.
func (s *scanner) skipBlanks(pos int) int {
	for !s.lazy && pos < len(s.text) && s.text[pos] == ' ' && !s.atDelimiter(pos) {
		pos++
	}
	return pos
}

// bareCell adds the unquoted cell at start, and returns where it stopped.
func (s *scanner) bareCell(start int, strays *int) int {
	pos := start
	for ; !s.endsLine(pos) && !s.atDelimiter(pos); pos++ {
		if s.text[pos] == '"' {
			if *strays++; !s.lazy {
				s.err = errStrayQuote
				return pos
			}
		}
	}
	s.add(s.text[start:pos], false)
	return pos
}

// quotedCell adds the cell whose text is at start, and returns where it stopped.
func (s *scanner) quotedCell(start int, strays *int) int {
	escaped := false
	for pos := start; ; {
		i := bytes.IndexByte(s.text[pos:], '"')
		if i < 0 {
			s.err = errNeedMore
			return len(s.text)
		}
		quote := pos + i
		if pos = quote + 1; pos < len(s.text) && s.text[pos] == '"' {
			escaped = true
			pos++
			continue
		}
		if after := s.skipBlanks(pos); s.endsLine(after) || s.atDelimiter(after) {
			cell := s.text[start:quote]
			if escaped {
				cell = s.unescape(cell)
			}
			s.add(cell, true)
			return after
		}
		if *strays++; !s.lazy || pos > s.end && s.runaway(*strays) {
			s.err = errStrayQuote
			return pos
		}
	}
}

// unescape returns a copy of cell with each pair of quotes made one.
func (s *scanner) unescape(cell []byte) []byte {
	start := len(s.unescaped)
	for {
		before, after, found := bytes.Cut(cell, []byte(`""`))
		if s.unescaped = append(s.unescaped, before...); !found {
			return s.unescaped[start:]
		}
		s.unescaped, cell = append(s.unescaped, '"'), after
	}
}

func (s *scanner) endsLine(pos int) bool {
	return pos == len(s.text) || s.text[pos] == '\n' || s.text[pos] == '\r'
}

func (s *scanner) atDelimiter(pos int) bool {
	return s.text[pos] == s.delimiter[0] && (len(s.delimiter) == 1 || bytes.HasPrefix(s.text[pos:], s.delimiter))
}

// empty reports whether the row is a comment, or holds only delimiters and
// blanks. A lone quoted cell is a value, however empty.
func (s *scanner) empty() bool {
	for i := range s.cells {
		if cell := s.cells[i].Text; len(cell) > 0 && (cell[0] > ' ' || len(bytes.Trim(cell, " \t")) > 0) {
			return false
		}
	}
	return s.err == nil && (len(s.cells) != 1 || s.end == 0 || s.text[s.end-1] != '"')
}
