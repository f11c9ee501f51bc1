package xlsx_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
	"github.com/idemgraph/idemgraph/internal/source/xlsx"
)

const first = "Sheet1"

func read(t *testing.T, book *excelize.File, opts source.Options) (string, error) {
	t.Helper()
	saved, err := book.WriteToBuffer()
	must(t, err)
	records, err := sourcetest.Collect(func(emit func(*source.Chunk) error) error {
		return xlsx.Read("in.xlsx", io.NewSectionReader(bytes.NewReader(saved.Bytes()), 0, int64(saved.Len())), opts, emit)
	})
	return sourcetest.Transcript(records), err
}

func expect(t *testing.T, book *excelize.File, opts source.Options, want string) {
	t.Helper()
	if got, err := read(t, book, opts); err != nil || got != want {
		t.Errorf("got\n%s\nerror %v\nwant\n%s", got, err, want)
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestNumbersMeanWhatTheirFormatSays(t *testing.T) {
	for _, c := range []struct {
		number float64
		format string
		want   string
	}{
		{45351, "dd/mm/yyyy", `"2024-02-29"`},
		{45351, "[$-409]mmm", `"2024-02-29"`},
		{45351, "yyyy-mm-dd hh:mm", `"2024-02-29T00:00:00"`},
		{45351 + 1.0/3, "dd/mm/yyyy", `"2024-02-29T08:00:00"`},
		{1, "yyyy", `"1900-01-01"`},
		{0.75, "h:mm AM/PM", `"18:00:00"`},
		{1.5, "[h]:mm", `"36:00:00"`},
		{1730, "00000", `"01730"`},
		{0.125, "0%", "0.125"},
		{3, `[Red]0.0 "days"`, "3"},
		{1234567890123, `0.00E+00\h`, "1234567890123"},
	} {
		book := excelize.NewFile()
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &c.format})
		must(t, err, book.SetCellValue(first, "A1", c.number), book.SetCellStyle(first, "A1", "A1", style))
		expect(t, book, source.Options{Header: source.HeaderOption{Positional: true}}, "1 ["+c.want+"]")
	}
}

func TestSheetAsPeopleSaveIt(t *testing.T) {
	book := excelize.NewFile()
	from1904 := true
	must(t,
		book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}),
		book.SetCellValue(first, "A1", "People"),
		book.SetSheetRow(first, "A3", &[]string{"id ", "name", "joined", "ok"}),
		book.SetSheetRow(first, "A4", &[]any{1, " Zoë_x000D_\n", time.Date(2024, 2, 29, 12, 30, 0, 0, time.UTC), true, "a note"}),
		book.SetSheetRow(first, "A6", &[]any{"007", nil, "n/a"}),
		book.SetCellRichText(first, "B6", []excelize.RichTextRun{{Text: "Li "}, {Text: "Bo", Font: &excelize.Font{Bold: true}}}),
		book.SetCellValue(first, "F7", "beside the table"),
	)
	expect(t, book, source.Options{Nulls: []string{"n/a"}}, `4 {id:1 name:" Zoë\r\n" joined:"2024-02-29T12:30:00" ok:true}
6 {id:"007" name:"Li Bo" joined:null ok:null}`)
}

func TestChoosingTheSheet(t *testing.T) {
	book := excelize.NewFile()
	index, err := book.NewSheet("Trees")
	book.SetActiveSheet(index)
	must(t, err, book.SetSheetVisible(first, false), book.SetSheetCol("Trees", "A1", &[]string{"name", "Elm"}))
	expect(t, book, source.Options{}, `2 {name:"Elm"}`)
	expect(t, book, source.Options{Sheet: "trees"}, `2 {name:"Elm"}`)
	for sheet, want := range map[string]string{"": "none of the job's fields", first: "the sheet is empty", "Tree": `one of ["Sheet1" "Trees"]`} {
		if _, err := read(t, book, source.Options{Sheet: sheet, Fields: []string{"id"}}); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("sheet %s: got %v, want a refusal with %q", sheet, err, want)
		}
	}
}

func TestFormulaWithNoResultIsAReject(t *testing.T) {
	book := excelize.NewFile()
	must(t, book.SetSheetRow(first, "A1", &[]string{"id", "twice"}), book.SetCellValue(first, "A2", 1), book.SetCellFormula(first, "B2", "A2*2"))
	expect(t, book, source.Options{}, `2 [1 null] ! "twice" is a formula with no saved result`)
	expect(t, book, source.Options{Fields: []string{"id"}}, `2 {id:1 twice:null}`)
}

func TestErrorIsARejectUnlessItIsANull(t *testing.T) {
	const part = "xl/worksheets/sheet1.xml"
	book := excelize.NewFile()
	// The library writes no error cells.
	book.Sheet.Delete(part)
	book.Pkg.Store(part, []byte(`<worksheet><sheetData><row><c><v>1</v></c><c t="e"><v>#N/A</v></c></row></sheetData></worksheet>`))
	opts := source.Options{Header: source.HeaderOption{Names: []string{"id", "name"}}}
	expect(t, book, opts, `1 [1 null] ! "name" holds the error #N/A`)
	opts.Nulls = []string{"#N/A"}
	expect(t, book, opts, `1 {id:1 name:null}`)
}

func TestFooter(t *testing.T) {
	book := excelize.NewFile()
	must(t,
		book.SetSheetRow(first, "A1", &[]string{"town", "people"}), book.SetSheetRow(first, "A2", &[]any{"Ely", 7}),
		book.SetSheetRow(first, "A3", &[]any{"Total", 7}), book.SetCellValue(first, "A5", "Source: the census"),
	)
	const record = `2 {town:"Ely" people:7}`
	expect(t, book, source.Options{}, record+`
3 ["Total" 7] ! the row looks like a total or a note below the table
5 ["Source: the census" null] ! the row looks like a total or a note below the table`)
	expect(t, book, source.Options{Footer: new(true)}, record)
	expect(t, book, source.Options{Footer: new(false)}, record+`
3 {town:"Total" people:7}
5 {town:"Source: the census" people:null}`)
}

func TestMergedCellIsInEachOfItsRows(t *testing.T) {
	book := excelize.NewFile()
	must(t,
		book.SetSheetCol(first, "A1", &[]string{"town", "Ely", "Ayr", "Ulm", "Zug"}), book.SetSheetCol(first, "B1", &[]any{"land", "UK", nil, "DE"}),
		book.SetCellValue(first, "C1", "note"), book.MergeCell(first, "B2", "B3"), book.MergeCell(first, "B4", "C4"),
	)
	expect(t, book, source.Options{}, `2 {town:"Ely" land:"UK" note:null}
3 {town:"Ayr" land:"UK" note:null}
4 {town:"Ulm" land:"DE" note:null}
5 {town:"Zug" land:null note:null}`)
}
