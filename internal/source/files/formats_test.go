package files_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
)

// encoder writes rows in a format, with another program's writer.
type encoder func(w io.Writer, rows []sourcetest.Row) error

type taggedRow struct {
	ID   int    `json:"id" parquet:"id"`
	Name string `json:"name" parquet:"name"`
}

func tagged(rows []sourcetest.Row) []taggedRow {
	out := make([]taggedRow, len(rows))
	for i, row := range rows {
		out[i] = taggedRow(row)
	}
	return out
}

func delimited(delimiter rune) encoder {
	return func(w io.Writer, rows []sourcetest.Row) error {
		cells := [][]string{{"id", "name"}}
		for _, row := range rows {
			cells = append(cells, []string{strconv.Itoa(row.ID), row.Name})
		}
		writer := csv.NewWriter(w)
		writer.Comma = delimiter
		return writer.WriteAll(cells)
	}
}

func jsonLines(w io.Writer, rows []sourcetest.Row) (err error) {
	for _, row := range tagged(rows) {
		err = errors.Join(err, json.NewEncoder(w).Encode(row))
	}
	return err
}

func jsonArray(w io.Writer, rows []sourcetest.Row) error {
	return json.NewEncoder(w).Encode(tagged(rows))
}

func parquetFile(w io.Writer, rows []sourcetest.Row) error {
	return parquet.Write(w, tagged(rows), parquet.MaxRowsPerRowGroup(2500), parquet.PageBufferSize(4096))
}

func workbook(w io.Writer, rows []sourcetest.Row) error {
	book := excelize.NewFile()
	sheet, err := book.NewStreamWriter("Sheet1")
	if err != nil {
		return err
	}
	err = sheet.SetRow("A1", []any{"id", "name"})
	for i, row := range rows {
		err = errors.Join(err, sheet.SetRow("A"+strconv.Itoa(i+2), []any{row.ID, row.Name}))
	}
	return errors.Join(err, sheet.Flush(), book.Write(w), book.Close())
}

func gzipped(encode encoder) encoder {
	return func(w io.Writer, rows []sourcetest.Row) error {
		packed := gzip.NewWriter(w)
		return errors.Join(encode(packed, rows), packed.Close())
	}
}

func zstandard(encode encoder) encoder {
	return func(w io.Writer, rows []sourcetest.Row) error {
		packed, err := zstd.NewWriter(w)
		if err != nil {
			return err
		}
		return errors.Join(encode(packed, rows), packed.Close())
	}
}

func encoded(tb testing.TB, encode encoder, rows ...sourcetest.Row) string {
	tb.Helper()
	var content bytes.Buffer
	if err := encode(&content, rows); err != nil {
		tb.Fatal(err)
	}
	return content.String()
}

func TestConformance(t *testing.T) {
	for _, c := range []struct {
		file   string
		encode encoder
		// cutShows is false where a file cut at a line's end is a sound file.
		cutShows bool
	}{
		{"in.csv", delimited(','), false},
		{"in.TSV", delimited('\t'), false},
		{"in.jsonl", jsonLines, false},
		{"in.json", jsonArray, true},
		{"in.parquet", parquetFile, true},
		{"in.xlsx", workbook, true},
		{"in.dat.gz", gzipped(delimited('|')), true},
		{"in.jsonl.zst", zstandard(jsonLines), true},
		{"chunk0", gzipped(parquetFile), true},
	} {
		t.Run(c.file, func(t *testing.T) {
			sourcetest.Run(t, func(t *testing.T) sourcetest.Harness {
				dir := t.TempDir()
				var content string
				h := sourcetest.Harness{Source: open(t, dir, source.Options{Path: c.file}), Put: func(rows []sourcetest.Row) {
					content = encoded(t, c.encode, rows...)
					write(t, dir, c.file, content)
				}}
				if c.cutShows {
					h.Cut = func() { write(t, dir, c.file, content[:len(content)*2/3]) }
				}
				return h
			})
		})
	}
}

// BenchmarkFormats gives the cost of a record of five fields in each stage.
func BenchmarkFormats(b *testing.B) {
	type person struct {
		ID     int64   `json:"id" parquet:"id"`
		Name   string  `json:"name" parquet:"name"`
		Age    int32   `json:"age" parquet:"age"`
		Score  float64 `json:"score" parquet:"score"`
		Joined string  `json:"joined" parquet:"joined"`
	}
	people := make([]person, 200_000)
	var plain, quoted, lines, columns bytes.Buffer
	plain.WriteString("id,name,age,score,joined\n")
	quoted.Write(plain.Bytes())
	for i := range people {
		p := person{int64(i) * 7919, "person " + strconv.Itoa(i), int32(i % 90), float64(i) / 8, "2024-02-29"}
		people[i] = p
		fmt.Fprintf(&plain, "%d,%s,%d,%g,%s\n", p.ID, p.Name, p.Age, p.Score, p.Joined)
		fmt.Fprintf(&quoted, "%d,%q,%d,%g,%q\n", p.ID, p.Name, p.Age, p.Score, p.Joined)
		fmt.Fprintf(&lines, `{"id":%d,"name":%q,"age":%d,"score":%g,"joined":%q}`+"\n", p.ID, p.Name, p.Age, p.Score, p.Joined)
	}
	array, err := json.Marshal(people)
	if err := errors.Join(err, parquet.Write(&columns, people)); err != nil {
		b.Fatal(err)
	}

	dir := b.TempDir()
	for file, content := range map[string][]byte{
		"plain.csv": plain.Bytes(), "quoted.csv": quoted.Bytes(), "in.jsonl": lines.Bytes(), "in.json": array, "in.parquet": columns.Bytes(),
	} {
		if err := os.WriteFile(filepath.Join(dir, file), content, 0o600); err != nil {
			b.Fatal(err)
		}
		src := open(b, dir, source.Options{Path: file})
		b.Run(file+"/Digest", func(b *testing.B) {
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				if _, err := src.Digest(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(file+"/ReadAndDecode", func(b *testing.B) {
			b.SetBytes(int64(len(content)))
			b.ReportAllocs()
			for b.Loop() {
				_, err := src.Read(b.Context(), "", func(chunk *source.Chunk) error {
					return chunk.Decode(func(r *source.Record) error { return r.Err })
				})
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(people)), "ns/record")
		})
	}
}
