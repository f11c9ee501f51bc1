package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/text"
)

// readObject emits one file's chunks, and returns a text that stands for the
// content that they came from.
func (f *Set) readObject(ctx context.Context, object Object, emit func(*source.Chunk) error) (string, error) {
	body, err := f.store.Open(ctx, object)
	if err != nil {
		return "", err
	}
	defer closeRead(body)

	stored := newContent(ctx, object, body)
	format, packing := f.declared(object.Name)
	if random, ok := body.(io.ReaderAt); ok && tableReaders[format] != nil && packing == nil && object.Size != UnknownSize {
		return f.readInPlace(stored, random, format, emit)
	}
	if err := f.readStream(stored, format, packing, emit); err != nil {
		return "", cmp.Or(stored.failure(), err)
	}
	return stored.finish()
}

// readStream reads a file from its start to its end.
func (f *Set) readStream(stored *content, format string, packing *compression, emit func(*source.Chunk) error) error {
	r := bufio.NewReader(stored)
	head, err := peek(r)
	if err != nil {
		return err
	}
	if packing = cmp.Or(compressionOf(head), packing); packing != nil {
		unpacked, err := packing.unpack(r, stored)
		if err != nil {
			return err
		}
		defer closeRead(unpacked)
		r = bufio.NewReader(unpacked)
		if head, err = peek(r); err != nil {
			return err
		}
	}

	name, opts := stored.object.Name, f.opts
	if opts.Format, err = formatOf(name, head, format, opts); err != nil {
		return err
	}
	if read := tableReaders[opts.Format]; read != nil {
		return withCopy(r, func(spooled *io.SectionReader) error { return read(name, spooled, opts, emit) })
	}
	utf8, err := text.AsUTF8(name, r, f.charset)
	if err != nil {
		return err
	}
	if file, local := stored.body.(*os.File); local && !stored.object.Once && packing == nil && utf8 == r {
		emit = locating(file.Name(), stored.size-int64(r.Buffered()), emit)
	}
	return textReaders[opts.Format](name, utf8, opts, emit)
}

// locating says where chunks are in a local file, whose text begins at start.
func locating(path string, start int64, emit func(*source.Chunk) error) func(*source.Chunk) error {
	return func(chunk *source.Chunk) error {
		chunk.Path, chunk.Offset = path, start+chunk.Offset
		return emit(chunk)
	}
}

// readInPlace reads only the parts of a file that its format asks for. Unless
// the store proves the content, it is hashed before and after.
func (f *Set) readInPlace(stored *content, body io.ReaderAt, format string, emit func(*source.Chunk) error) (string, error) {
	object := stored.object
	prove := func() (string, error) {
		if object.Tag != "" {
			return object.Tag, nil
		}
		return newContent(stored.ctx, object, io.NewSectionReader(body, 0, object.Size+1)).finish()
	}
	before, err := prove()
	if err != nil {
		return "", err
	}
	watched := &watchedReaderAt{ReaderAt: body}
	if err := tableReaders[format](object.Name, io.NewSectionReader(watched, 0, object.Size), f.opts, emit); err != nil {
		if watched.failure != nil {
			return "", fmt.Errorf("reading %s: %w", object.Name, watched.failure)
		}
		return "", err
	}
	after, err := prove()
	if err == nil && after != before {
		err = fmt.Errorf("%s changed while it was read", object.Name)
	}
	return after, err
}

// watchedReaderAt keeps a failure of the store, which a format would report as
// damage to the file. It is for one goroutine.
type watchedReaderAt struct {
	io.ReaderAt
	failure error
}

func (w *watchedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	if n < len(p) {
		w.failure = err
	}
	return n, err
}

// withCopy gives use random access to r, through a temporary file.
func withCopy(r io.Reader, use func(*io.SectionReader) error) error {
	spool, err := os.CreateTemp("", "idemgraph-source-")
	if err != nil {
		return err
	}
	// Where an open file can be removed, not even a killed run leaves it behind.
	if os.Remove(spool.Name()) != nil {
		defer func() { _ = os.Remove(spool.Name()) }()
	}
	defer closeRead(spool)
	size, err := io.Copy(spool, r)
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(spool, 0, size))
}

// peek returns the start of r, which may be short.
func peek(r *bufio.Reader) ([]byte, error) {
	head, err := r.Peek(magicBytes)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}
