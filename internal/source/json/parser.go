package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/text"
)

var (
	errTooDeep  = fmt.Errorf("the record nests deeper than the limit of %d levels", source.MaxDepth)
	errTooFull  = fmt.Errorf("the record holds more than the limit of %d values: split it, or choose smaller records with `records`", source.MaxValues)
	errTrailing = errors.New("invalid JSON: more text follows the value")
	errCut      = errors.New("invalid JSON: the text ends inside a value, as if cut short")
)

// slabNodes is how many nodes a parser keeps for the members of its records.
const slabNodes = 4096

var parsers = sync.Pool{New: func() any { return new(Parser) }}

// Parser turns JSON values into nodes, and allocates nothing for ordinary ones.
// The zero value is ready for use by one goroutine.
type Parser struct {
	// Nulls are the strings and numbers that become Null.
	Nulls source.NullMarkers

	input   bytes.Buffer
	decoder jsontext.Decoder
	// open has the members so far of the lists and objects being parsed, and
	// slab those of the finished ones.
	open, slab []source.Node
	unescaped  []byte
}

// Parse returns the one value that data holds. The node is valid until data
// changes or Parse is called again. After an error it is Null.
func (p *Parser) Parse(data []byte) (source.Node, error) {
	if p.tooFull(data) {
		return source.Node{}, errTooFull
	}
	p.start(data)
	p.open, p.slab, p.unescaped = p.open[:0], p.slab[:0], p.unescaped[:0]

	err := p.value(data, nil, 0)
	if err == nil && len(bytes.TrimSpace(data[p.decoder.InputOffset():])) > 0 {
		err = errTrailing
	}
	if err != nil {
		if !utf8.Valid(data) {
			return source.Node{}, text.ErrNotUTF8
		}
		return source.Node{}, describe(err)
	}
	return p.open[0], nil
}

func (p *Parser) start(data []byte) {
	// The decoder parses a bytes.Buffer in place.
	p.input = *bytes.NewBuffer(data)
	p.decoder.Reset(&p.input)
}

// tooFull counts the values of a large record before any takes up a node.
func (p *Parser) tooFull(data []byte) bool {
	if len(data) < 2*source.MaxValues {
		return false
	}
	p.start(data)
	for values := 0; values <= source.MaxValues; {
		within, before := p.decoder.StackIndex(p.decoder.StackDepth())
		token, err := p.decoder.ReadToken()
		if err != nil {
			return false
		}
		if isName := within == '{' && before%2 == 0; !isName && token.Kind() != ']' {
			values++
		}
	}
	return true
}

// value appends the next value to p.open.
func (p *Parser) value(data, name []byte, depth int) error {
	kind := p.decoder.PeekKind()
	if kind == '{' || kind == '[' {
		return p.container(data, name, kind, depth+1)
	}
	raw, err := p.scalar(data)
	if err != nil {
		return err
	}
	node := source.Node{Name: name, Text: raw}
	switch kind {
	case '"':
		node.Kind, node.Text = source.String, p.unquote(raw)
	case '0':
		node.Kind = source.Number
	case 't', 'f':
		node.Kind = source.Bool
	}
	if node.Kind == source.Null || node.Kind != source.Bool && p.Nulls.Match(node.Text) {
		node.Kind, node.Text = source.Null, nil
	}
	p.open = append(p.open, node)
	return nil
}

func (p *Parser) container(data, name []byte, kind jsontext.Kind, depth int) error {
	if depth > source.MaxDepth {
		return errTooDeep
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	node, closing := source.Node{Kind: source.List, Name: name}, jsontext.Kind(']')
	if kind == '{' {
		node.Kind, closing = source.Object, '}'
	}
	first := len(p.open)
	for p.decoder.PeekKind() != closing {
		var member []byte
		if kind == '{' {
			raw, err := p.scalar(data)
			if err != nil {
				return err
			}
			member = p.unquote(raw)
		}
		if err := p.value(data, member, depth); err != nil {
			return err
		}
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	node.Items = p.finish(first)
	p.open = append(p.open, node)
	return nil
}

// finish takes the members from first on out of p.open. They last until the
// next Parse.
func (p *Parser) finish(first int) []source.Node {
	members := p.open[first:]
	if len(members) > max(slabNodes, first) {
		p.open = slices.Clone(p.open[:first]) // The smaller part moves.
		return members
	}
	p.open = p.open[:first]
	if len(members) > cap(p.slab)-len(p.slab) {
		p.slab = make([]source.Node, 0, max(slabNodes, len(members)))
	}
	start := len(p.slab)
	p.slab = append(p.slab, members...)
	return p.slab[start:len(p.slab):len(p.slab)]
}

// scalar returns the next value as a part of data, since the decoder's own
// result lasts only until its next call.
func (p *Parser) scalar(data []byte) ([]byte, error) {
	raw, err := p.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(p.decoder.InputOffset())
	return data[end-len(raw) : end], nil
}

func (p *Parser) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	start := len(p.unescaped)
	// The decoder has checked the string already.
	p.unescaped, _ = jsontext.AppendUnquote(p.unescaped, quoted)
	return p.unescaped[start:]
}

// describe words a decoder's error for the owner of the file.
func describe(err error) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errCut
	case !errors.As(err, &syntax):
		return err
	case syntax.JSONPointer == "":
		return fmt.Errorf("invalid JSON: %w", syntax.Err)
	}
	return fmt.Errorf("invalid JSON at %.80s: %w", syntax.JSONPointer, syntax.Err)
}
