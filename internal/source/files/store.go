package files

import (
	"context"
	"io"
)

// Store is a place that holds files: a disk, a bucket or a server. Its errors
// hold no secret, and those that need the user match model.ErrRefused.
type Store interface {
	// List returns, in any order, the objects that pattern names: it is
	// Options.Path as written, one object or a doublestar glob. Folders are left
	// out. Nothing found is an empty list; a listing cut short is an error.
	List(ctx context.Context, pattern string) ([]Object, error)

	// Open reads the object from its start, as it was when listed. The reader
	// gives io.EOF only at the true end. If it is also an io.ReaderAt and the
	// size is known, formats that need random access use that; otherwise they
	// work on a temporary copy.
	Open(ctx context.Context, object Object) (io.ReadCloser, error)
}

// UnknownSize is the Size of an object that has to be read to be measured.
const UnknownSize = -1

// Object is one file of a Store.
type Object struct {
	// Name is for messages, so it holds no secret. Objects are read in the order
	// of their names, and the extension chooses the format and compression.
	Name string
	// Key is what the store finds the object by.
	Key string
	// Version is what Open needs to get the listed content, if anything.
	Version string
	// Tag proves the content: equal tags mean equal bytes, as with a strong ETag
	// and never with a time. An object with no tag is read to be digested.
	Tag string
	// Size is in bytes, or UnknownSize. Reading another number of bytes fails.
	Size int64
	// Once marks an object that cannot be read twice, such as a pipe.
	Once bool
}
