package xlsx

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/rows"
	"github.com/idemgraph/idemgraph/internal/source/table"
)

// writer fits rows to the header.
type writer struct {
	out    *rows.Builder
	nulls  source.NullMarkers
	merges *merges
	// labels are the columns' names or positions, with nil for those not read.
	labels [][]byte
	// strict is true if the job names the columns, so that a cell past the last
	// shows a wrong list. Otherwise it is a note beside the table.
	strict bool
}

func newWriter(out *rows.Builder, header *source.Header, opts source.Options) *writer {
	w := &writer{out: out, nulls: opts.Nulls, labels: make([][]byte, header.Width), strict: opts.Header.Names != nil}
	for i := range w.labels {
		if header.Names == nil {
			w.labels[i] = strconv.AppendInt(nil, int64(i), 10)
		} else if table.Wanted(opts.Fields, header.Names[i]) {
			w.labels[i] = []byte(header.Names[i])
		}
	}
	return w
}

// finish writes the last rows of a sheet whose records start with first.
func (w *writer) finish(first, last []sheetRow, opts source.Options) error {
	var footer int64
	if opts.MayHaveFooter() {
		footer = table.FindFooter(asTable(first), asTable(last), len(w.labels))
	}
	for _, row := range last {
		var fault error
		if footer > 0 && row.number >= footer {
			if opts.Footer != nil {
				break
			}
			fault = table.ErrFooter
		}
		if err := w.write(row, fault); err != nil {
			return err
		}
	}
	return w.out.Finish()
}

// write makes a record of a row, or a reject if there is a fault.
func (w *writer) write(row sheetRow, fault error) error {
	width := min(len(row.cells), len(w.labels))
	if !w.strict && !slices.ContainsFunc(row.cells[:width], cell.filled) {
		return nil
	}
	row.cells = w.merges.fill(row)
	width = min(len(row.cells), len(w.labels))
	w.out.Begin(row.number)
	w.out.Reject(fault)
	if w.strict && slices.ContainsFunc(row.cells[width:], cell.filled) {
		w.out.Reject(fmt.Errorf("the row has %d cells where `header` names %d", len(row.cells), len(w.labels)))
	}
	for i, label := range w.labels {
		switch {
		case label == nil:
			w.out.Skip()
		case i >= width:
			w.out.Scalar(label, source.Null, nil)
		default:
			w.writeCell(label, row.cells[i])
		}
	}
	return w.out.End()
}

func (w *writer) writeCell(label []byte, c cell) {
	switch {
	case c.uncalculated:
		w.out.Reject(fmt.Errorf("%q is a formula with no saved result: open the workbook and save it again", label))
	case c.failed && !w.nulls.Match(c.text):
		w.out.Reject(fmt.Errorf("%q holds the error %s: mend the cell, or list the error under `nulls`", label, c.text))
		c = cell{}
	}
	w.out.Scalar(label, c.kind, c.text)
}
