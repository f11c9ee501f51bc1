package draft

import (
	"regexp"
	"slices"
	"strings"
)

var (
	number = regexp.MustCompile(`^[+-]?\d[\d.,]*$`)
	year   = regexp.MustCompile(`^(19|20)\d\d$`)
	digits = regexp.MustCompile(`\d+`)
	// code is a value that no column would be called.
	code       = regexp.MustCompile(`\d|@|^\p{Lu}{2,4}$`)
	letterCode = regexp.MustCompile(`^[A-Z]+$`)
	lowerRun   = regexp.MustCompile(`\p{Ll}+`)
	upperRun   = regexp.MustCompile(`\p{Lu}+`)
)

// shapeOf reduces user-17 and admin-204 to the same text.
func shapeOf(cell string) string {
	if number.MatchString(cell) {
		return "9"
	}
	if letterCode.MatchString(cell) {
		return strings.Repeat("A", len(cell))
	}
	return digits.ReplaceAllString(upperRun.ReplaceAllString(lowerRun.ReplaceAllString(cell, "a"), "A"), "9")
}

// isRecord reports whether a file's first row is more like the rows below it than
// like their names.
func isRecord(first []string, rows [][]string) bool {
	if slices.ContainsFunc(first, isUsualName) && !slices.ContainsFunc(first, number.MatchString) {
		return false
	}
	// Files that were joined repeat their header.
	rows = slices.DeleteFunc(rows, func(row []string) bool { return slices.Equal(row, first) })
	// A table may have a column for each year.
	years := 0
	for _, cell := range first {
		if year.MatchString(cell) {
			years++
		}
	}
	votes := 0
	for i, cell := range first {
		if cell != "" && (!year.MatchString(cell) || years < 2) {
			votes += vote(cell, i, rows)
		}
	}
	return votes > 0
}

// vote is 1 if a cell looks like a value of the column below it, -1 if it stands
// out from them, and 0 if nothing shows.
func vote(cell string, column int, rows [][]string) int {
	if cell == `\N` || number.MatchString(cell) || slices.ContainsFunc(rows, func(row []string) bool { return slices.Contains(row, cell) }) {
		return 1
	}
	var coded, alike int
	for _, row := range rows {
		if column < len(row) && code.MatchString(row[column]) {
			if coded++; shapeOf(row[column]) == shapeOf(cell) {
				alike++
			}
		}
	}
	switch {
	case 2*alike > len(rows), 2*coded > len(rows) && alike > 0 && digits.MatchString(cell):
		return 1
	case 2*coded > len(rows) && alike == 0, isUsualName(cell):
		return -1
	default:
		return 0
	}
}
