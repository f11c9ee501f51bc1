// Package source defines the driver that a kind of input implements, and the
// records that it yields. The drivers are in the folders below.
package source

import "context"

// Source is one entry of a job's sources.
type Source interface {
	// Digest names the content without parsing it: equal digests prove equal
	// records. It is empty when that cannot be known, as for standard input.
	Digest(ctx context.Context) (string, error)

	// Read passes the chunks to emit in order, from one goroutine, and returns
	// nil only if it reached the true end. An error that matches
	// model.ErrRefused needs the user; any other may pass on the next run.
	// cursor is the last Summary.Cursor whose records reached the graph.
	Read(ctx context.Context, cursor string, emit func(*Chunk) error) (Summary, error)
}

// Sizer is a Source that knows roughly how many bytes of Chunk.Text it will
// yield, for the progress bar. It returns 0 if it cannot tell.
type Sizer interface {
	Size(ctx context.Context) int64
}

// Summary describes a complete Read.
type Summary struct {
	// Digest is what Source.Digest gives for exactly the bytes that were read.
	Digest string
	// Cursor is where an incremental source goes on, and otherwise empty.
	Cursor string
	// EmptyFile names a file that held nothing at all, not even a header, if
	// there was one. A failed export leaves such a file, so a record that the
	// read did not give must not be taken for deleted.
	EmptyFile string
}

// ChunkBytes is the size that a Chunk aims for.
const ChunkBytes = 256 << 10

// Chunk is a run of whole records from one file. Finding the records' ends is
// Read's work; parsing is left to Decode, so that chunks parse in parallel.
// A file with a header and no records still gives one chunk.
type Chunk struct {
	// File names the place in messages and rejects. It holds no secret.
	File string
	// Header is nil unless the records are rows of cells. All chunks of a file
	// share the pointer.
	Header *Header
	// Text holds the records' original text, for the rejects file.
	Text []byte
	// Path, if set, is a local file that holds Text as it is, from Offset on.
	Path   string
	Offset int64
	// Kept, if set, returns Text again until the run ends.
	Kept func() ([]byte, error)
	// Decode visits each record, and leaves Text as it is. It is called at most
	// once, on any goroutine, after which the chunk's memory may be reused. A
	// record is valid only during its visit.
	Decode func(visit func(*Record) error) error
}

// Finder is a Source that can tell that its input is there without reading it.
type Finder interface {
	// Find returns the error with which Read would fail for want of input.
	Find(ctx context.Context) error
}

// Header describes the rows of one file.
type Header struct {
	// Names may repeat. They are nil when cells are known only by position.
	Names []string
	// Skipped are the cells of a header row whose names are not used.
	Skipped []string
	// Sheets are all that a workbook shows, whichever of them is read.
	Sheets []string
	// Width is the number of cells in a sound row.
	Width int
	// Delimiter is what parts the cells, or 0: a hint for reading "1,5".
	Delimiter rune
}

// Record is one row, line, element or message.
type Record struct {
	// Value is a List of cells under a Header, and otherwise any JSON value.
	Value Node
	// Line is where the record starts, from 1: a line, a row or an offset.
	Line int64
	// Text[Start:End] of the chunk is the record. Start grows within a chunk.
	Start, End int
	// Err makes the record a reject. Value then holds what could be made out.
	Err error
	// Tombstone marks a message that deletes: Value holds only key fields.
	Tombstone bool
	// Only, if not nil, picks by position the facts that count, for a message that
	// is tried again after later ones have replaced the rest.
	Only []int
}

// Kind is what a Node holds.
type Kind uint8

// The kinds of node. The source's null markers have become Null already.
const (
	// Null is also an unquoted empty cell.
	Null Kind = iota
	// Cell is text of no known type, as in CSV. It is empty only if quoted.
	Cell
	// String is text that its format calls text. Times are in RFC 3339.
	String
	// Number is a number in JSON's spelling, or NaN, Inf or -Inf.
	Number
	// Bool has the text true or false.
	Bool
	List
	Object
)

// Node is a value in a record. Its text is valid UTF-8.
type Node struct {
	Kind Kind
	// Text is a scalar's text, unquoted and unescaped.
	Text []byte
	// Name is the node's name in the Object that holds it.
	Name []byte
	// Items are the members of a List or an Object, in their written order.
	Items []Node
}
