package text

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/idemgraph/idemgraph/internal/model"
)

// ErrNotUTF8 is the reason for rejecting a record whose bytes are not text.
var ErrNotUTF8 = errors.New("the text is not valid UTF-8: set the source's encoding, for example `encoding: windows-1252`")

// Charset returns the character set that the encoding option names.
func Charset(name string) (encoding.Encoding, error) {
	if name == "" {
		return unicode.UTF8, nil
	}
	charset, err := htmlindex.Get(name)
	if err != nil || charset == encoding.Replacement {
		return nil, model.Refusef("unknown encoding %q: use a name such as utf-8, utf-16le, windows-1252, latin1, gbk or shift_jis", name)
	}
	return charset, nil
}

// AsUTF8 returns the text of r in UTF-8, with no BOM. A BOM overrules charset.
// Text in UTF-8 passes unchecked, so that a bad byte costs only its record.
func AsUTF8(file string, r *bufio.Reader, charset encoding.Encoding) (io.Reader, error) {
	head, err := r.Peek(3)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		_, err := r.Discard(len(head))
		return r, err
	case bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(r), nil
	case charset != unicode.UTF8:
		return charset.NewDecoder().Reader(r), nil
	case bytes.IndexByte(head, 0) >= 0:
		return nil, model.Refusef("%s is not UTF-8 text: if it is UTF-16 with no BOM, set `encoding: utf-16le` or `encoding: utf-16be`", file)
	}
	return r, nil
}
