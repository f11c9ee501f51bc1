package xlsx

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// maxMerges is twice the rows that a sheet can have.
const maxMerges = 1 << 21

// merge is a cell that reaches over several rows. Only its top row stores the value.
type merge struct {
	top, bottom int64
	column      int
	// value is set once the top row has been read.
	value *cell
}

// merges gives the rows of a merged cell its value, as the sheet shows them.
type merges struct {
	// ahead are those not reached yet, the topmost first.
	ahead []merge
	// open are those that have begun, by column.
	open map[int]merge
}

var mergeTag = regexp.MustCompile(`^(?:\w+:)?mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)`)

// readMerges looks through the sheet, whose list of them follows its rows. It only
// searches, since parsing the XML twice would double the cost of reading.
func (w *workbook) readMerges() (*merges, error) {
	part, err := w.open(w.sheet, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	defer func() { _ = part.Close() }() // Nothing was written.
	m := &merges{open: map[int]merge{}}
	for r := bufio.NewReader(part); len(m.ahead) <= maxMerges; {
		tag, err := r.ReadSlice('<')
		if errors.Is(err, io.EOF) {
			slices.SortFunc(m.ahead, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
			return m, nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if bytes.Contains(tag, []byte("mergeCell")) {
			m.add(mergeTag.FindSubmatch(tag))
		}
	}
	return nil, model.Refusef("%s has more merged cells than the limit of %d: save the sheet as CSV", w.file, maxMerges)
}

func (m *merges) add(match [][]byte) {
	if match == nil {
		return
	}
	// A number that is out of range names no row.
	top, _ := strconv.ParseInt(string(match[2]), 10, 64)
	bottom, _ := strconv.ParseInt(string(match[3]), 10, 64)
	if column := columnOf(string(match[1]), 0); top < bottom && column < source.MaxColumns {
		m.ahead = append(m.ahead, merge{top: top, bottom: bottom, column: column})
	}
}

// fill takes the records in order, and returns the cells of one.
func (m *merges) fill(row sheetRow) []cell {
	for _, span := range m.open {
		if span.bottom < row.number {
			delete(m.open, span.column)
			continue
		}
		row.cells = append(row.cells, make([]cell, max(span.column+1-len(row.cells), 0))...)
		row.cells[span.column] = *span.value
	}
	for ; len(m.ahead) > 0 && m.ahead[0].top <= row.number; m.ahead = m.ahead[1:] {
		if span := m.ahead[0]; span.top == row.number && span.column < len(row.cells) {
			span.value = &row.cells[span.column]
			m.open[span.column] = span
		}
	}
	return row.cells
}
