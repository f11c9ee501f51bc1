package table

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// FooterRows is how many of a file's last rows may be its footer.
const FooterRows = 10

// ErrFooter rejects a row that may be either a record or a footer. Only the job
// can say which.
var ErrFooter = errors.New("the row looks like a total or a note below the table: " +
	"set `footer: true` to leave it out, or `footer: false` if it is a record")

var (
	totalLabel = regexp.MustCompile(`^((Grand|GRAND) )?([Tt]otals?|TOTALS?|Sum|SUM|Summe|Gesamt(summe|ergebnis)?|Totale|Totaal|Total g[eé]n[eé]ral|Итого|合[计計]|总计|總計):?$`)
	amount     = regexp.MustCompile(`^[^\pL\d]*\d\PL*$`)
	rowCount   = regexp.MustCompile(`(?i)^\(\d+ (rows?|row\(s\)|records?)( \w+)?\)$|^\d+ (rows?|records?) (selected|affected|in set|exported)\b`)
	note       = regexp.MustCompile(`(?i)^((report )?(exported|generated|printed|downloaded|last updated)( (on|at|by|from)\b|:| \d)|(source|notes?|total \w+):|copyright (\(c\)|©|\d)|©|end of (report|file)$)`)
)

// FindFooter returns the line from which a table's last rows look like totals and
// notes, or 0. first are the rows below the header, and may reach into last.
func FindFooter(first, last []Row, width int) (line int64) {
	for _, row := range slices.Backward(last[max(len(last)-FooterRows, 0):]) {
		above := slices.DeleteFunc(slices.Clone(first), func(r Row) bool { return r.Line >= row.Line })
		switch {
		case row.filled() == 1 && rowCount.MatchString(row.Cells[0]), width > 1 && (row.isTotal(above) || row.isNote(above)):
			line = row.Line
		case width == 1 || row.filled() > 1 || row.Cells[0] == "":
			// A lone first cell may be a further line of a note above it.
			return line
		}
	}
	return line
}

// isTotal is false where Total is a usual value, as beside Male and Female.
func (r Row) isTotal(above []Row) bool {
	at := slices.IndexFunc(r.Cells, func(cell string) bool { return cell != "" })
	return at >= 0 && totalLabel.MatchString(r.Cells[at]) &&
		!slices.ContainsFunc(r.Cells[at+1:], func(cell string) bool { return cell != "" && !amount.MatchString(cell) }) &&
		!slices.ContainsFunc(above, func(other Row) bool { return at < len(other.Cells) && other.Cells[at] == r.Cells[at] })
}

// isNote knows the usual English notes, and any sentence below a column of ids.
func (r Row) isNote(above []Row) bool {
	if note.MatchString(r.Cells[0]) {
		return r.filled() == 1 || r.filled() == 2 && strings.HasSuffix(r.Cells[0], ":")
	}
	return r.filled() == 1 && len(strings.Fields(r.Cells[0])) > 2 && len(above) > 1 && !slices.ContainsFunc(above, func(other Row) bool {
		return other.filled() > 1 && (!strings.ContainsAny(other.Cells[0], "0123456789") || strings.Contains(other.Cells[0], " "))
	}) && above[0].filled() > 1
}
