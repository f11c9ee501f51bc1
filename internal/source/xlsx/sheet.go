package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/idemgraph/idemgraph/internal/source"
)

// cell is a value of a sheet. The zero cell is empty.
type cell struct {
	kind source.Kind
	text []byte
	// uncalculated marks a formula whose result was not saved.
	uncalculated bool
	// failed marks an error such as #N/A, which is the text.
	failed bool
}

func (c cell) filled() bool { return c.uncalculated || len(bytes.TrimSpace(c.text)) > 0 }

// sheetRow is a row that is not empty.
type sheetRow struct {
	number int64
	cells  []cell
}

// sheet reads the rows of a workbook's chosen sheet.
type sheet struct {
	*workbook
	part *stream
	// number is that of the last row read.
	number int64
}

// next returns the next row that is not empty, or io.EOF.
func (s *sheet) next() (sheetRow, error) {
	for {
		start, err := s.part.find("row")
		if err != nil {
			return sheetRow{}, err
		}
		s.number++
		if number, err := strconv.ParseInt(attribute(start, "r"), 10, 64); err == nil {
			s.number = number
		}
		cells, err := s.readCells()
		if err != nil {
			return sheetRow{}, fmt.Errorf("row %d: %w", s.number, err)
		}
		if slices.ContainsFunc(cells, cell.filled) {
			return sheetRow{number: s.number, cells: cells}, nil
		}
	}
}

// firstRows returns up to n rows.
func (s *sheet) firstRows(n int) ([]sheetRow, error) {
	var first []sheetRow
	for size := 0; len(first) < n && size < source.MaxRecordBytes; {
		row, err := s.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		first = append(first, row)
		for _, c := range row.cells {
			size += len(c.text)
		}
	}
	return first, nil
}

func (s *sheet) readCells() ([]cell, error) {
	var cells []cell
	column := -1
	err := s.part.within(func(start xml.StartElement) error {
		if start.Name.Local != "c" {
			return nil
		}
		if column = columnOf(attribute(start, "r"), column+1); column < len(cells) || column >= source.MaxColumns {
			return errors.New("a cell is out of place")
		}
		c, err := s.readCell(start)
		if c.kind != source.Null || c.uncalculated {
			cells = append(append(cells, make([]cell, column-len(cells))...), c)
		}
		return err
	})
	return cells, err
}

func (s *sheet) readCell(start xml.StartElement) (cell, error) {
	var stored []byte
	formula, saved := false, false
	err := s.part.within(func(inner xml.StartElement) (err error) {
		switch inner.Name.Local {
		case "f":
			formula = true
		case "v":
			saved = true
			stored, err = s.part.appendText(stored)
		case "is":
			stored, err = s.part.appendRichText(stored)
		}
		return err
	})
	storedType := attribute(start, "t")
	if err != nil || len(stored) == 0 {
		emptyText := saved && storedType == "str"
		return cell{uncalculated: formula && !emptyText}, err
	}

	switch storedType {
	case "s":
		index, err := strconv.Atoi(string(stored))
		if err != nil {
			return cell{}, err
		}
		if stored, err = s.sharedText(index); len(stored) == 0 {
			return cell{}, err
		}
	case "e":
		return cell{kind: source.Cell, text: stored, failed: true}, nil
	case "b":
		return cell{kind: source.Bool, text: strconv.AppendBool(nil, string(stored) == "1" || string(stored) == "true")}, nil
	case "", "n":
		var style numberStyle
		if index, err := strconv.Atoi(attribute(start, "s")); err == nil && index >= 0 && index < len(s.styles) {
			style = s.styles[index]
		}
		kind, text := style.spell(nil, stored, s.from1904)
		return cell{kind: kind, text: text}, nil
	}
	// People type numbers and dates into text cells too.
	return cell{kind: source.Cell, text: stored}, nil
}

// columnOf returns the column, from 0, of a reference such as AB12, or next if
// the cell has none.
func columnOf(reference string, next int) int {
	column := 0
	for _, c := range reference {
		if c < 'A' || c > 'Z' || column > source.MaxColumns {
			break
		}
		column = column*26 + int(c-'A') + 1
	}
	if column == 0 {
		return next
	}
	return column - 1
}
