package xlsx

import (
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// escapedRune is how a workbook spells a character that XML cannot hold.
var escapedRune = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// stream reads a part of any size, element by element, in bounded memory.
type stream struct {
	file    string
	part    io.ReadCloser
	decoder *xml.Decoder
	// depth is the number of open elements.
	depth int
	// unclaimed is how many bytes have been read since the last find.
	unclaimed int
}

func (w *workbook) openStream(name string) (*stream, error) {
	part, err := w.open(name, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	s := &stream{file: w.file, part: part}
	s.decoder = xml.NewDecoder(s)
	return s, nil
}

// close ends reading, which cannot lose anything.
func (s *stream) close() { _ = s.part.Close() }

// Read feeds the decoder, which would buffer a text of any length.
func (s *stream) Read(p []byte) (int, error) {
	if s.unclaimed > source.MaxRecordBytes {
		return 0, model.Refusef("%s has a row larger than the limit of %d MiB", s.file, source.MaxRecordBytes>>20)
	}
	n, err := s.part.Read(p)
	s.unclaimed += n
	return n, err
}

// token returns the next token, and io.EOF only outside all elements.
func (s *stream) token() (xml.Token, error) {
	token, err := s.decoder.RawToken()
	switch token.(type) {
	case xml.StartElement:
		s.depth++
	case xml.EndElement:
		s.depth--
	}
	if err == io.EOF && s.depth > 0 { //nolint:errorlint // The decoder does not wrap it.
		err = io.ErrUnexpectedEOF
	}
	return token, err
}

// find enters the next element of that name, at any depth.
func (s *stream) find(name string) (xml.StartElement, error) {
	for {
		s.unclaimed = 0
		token, err := s.token()
		if err != nil {
			return xml.StartElement{}, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
			return start, nil
		}
	}
}

// within calls enter for each element inside the current one, and leaves it.
// enter may read to the end of its element; if not, it is called for the
// elements inside.
func (s *stream) within(enter func(xml.StartElement) error) error {
	for depth := s.depth; s.depth >= depth; {
		token, err := s.token()
		if start, ok := token.(xml.StartElement); ok {
			err = enter(start)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// appendText appends the text of the current element, and leaves it.
func (s *stream) appendText(dst []byte) ([]byte, error) {
	start := len(dst)
	for depth := s.depth; s.depth >= depth; {
		token, err := s.token()
		if err != nil {
			return nil, err
		}
		if text, ok := token.(xml.CharData); ok {
			dst = append(dst, text...)
		}
	}
	if bytes.Contains(dst[start:], []byte("_x")) {
		dst = append(dst[:start], escapedRune.ReplaceAllFunc(dst[start:], unescapeRune)...)
	}
	return dst, nil
}

// appendRichText appends the runs of the current element, without the guides
// to their pronunciation, and leaves it.
func (s *stream) appendRichText(dst []byte) ([]byte, error) {
	err := s.within(func(start xml.StartElement) (err error) {
		switch start.Name.Local {
		case "t":
			dst, err = s.appendText(dst)
		case "rPh":
			_, err = s.appendText(nil)
		}
		return err
	})
	return dst, err
}

func unescapeRune(escaped []byte) []byte {
	code, _ := strconv.ParseUint(string(escaped[2:6]), 16, 16) // The pattern has checked it.
	return utf8.AppendRune(nil, rune(code))
}

func attribute(start xml.StartElement, name string) string {
	for _, attr := range start.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
