// Package xlsx reads one sheet of an Excel workbook as a stream of typed cells.
// The streaming readers of the spreadsheet libraries give a cell's text without
// its style, and only the style tells a date from a number.
package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/rows"
	"github.com/idemgraph/idemgraph/internal/source/table"
)

// Read passes the rows of a sheet of the workbook in r to emit. It emits no
// chunk for a sheet that has no header to give and no row.
func Read(file string, r *io.SectionReader, opts source.Options, emit func(*source.Chunk) error) error {
	book, err := openWorkbook(file, r, opts.Sheet)
	if err != nil {
		return damaged(file, err)
	}
	part, err := book.openStream(book.sheet)
	if err != nil {
		return damaged(file, err)
	}
	defer part.close()
	sheet := &sheet{workbook: book, part: part}
	first, err := sheet.firstRows(table.SampleRows)
	switch {
	case err != nil:
		return damaged(file, err)
	case len(first) == 0 && opts.Header.InFile():
		return model.Refusef("%s: the sheet is empty, with not even a header row: set `sheet` to one of %q", file, book.sheetNames)
	case len(first) == 0:
		return nil
	}
	header, records, err := findHeader(first, opts)
	if err != nil {
		return model.Refusef("%s: %w", file, err)
	}
	wanted := func(name string) bool { return table.Wanted(opts.Fields, name) }
	if opts.Sheet == "" && len(book.sheetNames) > 1 && opts.Header.InFile() && !slices.ContainsFunc(header.Names, wanted) {
		return model.Refusef("%s: the first sheet has none of the job's fields: set `sheet` to one of %q", file, book.sheetNames)
	}

	w := newWriter(rows.NewBuilder(file, header, opts.Nulls, emit), header, opts)
	for _, row := range records {
		if err := w.write(row); err != nil {
			return err
		}
	}
	for {
		row, err := sheet.next()
		if errors.Is(err, io.EOF) {
			return w.out.Finish()
		} else if err != nil {
			return damaged(file, err)
		}
		if err := w.write(row); err != nil {
			return err
		}
	}
}

func damaged(file string, err error) error {
	if errors.Is(err, model.ErrRefused) {
		return err
	}
	return model.Refusef("%s is cut short, damaged, encrypted or not an xlsx workbook (%w): save it again as .xlsx", file, err)
}

// findHeader returns the header of a sheet that starts with first, and those of
// the rows that are records.
func findHeader(first []sheetRow, opts source.Options) (*source.Header, []sheetRow, error) {
	sample := make([]table.Row, len(first))
	width := 0
	for i, row := range first {
		sample[i] = table.Row{Line: row.number, AfterGap: i > 0 && row.number > first[i-1].number+1}
		for _, c := range row.cells {
			sample[i].Cells = append(sample[i].Cells, string(bytes.TrimSpace(c.text)))
		}
		width = max(width, sample[i].Width())
	}
	if opts.Header.InFile() {
		at := table.FindHeader(sample, opts.Fields)
		names := table.Names(sample[at:])
		return &source.Header{Names: names, Width: len(names)}, first[at+1:], table.CheckTitles(sample, at)
	}
	if opts.SkipHeader {
		first = first[1:]
	}
	if !opts.Header.Positional {
		width = len(opts.Header.Names)
	}
	return &source.Header{Names: opts.Header.Names, Width: width}, first, nil
}

// writer fits rows to the header.
type writer struct {
	out   *rows.Builder
	nulls source.NullMarkers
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

func (w *writer) write(row sheetRow) error {
	width := min(len(row.cells), len(w.labels))
	if !w.strict && !slices.ContainsFunc(row.cells[:width], cell.filled) {
		return nil
	}
	w.out.Begin(row.number)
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
