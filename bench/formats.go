package main

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"github.com/idemgraph/idemgraph/internal/workload"
)

var formatScenarios = []scenario{
	{"format-csv", func(t *trial) { t.loadFrom("CSV", flat.dir(t), workload.Job) }},
	format("jsonl", "JSON Lines", ".jsonl", jsonFiles(".jsonl", "", "\n", "\n")),
	format("json", "a JSON array", ".json", jsonFiles(".json", "[", ",", "]")),
	format("parquet", "Parquet", ".parquet", writeParquet),
	format("xlsx", "xlsx", "-*.xlsx", writeWorkbooks),
	format("gzip", "CSV in gzip", ".csv.gz", packed(".gz", func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil })),
	format("zstd", "CSV in zstd", ".csv.zst", packed(".zst", func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) })),
}

// format loads the workload from files whose names end in suffix.
func format(name, title, suffix string, write func(workload.Spec, string) error) scenario {
	return scenario{"format-" + name, func(t *trial) {
		t.loadFrom(title, input{name, write}.dir(t), strings.ReplaceAll(workload.Job, ".csv", suffix))
	}}
}

// loadFrom times a first load of the workload in another form, and checks the
// graph against the CSV files.
func (t *trial) loadFrom(title, dir, text string) {
	reference := t.job(flat, workload.Job)
	t.idemgraph("first load from "+title, "apply", t.file(dir, "from.yaml", text))
	t.check(reference)
}

// tables name the workload's two files.
var tables = []string{"people", "follows"}

// messages yields each row of a table as a key and a JSON object.
func messages(spec workload.Spec, table string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		if table == "people" {
			spec.EachPerson(func(p workload.Person) bool {
				return yield(p.ID, fmt.Appendf(nil, `{"id":%q,"name":%q,"age":%d,"email":%q,"joined":%q}`, p.ID, p.Name, p.Age, p.Email, p.Joined.Format(time.RFC3339)))
			})
			return
		}
		spec.EachFollow(func(f workload.Follow) bool {
			return yield(f.Src, fmt.Appendf(nil, `{"src":%q,"dst":%q,"since":%d,"weight":%v}`, f.Src, f.Dst, f.Since, f.Weight))
		})
	}
}

// jsonFiles writes each table's objects between start and end.
func jsonFiles(extension, start, between, end string) func(workload.Spec, string) error {
	return func(spec workload.Spec, dir string) (err error) {
		for _, table := range tables {
			err = errors.Join(err, workload.WriteFile(filepath.Join(dir, table+extension), func(out *bufio.Writer) {
				before := start
				for _, object := range messages(spec, table) {
					_, _ = fmt.Fprintf(out, "%s%s", before, object)
					before = between
				}
				_, _ = fmt.Fprint(out, end)
			}))
		}
		return err
	}
}

func packed(extension string, newPacker func(io.Writer) (io.WriteCloser, error)) func(workload.Spec, string) error {
	pack := func(path string) error {
		plain, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return writeWith(path+extension, func(out io.Writer) error {
			packer, err := newPacker(out)
			if err != nil {
				return err
			}
			_, err = packer.Write(plain)
			return errors.Join(err, packer.Close(), os.Remove(path))
		})
	}
	return func(spec workload.Spec, dir string) error {
		return errors.Join(spec.Write(dir), pack(filepath.Join(dir, "people.csv")), pack(filepath.Join(dir, "follows.csv")))
	}
}

// writeWith is workload.WriteFile for an encoder that may fail.
func writeWith(path string, encode func(io.Writer) error) error {
	var failure error
	err := workload.WriteFile(path, func(out *bufio.Writer) { failure = encode(out) })
	return errors.Join(failure, err)
}

func writeParquet(spec workload.Spec, dir string) error {
	return errors.Join(parquetFile(filepath.Join(dir, "people.parquet"), spec.EachPerson), parquetFile(filepath.Join(dir, "follows.parquet"), spec.EachFollow))
}

func parquetFile[Row any](path string, rows iter.Seq[Row]) error {
	return writeWith(path, func(out io.Writer) error {
		// These are pyarrow's defaults.
		file := parquet.NewGenericWriter[Row](out, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<20))
		for row := range rows {
			if _, err := file.Write([]Row{row}); err != nil {
				return err
			}
		}
		return file.Close()
	})
}

func writeWorkbooks(spec workload.Spec, dir string) error {
	return errors.Join(
		workbooks(filepath.Join(dir, "people"), []any{"id", "name", "age", "email", "joined"}, spec.EachPerson,
			func(p workload.Person) []any { return []any{p.ID, p.Name, p.Age, p.Email, p.Joined} }),
		workbooks(filepath.Join(dir, "follows"), []any{"src", "dst", "since", "weight"}, spec.EachFollow,
			func(f workload.Follow) []any { return []any{f.Src, f.Dst, f.Since, f.Weight} }))
}

// workbooks writes as many workbooks of one sheet as the rows need.
func workbooks[Row any](prefix string, header []any, rows iter.Seq[Row], cells func(Row) []any) error {
	for i, part := range slices.Collect(slices.Chunk(slices.Collect(rows), excelize.TotalRows-1)) {
		err := writeWith(fmt.Sprintf("%s-%d.xlsx", prefix, i), func(out io.Writer) error {
			book := excelize.NewFile()
			sheet, err := book.NewStreamWriter("Sheet1")
			if err != nil {
				return err
			}
			err = sheet.SetRow("A1", header)
			for n, row := range part {
				err = errors.Join(err, sheet.SetRow(fmt.Sprint("A", n+2), cells(row)))
			}
			return errors.Join(err, sheet.Flush(), book.Write(out), book.Close())
		})
		if err != nil {
			return err
		}
	}
	return nil
}
