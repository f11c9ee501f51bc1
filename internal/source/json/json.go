// Package json reads JSON Lines, and JSON documents as a stream of records.
package json

import (
	"bytes"
	"io"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/table"
	"github.com/idemgraph/idemgraph/internal/source/text"
)

const blanks = " \t\r\n"

var (
	arrayOfObjects = regexp.MustCompile(`\A\[\s*\{`)
	indentedObject = regexp.MustCompile(`\A\{[ \t]*[\r\n]`)
)

// Read passes the records of the UTF-8 text in r to emit. It emits no chunk for
// JSON Lines with no line.
func Read(file string, r io.Reader, opts source.Options, emit func(*source.Chunk) error) error {
	window := text.NewWindow(file, r)
	defer window.Close()
	var top []byte
	for len(top) == 0 && !window.AtEOF() {
		if err := window.Fill(); err != nil {
			return err
		}
		top = bytes.TrimLeft(window.Bytes(), blanks)
	}
	switch {
	case len(top) == 0 && opts.Format == "jsonl":
		return nil
	case len(top) == 0:
		return model.Refusef("%s is empty: it holds no JSON value", file)
	case opts.Records == "" && holdsLines(top, opts.Format):
		return readLines(file, window, opts, emit)
	case opts.Records == "." && isRecord(top, opts.Fields):
		opts.Records = ""
	}
	return readDocuments(file, window, opts, emit)
}

// holdsLines reports whether the file that starts with top has a record on each
// line. People give either extension to either kind of file.
func holdsLines(top []byte, format string) bool {
	if arrayOfObjects.Match(top) || format == "json" && top[0] == '[' {
		return false
	}
	lines := text.NewLines(top)
	for pos, tries := 0, 0; pos < len(top) && tries < 10; tries++ {
		end, next := lines.End(pos)
		if top[pos] == '{' && jsontext.Value(top[pos:end]).IsValid(lenient) {
			return true
		}
		pos = next
	}
	return format == "jsonl" && !indentedObject.Match(top)
}

// isRecord reports whether the document that starts with top is itself what the
// job reads, and no collection of records: one of its fields is a member, and
// is not an object, as a record would be.
func isRecord(top []byte, fields []string) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(top), lenient)
	if opening, err := decoder.ReadToken(); err != nil || opening.Kind() != '{' || fields == nil {
		return false
	}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() != '"' {
			return false
		}
		if table.Wanted(fields, token.String()) && decoder.PeekKind() != '{' {
			return true
		}
		if decoder.SkipValue() != nil {
			return false
		}
	}
}

func readLines(file string, window *text.Window, opts source.Options, emit func(*source.Chunk) error) error {
	return window.Split(window.WholeLines, func(block text.Block) error {
		return emit(&source.Chunk{File: file, Text: block.Text, Offset: block.Offset, Decode: func(visit func(*source.Record) error) error {
			defer block.Release()
			return decodeLines(block, opts, visit)
		}})
	})
}

func decodeLines(block text.Block, opts source.Options, visit func(*source.Record) error) error {
	parser := parsers.Get().(*Parser)
	defer parsers.Put(parser)
	parser.Nulls = opts.Nulls
	comment := []byte(opts.Comment)

	lines := text.NewLines(block.Text)
	record := source.Record{Line: block.Line}
	for next := 0; next < len(block.Text); record.Line++ {
		record.Start = next
		record.End, next = lines.End(next)
		line := bytes.TrimSpace(block.Text[record.Start:record.End])
		if len(line) == 0 || len(comment) > 0 && bytes.HasPrefix(line, comment) {
			continue
		}
		record.Value, record.Err = parser.Parse(line)
		if err := visit(&record); err != nil {
			return err
		}
	}
	return nil
}
