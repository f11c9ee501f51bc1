package files

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/zeebo/xxh3"
)

// drainBuffers are large enough to make system calls cheap, and small enough to
// stay in the processor's cache.
var drainBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// content reads an object's stored bytes, and hashes and counts them.
type content struct {
	ctx    context.Context
	object Object
	body   io.Reader
	hash   *xxh3.Hasher
	size   int64
	// err is why reading ended: io.EOF, or a failure of the store.
	err error
}

func newContent(ctx context.Context, object Object, body io.Reader) *content {
	return &content{ctx: ctx, object: object, body: body, hash: xxh3.New()}
}

func (c *content) Read(p []byte) (int, error) {
	if c.err == nil {
		c.err = c.ctx.Err()
	}
	if c.err != nil {
		return 0, c.err
	}
	n, err := c.body.Read(p)
	c.size += int64(n)
	_, _ = c.hash.Write(p[:n]) // Hashing cannot fail.
	switch {
	case err == nil:
	case err != io.EOF: // A wrapped EOF is a broken connection.
		c.err = fmt.Errorf("reading %s: %w", c.object.Name, err)
	case c.object.Size != UnknownSize && c.size != c.object.Size:
		c.err = fmt.Errorf("%s changed or was cut while it was read: it gave %d bytes, not %d", c.object.Name, c.size, c.object.Size)
	default:
		c.err = io.EOF
	}
	return n, c.err
}

// failure returns the error of the store, if there was one. It explains
// whatever the decoders above have made of it.
func (c *content) failure() error {
	if c.err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection.
		return nil
	}
	return c.err
}

// finish reads to the end, and returns a text that stands for the content.
func (c *content) finish() (string, error) {
	buf := drainBuffers.Get().(*[128 << 10]byte)
	defer drainBuffers.Put(buf)
	for c.err == nil {
		_, _ = c.Read(buf[:]) // The error is kept in c.err.
	}
	if err := c.failure(); err != nil {
		return "", err
	}
	if c.object.Tag != "" {
		return c.object.Tag, nil
	}
	return hexSum(c.hash), nil
}

// closeRead closes what was only read, where an error can lose nothing.
func closeRead(c io.Closer) { _ = c.Close() }
