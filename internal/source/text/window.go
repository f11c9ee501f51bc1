// Package text holds what the text formats share: character sets, line ends,
// and a window on a file that is cut into blocks of whole records.
package text

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// buffer backs windows and blocks of ordinary size. The slack takes the record
// that straddles a chunk's end.
type buffer [source.ChunkBytes + source.ChunkBytes/8]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// Window is the part of a file that has been read and not yet passed on. What
// it holds after each Fill depends on the file alone, not on how reads return.
type Window struct {
	file         string
	reader       io.Reader
	pooled       *buffer
	buf          []byte
	start, end   int
	line, offset int64
	atEOF        bool
}

// NewWindow returns an empty window on r, which has to be closed.
func NewWindow(file string, r io.Reader) *Window {
	pooled := buffers.Get().(*buffer)
	return &Window{file: file, reader: r, pooled: pooled, buf: pooled[:], line: 1}
}

// Close gives up the window's memory. Blocks stay valid.
func (w *Window) Close() {
	buffers.Put(w.pooled)
	w.pooled, w.buf = nil, nil
}

// Bytes returns the text in the window. It is valid until the next Fill.
func (w *Window) Bytes() []byte { return w.buf[w.start:w.end] }

// Line is the number of the line on which Bytes starts.
func (w *Window) Line() int64 { return w.line }

// AtEOF reports whether Bytes reaches the end of the file.
func (w *Window) AtEOF() bool { return w.atEOF }

// Full reports whether the window holds more than any record may.
func (w *Window) Full() bool { return w.end-w.start > source.MaxRecordBytes }

// Fill reads more of the file. It refuses to if the window is Full.
func (w *Window) Fill() error {
	if w.Full() {
		return model.Refusef("%s:%d: the record is larger than the limit of %d MiB: check the format, or split the record",
			w.file, w.line, source.MaxRecordBytes>>20)
	}
	held := w.Bytes()
	if len(held) > len(w.buf)/2 {
		w.buf = make([]byte, min(4*len(w.buf), source.MaxRecordBytes+source.ChunkBytes))
	} else if len(held) <= len(w.pooled)/2 {
		w.buf = w.pooled[:]
	}
	w.start, w.end = 0, copy(w.buf, held)
	// io.ReadFull would spell the end of the file as a cut stream spells its error.
	for w.end < len(w.buf) && !w.atEOF {
		n, err := w.reader.Read(w.buf[w.end:])
		w.end += n
		if w.atEOF = errors.Is(err, io.EOF); err != nil && !w.atEOF {
			return err
		}
	}
	return nil
}

// Discard drops the first n bytes, which must not end inside a CRLF.
func (w *Window) Discard(n int) {
	w.line += CountLines(w.Bytes()[:n])
	w.start += n
	w.offset += int64(n)
}

// Take is Discard, but returns a copy of what it drops.
func (w *Window) Take(n int) Block {
	block := Block{Line: w.line, Offset: w.offset}
	if n > len(buffer{})/4 && n <= len(buffer{}) {
		block.pooled = buffers.Get().(*buffer)
		block.Text = block.pooled[:0]
	}
	block.Text = append(block.Text, w.Bytes()[:n]...)
	w.Discard(n)
	return block
}

// Split passes the rest of the file to emit in blocks. whole returns the length
// of a run of whole records at the start of the window, or 0 to see more; at
// the end of the file it must take something.
func (w *Window) Split(whole func() int, emit func(Block) error) error {
	for !w.atEOF || w.start < w.end {
		var err error
		if !w.atEOF && w.end-w.start <= source.ChunkBytes/2 {
			err = w.Fill()
		} else if n := whole(); n == 0 {
			err = w.Fill()
		} else {
			err = emit(w.Take(n))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// TailBytes is the end of a file that WholeLines does not cut, so that the last
// block shows all of a footer.
const TailBytes = 4 << 10

// WholeLines returns the length of about a chunk of whole lines at the start
// of the window, or 0 if the first line's end is not in sight.
func (w *Window) WholeLines() int {
	held := w.Bytes()
	if len(held) <= source.ChunkBytes && w.atEOF {
		return len(held)
	}
	from := max(bytes.LastIndexAny(held[:max(min(len(held)-TailBytes, source.ChunkBytes), 0)], "\r\n"), 0)
	lines := NewLines(held)
	if _, next := lines.End(from); next < len(held) || w.atEOF {
		return next
	}
	return 0
}

// Block is a run of whole records.
type Block struct {
	Text []byte
	// Line is the number of the line on which Text starts, and Offset of the byte.
	Line, Offset int64
	pooled       *buffer
}

// Release lets the block's memory be used again.
func (b Block) Release() {
	if b.pooled != nil {
		buffers.Put(b.pooled)
	}
}
