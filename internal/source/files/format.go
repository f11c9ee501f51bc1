package files

import (
	"bytes"
	"io"
	"path"
	"slices"
	"strings"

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
const magicBytes = 8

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

// formatOf returns the format of a file that starts with head, and whose name
// says nothing.
func formatOf(head []byte, opts source.Options) string {
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	switch {
	case starts("PAR1\x15"):
		return "parquet"
	case starts("PK\x03\x04"):
		return "xlsx"
	case opts.Records != "", starts(`[{"`):
		return "json"
	case starts(`{"`):
		return "jsonl"
	}
	return "csv"
}
