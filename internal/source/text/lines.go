package text

import "bytes"

// Finder finds one byte in a text again and again, and looks at each part of
// the text once. The positions that it is asked about must not go back.
type Finder struct {
	text   []byte
	wanted byte
	found  int
}

// NewFinder returns a Finder of wanted in text.
func NewFinder(text []byte, wanted byte) Finder {
	return Finder{text: text, wanted: wanted, found: -1}
}

// From returns the first position of the byte at or after pos, or the length
// of the text.
func (f *Finder) From(pos int) int {
	if f.found < pos {
		f.search(pos)
	}
	return f.found
}

func (f *Finder) search(pos int) {
	f.found = len(f.text)
	if i := bytes.IndexByte(f.text[pos:], f.wanted); i >= 0 {
		f.found = pos + i
	}
}

// Lines finds the line ends in a text: LF, CRLF or CR. The positions that it is
// asked about must not go back.
type Lines struct{ lf, cr Finder }

// NewLines returns the Lines of text.
func NewLines(text []byte) Lines {
	return Lines{lf: NewFinder(text, '\n'), cr: NewFinder(text, '\r')}
}

// End returns where the line that holds pos ends, and where the next starts.
// They are equal for a last line with no line end.
func (l *Lines) End(pos int) (end, next int) {
	lf, cr := l.lf.From(pos), l.cr.From(pos)
	end = min(lf, cr)
	next = end + 1
	if cr+1 == lf {
		next++
	}
	return end, min(next, len(l.lf.text))
}

// CountLines returns the number of line ends in text.
func CountLines(text []byte) int64 {
	count := bytes.Count(text, []byte{'\n'})
	for {
		cr := bytes.IndexByte(text, '\r')
		if cr < 0 {
			return int64(count)
		}
		if text = text[cr+1:]; len(text) == 0 || text[0] != '\n' {
			count++
		}
	}
}
