package parquet

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// column is a cursor on one leaf's values in the current row group.
type column struct {
	index   int
	logical format.LogicalTypeValue
	spell   speller
	reader  parquet.ColumnChunkValueReader
	buffer  [128]parquet.Value
	unread  []parquet.Value
	// err is why there are no more values: io.EOF at the group's end.
	err error
}

func (c *column) open(chunk parquet.ColumnChunk) {
	c.spell, c.reader = spellerOf(c.logical, chunk.Type()), parquet.NewColumnChunkValueReader(chunk)
	c.unread, c.err = nil, nil
}

// close frees the column's pages. It was only read, so nothing can be lost.
func (c *column) close() { _ = c.reader.Close() }

// peek returns the next value, which is valid until the peek after advance, or
// nil if there is none.
func (c *column) peek() *parquet.Value {
	for len(c.unread) == 0 {
		if c.err != nil {
			return nil
		}
		var n int
		n, c.err = c.reader.ReadValues(c.buffer[:])
		c.unread = c.buffer[:n]
	}
	return &c.unread[0]
}

func (c *column) advance() { c.unread = c.unread[1:] }

// failure says why a value that had to be there is not.
func (c *column) failure() error {
	if errors.Is(c.err, io.EOF) {
		return errors.New("a column has fewer values than there are rows")
	}
	return c.err
}
