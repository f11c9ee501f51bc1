package json

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/text"
)

// lenient leaves to Parser the faults that need cost only one record.
var lenient = jsontext.AllowInvalidUTF8(true)

// maxNamesShown bounds the names that a message offers for a wrong path.
const maxNamesShown = 10

// documents finds the records in a sequence of JSON documents. The window keeps
// the text that the decoder has passed until it is emitted or dropped.
type documents struct {
	file    string
	opts    source.Options
	emit    func(*source.Chunk) error
	window  *text.Window
	decoder *jsontext.Decoder
	// base is the decoder's offset of the window's start, and fed how much of
	// the window it has been given.
	base int64
	fed  int
	// found are the records in the window.
	found []span
	// failure is an error of the reader or of emit, which is not the document's.
	failure error
}

// span is a record's place in a block, and its quoted name if it has one.
type span struct {
	nameStart, nameEnd int
	start, end         int
}

func readDocuments(file string, window *text.Window, opts source.Options, emit func(*source.Chunk) error) error {
	d := &documents{file: file, opts: opts, emit: emit, window: window}
	d.decoder = jsontext.NewDecoder(d, lenient, jsontext.AllowDuplicateNames(true))
	err := d.all()
	if d.failure != nil {
		return d.failure
	}
	if err != nil {
		return model.Refusef("%s:%d: %w", file, d.lineOf(err), describe(err))
	}
	return d.flush()
}

// Read feeds the decoder from the window.
func (d *documents) Read(p []byte) (int, error) {
	if d.fed == len(d.window.Bytes()) && !d.window.AtEOF() {
		if d.failure = d.window.Fill(); d.failure != nil {
			return 0, d.failure
		}
	}
	n := copy(p, d.window.Bytes()[d.fed:])
	if d.fed += n; n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (d *documents) all() error {
	path := strings.TrimPrefix(strings.TrimPrefix(d.opts.Records, "$."), ".")
	for {
		var err error
		switch kind := d.decoder.PeekKind(); {
		case kind == jsontext.KindInvalid:
			if _, err = d.decoder.ReadToken(); errors.Is(err, io.EOF) {
				return nil
			}
		case d.opts.Records == "" && kind != '[':
			err = d.record(span{})
		default:
			err = d.descend(path)
		}
		if err != nil {
			return err
		}
	}
}

// descend reads the next value, and takes the records at path within it.
func (d *documents) descend(path string) error {
	opening, err := d.decoder.ReadToken()
	if err != nil {
		return err
	}
	kind := opening.Kind()
	if kind != '{' && kind != '[' {
		return fmt.Errorf("`records: %s` meets a %s where it needs an array or an object", d.opts.Records, kind)
	}
	reached := path == ""
	var names []string
	for index := 0; d.decoder.PeekKind() != '}' && d.decoder.PeekKind() != ']'; index++ {
		var at span
		if kind == '{' {
			if at.nameStart, at.nameEnd, err = d.readValue(); err != nil {
				return err
			}
		}
		if path == "" {
			if err := d.record(at); err != nil {
				return err
			}
			continue
		}
		name := strconv.Itoa(index)
		if kind == '{' {
			unquoted, _ := jsontext.AppendUnquote(nil, d.window.Bytes()[at.nameStart:at.nameEnd])
			name = string(unquoted)
		}
		if rest, ok := strings.CutPrefix(path+".", name+"."); ok {
			reached, err = true, d.descend(strings.TrimSuffix(rest, "."))
		} else {
			names, err = append(names[:min(len(names), maxNamesShown-1)], name), d.skip()
		}
		if err != nil {
			return err
		}
	}
	if _, err := d.decoder.ReadToken(); err != nil || reached {
		return err
	}
	return fmt.Errorf("`records: %s` is not in the document: it has %q where %q was looked for", d.opts.Records, names, path)
}

// readValue reads the next value, and returns its place in the window.
func (d *documents) readValue() (start, end int, err error) {
	raw, err := d.decoder.ReadValue()
	return d.position() - len(raw), d.position(), err
}

func (d *documents) position() int { return int(d.decoder.InputOffset() - d.base) }

func (d *documents) record(at span) (err error) {
	if at.start, at.end, err = d.readValue(); err != nil {
		return err
	}
	d.found = append(d.found, at)
	return d.flushIfDue()
}

// skip passes the next value, which may be far larger than a record.
func (d *documents) skip() error {
	for depth := d.decoder.StackDepth(); ; {
		if _, err := d.decoder.ReadToken(); err != nil {
			return err
		}
		if err := d.flushIfDue(); err != nil || d.decoder.StackDepth() == depth {
			return err
		}
	}
}

func (d *documents) flushIfDue() error {
	if d.position() < source.ChunkBytes/2 {
		return nil
	}
	return d.flush()
}

// flush emits the text that the decoder has passed.
func (d *documents) flush() error {
	n := d.position()
	block, found, nulls := d.window.Take(n), slices.Clone(d.found), d.opts.Nulls
	d.base, d.fed, d.found = d.base+int64(n), d.fed-n, d.found[:0]
	d.failure = d.emit(&source.Chunk{File: d.file, Text: block.Text, Offset: block.Offset, Decode: func(visit func(*source.Record) error) error {
		defer block.Release()
		return decodeSpans(block, found, nulls, visit)
	}})
	return d.failure
}

// lineOf returns the line on which the decoder met err.
func (d *documents) lineOf(err error) int64 {
	held, pos := d.window.Bytes(), d.position()
	var syntax *jsontext.SyntacticError
	if errors.As(err, &syntax) {
		pos = max(pos, int(syntax.ByteOffset-d.base))
	}
	return d.window.Line() + text.CountLines(held[:min(pos, len(held))])
}

func decodeSpans(block text.Block, spans []span, nulls []string, visit func(*source.Record) error) error {
	parser := parsers.Get().(*Parser)
	defer parsers.Put(parser)
	parser.Nulls = nulls

	record := source.Record{Line: block.Line}
	for _, at := range spans {
		record.Line += text.CountLines(block.Text[record.Start:at.start])
		record.Start, record.End = at.start, at.end
		record.Value, record.Err = parser.Parse(block.Text[at.start:at.end])
		if name := block.Text[at.nameStart:at.nameEnd]; !utf8.Valid(name) {
			record.Err = text.ErrNotUTF8
		} else if len(name) > 0 {
			record.Value.Name = parser.unquote(name)
		}
		if err := visit(&record); err != nil {
			return err
		}
	}
	return nil
}
