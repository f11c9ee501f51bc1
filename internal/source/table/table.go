// Package table finds where the table starts and ends in rows that people have
// saved, with titles above it and totals or notes below.
package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// SampleRows is how many of a file's first rows show its shape.
const SampleRows = 100

// maxTitleRows is how many rows may stand above the header.
const maxTitleRows = 30

// Row is one of a file's first or last rows that are not empty.
type Row struct {
	// Cells have no blanks around them.
	Cells []string
	Line  int64
	// AfterGap is true below an empty row.
	AfterGap bool
}

// Width returns the number of cells up to the last one that is not empty.
func (r Row) Width() int {
	width := len(r.Cells)
	for width > 0 && r.Cells[width-1] == "" {
		width--
	}
	return width
}

// Matches returns how many of the fields the row names.
func (r Row) Matches(fields []string) int {
	count := 0
	for _, field := range fields {
		if slices.ContainsFunc(r.Cells, func(cell string) bool { return reads(field, cell) }) {
			count++
		}
	}
	return count
}

// Wanted reports whether a job with these source.Options.Fields may read column.
func Wanted(fields []string, column string) bool {
	return fields == nil || slices.ContainsFunc(fields, func(field string) bool { return reads(field, column) })
}

// reads reports whether a job's field may mean the column, or a path into it.
func reads(field, column string) bool {
	field, column = strings.TrimSpace(field), strings.TrimSpace(column)
	for column != "" {
		if strings.EqualFold(field, column) {
			return true
		}
		dot := strings.LastIndexByte(field, '.')
		if dot < 0 {
			break
		}
		field = field[:dot]
	}
	return false
}

var rule = regexp.MustCompile(`^[-=+:]*--[-=+:]*$|^==+$|^-?$`)

// IsRule reports whether the row is a line that is drawn below a header, as
// database shells and Markdown do.
func (r Row) IsRule() bool {
	return slices.ContainsFunc(r.Cells, func(cell string) bool { return len(cell) > 1 }) &&
		!slices.ContainsFunc(r.Cells, func(cell string) bool { return !rule.MatchString(cell) })
}

func (r Row) filled() int {
	count := 0
	for _, cell := range r.Cells {
		if cell != "" {
			count++
		}
	}
	return count
}

func (r Row) hasNumber() bool {
	return slices.ContainsFunc(r.Cells, func(cell string) bool {
		_, err := strconv.ParseFloat(cell, 64)
		return err == nil && strings.ContainsAny(cell, "0123456789")
	})
}

// FindHeader returns the index of the header among rows, which are not none.
// It is the row that names most of the job's fields; if none names any, the
// first that is not shaped like a title.
func FindHeader(rows []Row, fields []string) int {
	header := firstBelowTitles(rows)
	most := rows[header].Matches(fields)
	for i, row := range rows[:min(len(rows), maxTitleRows+1)] {
		// A row of one cell that only ties with the header is a title.
		if n := row.Matches(fields); n > most || n == most && n > 0 && i < header && row.filled() > 1 {
			header, most = i, n
		}
	}
	return header
}

// CheckTitles returns an error if a row above the header might be a record,
// which skipping would lose.
func CheckTitles(rows []Row, header int) error {
	for i := header - 1; i >= 0 && !rows[i+1].AfterGap; i-- {
		if rows[i].filled() >= rows[header].filled() && rows[i].hasNumber() {
			return fmt.Errorf("line %d looks like a record, but the header is below it on line %d: "+
				"move the header to the top, or put an empty row above it", rows[i].Line, rows[header].Line)
		}
	}
	return nil
}

// firstBelowTitles returns the index of the first row that is fuller than all
// above it and is plainly set apart from them, or 0.
func firstBelowTitles(rows []Row) int {
	header, fullest := 0, rows[0].filled()
	for i := 1; i < min(len(rows), maxTitleRows+1); i++ {
		row, above := rows[i], rows[header]
		if row.filled() <= fullest {
			continue
		}
		// A data frame's header leaves its first cell empty, and is no title.
		unnamedIndex := above.Cells[0] == "" && above.filled() == row.filled()-1 && above.Width() == row.Width()
		namesOverNumbers := !row.hasNumber() && i+1 < len(rows) && rows[i+1].hasNumber()
		if !unnamedIndex && (fullest == 1 && (i <= 5 || row.AfterGap) || row.AfterGap && !row.hasNumber() || namesOverNumbers) {
			header = i
		}
		fullest = row.filled()
	}
	return header
}

// Names returns the names in the header, which is rows[0], less the columns at
// the end that are empty in every row.
func Names(rows []Row) []string {
	width := 0
	for _, row := range rows {
		width = max(width, row.Width())
	}
	return rows[0].Cells[:min(width, len(rows[0].Cells))]
}
