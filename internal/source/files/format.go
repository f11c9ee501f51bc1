package files

import (
	"bytes"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/csv"
	"github.com/idemgraph/idemgraph/internal/source/json"
	"github.com/idemgraph/idemgraph/internal/source/parquet"
	"github.com/idemgraph/idemgraph/internal/source/xlsx"
)

// A textReader reads a format from a stream of UTF-8, and a tableReader reads
// one that needs random access.
type (
	textReader  func(file string, r io.Reader, opts source.Options, emit func(*source.Chunk) error) error
	tableReader func(file string, r *io.SectionReader, opts source.Options, emit func(*source.Chunk) error) error
)

var (
	textReaders  = map[string]textReader{"csv": csv.Read, "tsv": csv.Read, "json": json.Read, "jsonl": json.Read}
	tableReaders = map[string]tableReader{"parquet": parquet.Read, "xlsx": xlsx.Read}
)

// formatByName has the extensions, which are also accepted as names of formats.
var formatByName = map[string]string{
	"csv": "csv", "tsv": "tsv", "tab": "tsv",
	"json": "json", "jsonl": "jsonl", "ndjson": "jsonl",
	"parquet": "parquet", "xlsx": "xlsx", "xlsm": "xlsx",
}

// magicBytes is how much of a file's start tells what it is.
const magicBytes = 262

// declared returns what the options and the file's name say that it is. The
// format is empty, and the compression nil, if they do not say.
func (f *Set) declared(name string) (format string, packing *compression) {
	name = strings.ToLower(name)
	extension := func() string { return strings.TrimPrefix(path.Ext(name), ".") }
	for _, c := range compressions {
		if slices.Contains(c.extensions, extension()) {
			packing, name = c, strings.TrimSuffix(name, path.Ext(name))
			break
		}
	}
	if f.opts.Format != "" {
		return f.opts.Format, packing
	}
	return formatByName[extension()], packing
}

// compressionOf returns the compression whose mark starts head, or nil.
func compressionOf(head []byte) *compression {
	for _, c := range compressions {
		if bytes.HasPrefix(head, []byte(c.magic)) {
			return c
		}
	}
	return nil
}

const (
	unpackIt = "unpack it, or pack it with gzip or zstd"
	exportIt = "export the records as CSV, JSON or Parquet"
	fetchIt  = "download the file itself"
)

// strangers are the files that people bring and no reader takes.
var strangers = []struct {
	at                int
	magic, what, cure string
}{
	{0, "BZh91AY&SY", "packed with bzip2", unpackIt},
	{0, "\xfd7zXZ\x00", "packed with xz", unpackIt},
	{0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive", unpackIt},
	{257, "ustar", "a tar archive", "unpack it"},
	{0, "\xd0\xcf\x11\xe0", "an old or encrypted Excel workbook", "save it as .xlsx with no password"},
	{0, "SQLite format 3\x00", "a SQLite database", "give it as `url`, with a `query`"},
	{0, "ARROW1\x00", "an Arrow file", exportIt},
	{0, "Obj\x01", "an Avro file", exportIt},
	{0, "%PDF-1", "a PDF document", exportIt},
	{0, "<?xml ", "XML", exportIt},
	{0, "<!DOCTYPE html", "a web page", fetchIt},
	{0, "<!doctype html", "a web page", fetchIt},
	{0, "version https://git-lfs", "a pointer of Git LFS", fetchIt},
	{0, "\xff\xfe\x00\x00", "in UTF-32", "save it as UTF-8"},
}

var indentedJSON = regexp.MustCompile(`\A(\[\s*\{|\{\r?\n)\s*"`)

// formatOf returns the format of a file that starts with head. declared is what its
// options or its name say, if anything.
func formatOf(name string, head []byte, declared string, opts source.Options) (string, error) {
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	for _, s := range strangers {
		// Text may hold any word by chance, but not the zeros of an archive.
		if len(head) > s.at && bytes.HasPrefix(head[s.at:], []byte(s.magic)) && (s.at == 0 || head[s.at-1] == 0) {
			return "", model.Refusef("%s is %s, which cannot be read: %s", name, s.what, s.cure)
		}
	}
	switch {
	case opts.Format != "":
		return opts.Format, nil
	case starts("PAR1\x15"):
		return "parquet", nil
	case starts("PK\x03\x04"):
		return "xlsx", nil
	case declared != "":
		return declared, nil
	case opts.Records != "", indentedJSON.Match(head):
		return "json", nil
	case starts(`{"`):
		return "jsonl", nil
	}
	return "csv", nil
}
