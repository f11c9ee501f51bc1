package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/table"
	"github.com/idemgraph/idemgraph/internal/source/text"
)

// sample is the top of a file, as it reads with one delimiter.
type sample struct {
	dialect
	// rows leaves out empty rows and comments. ends has where each stops.
	rows []table.Row
	ends []int
	// header is the index of the header row, and 0 if there is none.
	header int
	// blankAfterDelimiters is true if several rows are written "a, b, c" and
	// none otherwise.
	blankAfterDelimiters bool
	// ruled is true if a line is drawn below the header.
	ruled bool
	// named is how many of the job's fields the header has, and regular how many
	// rows have the expected number of cells, if that is more than one.
	named, regular int
}

// chooseSample reads the top of the file with the given delimiter or, if that
// is empty, with the one that makes the best table of it.
func chooseSample(file string, window *text.Window, delimiter string, opts source.Options) (*sample, error) {
	candidates := []string{",", ";", "\t", "|"}
	if delimiter != "" {
		candidates = []string{delimiter}
	} else if opts.Format == "tsv" {
		candidates = []string{"\t", ",", ";", "|"}
	}
	usual := takeSample(window, candidates[0], opts)
	for len(usual.rows) == 0 && !window.AtEOF() {
		if err := window.Fill(); err != nil {
			return nil, err
		}
		usual = takeSample(window, candidates[0], opts)
	}

	samples := []*sample{usual}
	for _, candidate := range candidates[1:] {
		if bytes.Contains(window.Bytes(), []byte(candidate)) {
			samples = append(samples, takeSample(window, candidate, opts))
		}
	}
	slices.SortStableFunc(samples, func(a, b *sample) int { return b.compare(a) })
	best := samples[0]
	if len(samples) > 1 && best.regular > 0 && best.compare(samples[1]) == 0 && (best != usual || !best.leads(samples[1])) {
		return nil, model.Refusef("%s reads as a table with either %q or %q between its cells: set `delimiter`",
			file, best.delimiter, samples[1].delimiter)
	}
	return best, nil
}

func (s *sample) compare(other *sample) int {
	return cmp.Or(cmp.Compare(s.named, other.named), cmp.Compare(s.regular, other.regular))
}

// leads reports whether the other's delimiter is better taken for part of a
// list in a later cell, as in "a,x;y". It is not in "1,5;x" or "Li, Bo;x".
func (s *sample) leads(other *sample) bool {
	if s.blankAfterDelimiters {
		return false
	}
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	return !slices.ContainsFunc(s.rows[s.header:], func(row table.Row) bool {
		first := row.Cells[0]
		return strings.Contains(first, string(other.delimiter)) ||
			len(row.Cells) > 1 && first != "" && row.Cells[1] != "" && isDigit(first[len(first)-1]) && isDigit(row.Cells[1][0])
	})
}

// takeSample reads the whole rows at the start of the window.
func takeSample(window *text.Window, delimiter string, opts source.Options) *sample {
	top := &sample{dialect: dialect{delimiter: []byte(delimiter), comment: []byte(opts.Comment), lazy: opts.LazyQuotes}}
	var s scanner
	s.reset(top.dialect, window.Bytes())
	var spacings []spacing
	gap, line := false, window.Line()
	for pos := 0; pos < len(s.text) && len(top.rows) < table.SampleRows; pos, line = s.next, line+1+s.breaks {
		s.scan(pos)
		// A quote that stays open past the largest record is a stray.
		if s.unsettled(window) && (!window.Full() || s.err == nil || s.next == len(s.text)) {
			break
		}
		// The header to skip may have no names in it.
		if s.empty() && (!opts.SkipHeader || len(top.rows) > 0 || len(s.cells) < 2) {
			gap = true
			continue
		}
		written := s.text[pos:s.end]
		top.rows = append(top.rows, table.Row{Cells: s.cellTexts(written), Line: line, AfterGap: gap})
		top.ends = append(top.ends, s.next)
		spacings = append(spacings, spacingOf(written, delimiter[0]))
		gap = false
	}
	if len(top.rows) > 0 {
		top.rate(opts)
		spacings = spacings[top.header:]
		top.blankAfterDelimiters = len(spacings) > 1 && top.regular > 0 && spacings[0].blank &&
			!slices.ContainsFunc(spacings, func(row spacing) bool { return row.tight })
	}
	return top
}

// rate finds the header, and measures how good a table the sample is.
func (s *sample) rate(opts source.Options) {
	if opts.Header.InFile() {
		s.header = table.FindHeader(s.rows, opts.Fields)
		s.named = s.rows[s.header].Matches(opts.Fields)
		if next := s.header + 1; next < len(s.rows) && s.rows[s.header].Width() > 1 && s.rows[next].IsRule() {
			// The header then ends where its rule does.
			s.rows, s.ends, s.ruled = slices.Delete(s.rows, next, next+1), slices.Delete(s.ends, s.header, next), true
		}
	}
	cells := s.expectedCells(opts)
	for _, row := range s.rows[s.header:] {
		if cells > 1 && row.Width() <= cells && cells <= len(row.Cells) {
			s.regular++
		}
	}
}

// expectedCells returns the number of cells in a sound row.
func (s *sample) expectedCells(opts source.Options) int {
	switch {
	case opts.Header.InFile():
		return len(table.Names(s.rows[s.header:]))
	case opts.Header.Positional:
		cells, _ := usualCells(s.rows)
		return cells
	}
	return len(opts.Header.Names)
}

// records returns the rows below the header.
func (s *sample) records(opts source.Options) []table.Row {
	if opts.Header.InFile() || opts.SkipHeader {
		return s.rows[s.header+1:]
	}
	return s.rows
}

// cellTexts returns the last row's cells, less their blanks. A row with a bad
// quote is cut at every delimiter, which is right for a title or a header.
func (s *scanner) cellTexts(written []byte) []string {
	var cells []string
	if s.err != nil {
		for _, cell := range bytes.SplitN(written, s.delimiter, source.MaxColumns+1) {
			cells = append(cells, string(bytes.TrimPrefix(bytes.TrimSpace(cell), []byte{'"'})))
		}
		return cells
	}
	for _, cell := range s.cells {
		cells = append(cells, string(bytes.TrimSpace(cell.Text)))
	}
	return cells
}

// spacing is what follows the delimiters of a row. Those before a quoted or an
// empty cell show nothing.
type spacing struct{ blank, tight bool }

func spacingOf(written []byte, delimiter byte) spacing {
	var found spacing
	quoted := false
	for i, c := range written[:len(written)-1] {
		if c == '"' {
			quoted = !quoted
		} else if next := written[i+1]; !quoted && c == delimiter && next != delimiter && next != '"' {
			found.blank, found.tight = found.blank || next == ' ', found.tight || next != ' '
		}
	}
	return found
}
