package csv

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/table"
	"github.com/idemgraph/idemgraph/internal/source/text"
)

// sepLine is the first line by which a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`(?i)\A"?sep=([^"\r\n])"?[,;\t]*(\r\n|\r|\n)`)

// layout is what the top of a file says about all its rows.
type layout struct {
	dialect
	header *source.Header
	nulls  source.NullMarkers
	// A row need not have the header's width where only empty columns differ:
	// namedCells reach the last name, headerCells is the header as written, and
	// usualCells is what most rows have.
	namedCells, headerCells, usualCells int
	// aligned is true if blanks only pad the cells to one width.
	aligned bool
	// belowTitle is the line of what may be the header or the first record, or 0.
	belowTitle int64
	// first are the rows below the header, if a footer is looked for.
	first       []table.Row
	skipsFooter bool
}

// readLayout works out the layout, and leaves the window at the first record.
// It returns nil for a file that has no rows and needs no header.
func readLayout(file string, window *text.Window, opts source.Options) (*layout, error) {
	delimiter, err := Delimiter(opts.Delimiter)
	if err != nil {
		return nil, err
	}
	if err := window.Fill(); err != nil {
		return nil, err
	}
	if match := sepLine.FindSubmatch(window.Bytes()); match != nil {
		if delimiter == "" {
			delimiter = string(match[1])
		}
		window.Discard(len(match[0]))
	}

	top, err := chooseSample(file, window, delimiter, opts)
	switch {
	case err != nil:
		return nil, err
	case len(top.rows) == 0 && opts.Header.InFile():
		return nil, model.Refusef("%s is empty: it has not even a header row", file)
	case len(top.rows) == 0:
		return nil, nil
	}
	shape, err := top.layout(file, opts)
	if err != nil {
		return nil, err
	}
	if opts.Header.InFile() || opts.SkipHeader {
		window.Discard(top.ends[top.header])
	}
	return shape, nil
}

// layout returns the layout of the file that the sample is from.
func (s *sample) layout(file string, opts source.Options) (*layout, error) {
	header := &source.Header{Names: opts.Header.Names, Width: s.expectedCells(opts)}
	shape := &layout{dialect: s.dialect, header: header, nulls: opts.Nulls, namedCells: header.Width, aligned: s.ruled}
	if opts.Header.InFile() {
		row := s.rows[s.header]
		if err := table.CheckTitles(s.rows, s.header); err != nil {
			return nil, model.Refusef("%s: %w", file, err)
		}
		if !utf8.ValidString(strings.Join(row.Cells, ",")) {
			return nil, model.Refusef("%s:%d: in the header, %w", file, row.Line, text.ErrNotUTF8)
		}
		header.Names = table.Names(s.rows[s.header:])
		header.Width, shape.namedCells, shape.headerCells = len(header.Names), row.Width(), len(row.Cells)
	}
	if opts.Header.InFile() && hasRowNames(s.records(opts), shape.headerCells) {
		return nil, model.Refusef("%s: every row has one cell more than the header has names: "+
			"add the missing name, such as one for the row names that R writes first, or put a cell that holds %q in quotes", file, s.delimiter)
	}
	if opts.SkipHeader && !opts.Header.InFile() {
		header.Skipped = s.rows[0].Cells
	}
	if opts.SkipHeader && opts.Header.Positional && s.rows[0].Width() == 1 && len(s.rows[0].Cells) < header.Width {
		shape.belowTitle = s.rows[slices.IndexFunc(s.rows, func(row table.Row) bool { return len(row.Cells) == header.Width })].Line
	}
	if header.Width > source.MaxColumns {
		return nil, model.Refusef("%s has more columns than the limit of %d: check its format and delimiter", file, source.MaxColumns)
	}
	if cells, rows := usualCells(s.records(opts)); 2*rows > len(s.records(opts)) {
		shape.usualCells = cells
	}
	if len(s.delimiter) == utf8.RuneLen(bytes.Runes(s.delimiter)[0]) {
		header.Delimiter, _ = utf8.DecodeRune(s.delimiter)
	}
	if opts.MayHaveFooter() {
		shape.first, shape.skipsFooter = s.records(opts), opts.Footer != nil
	}
	shape.width = header.Width
	shape.padded = opts.Delimiter == "" && s.blankAfterDelimiters
	return shape, nil
}

// hasRowNames reports whether all rows are one cell too wide, and not only for a
// delimiter at their end. Those whose last cell is empty would be read shifted.
func hasRowNames(rows []table.Row, names int) bool {
	filled := 0
	for _, row := range rows {
		if len(row.Cells) != names+1 {
			return false
		}
		if row.Width() > names {
			filled++
		}
	}
	return filled > 1
}

// usualCells returns the commonest number of cells, and how many rows have it.
// A tie goes to the wider rows, since a bad row is more often short than long.
func usualCells(rows []table.Row) (cells, count int) {
	counts := make([]int, len(rows))
	for i, row := range rows {
		counts[i] = len(row.Cells)
	}
	slices.Sort(counts)
	for start, i := 0, 0; i < len(counts); i++ {
		if counts[i] != counts[start] {
			start = i
		}
		if i-start+1 >= count {
			cells, count = counts[i], i-start+1
		}
	}
	return cells, count
}
