// Package xlsx reads one sheet of an Excel workbook as a stream of typed cells.
// The streaming readers of the spreadsheet libraries give a cell's text without
// its style, and only the style tells a date from a number.
package xlsx

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/rows"
	"github.com/idemgraph/idemgraph/internal/source/table"
)

// ErrEmptySheet is in the refusal of a sheet that should have a header.
var ErrEmptySheet = errors.New("the sheet is empty, with not even a header row")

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
		return model.Refusef("%s: %w: set `sheet` to one of %q", file, ErrEmptySheet, book.sheetNames)
	case len(first) == 0:
		return nil
	}
	header, records, err := findHeader(first, opts)
	if err != nil {
		return model.Refusef("%s: %w", file, err)
	}
	header.Sheets = book.shown
	wanted := func(name string) bool { return table.Wanted(opts.Fields, name) }
	if opts.Sheet == "" && len(book.sheetNames) > 1 && opts.Header.InFile() && !slices.ContainsFunc(header.Names, wanted) {
		return model.Refusef("%s: the first sheet has none of the job's fields: set `sheet` to one of %q", file, book.sheetNames)
	}

	w := newWriter(rows.NewBuilder(file, header, opts.Nulls, emit), header, opts)
	if w.merges, err = book.readMerges(); err != nil {
		return damaged(file, err)
	}
	// The last rows are held back, since they may be a footer.
	for held := slices.Clone(records); ; {
		for ; len(held) > table.FooterRows; held = held[1:] {
			if err := w.write(held[0], nil); err != nil {
				return err
			}
		}
		row, err := sheet.next()
		if errors.Is(err, io.EOF) {
			return w.finish(records, held, opts)
		} else if err != nil {
			return damaged(file, err)
		}
		held = append(held, row)
	}
}

// asTable returns the texts of rows that follow each other.
func asTable(rows []sheetRow) []table.Row {
	texts := make([]table.Row, len(rows))
	for i, row := range rows {
		texts[i] = table.Row{Line: row.number, AfterGap: i > 0 && row.number > rows[i-1].number+1}
		for _, c := range row.cells {
			texts[i].Cells = append(texts[i].Cells, string(bytes.TrimSpace(c.text)))
		}
	}
	return texts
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
	sample, width := asTable(first), 0
	for _, row := range sample {
		width = max(width, row.Width())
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
