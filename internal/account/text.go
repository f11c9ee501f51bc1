package account

import (
	"os"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/source"
)

const (
	// copiedBytes of each file are copied, since a small one is not worth keeping open.
	copiedBytes  = 2 << 20
	maxOpenFiles = 64
)

// texts keeps the chunks' text. A large local file is not copied but held open, so
// that moving or deleting it does no harm.
type texts struct {
	pool  *extsort.Pool
	files map[string]*os.File
}

// keptText returns a chunk's text again, or nil if its file has been overwritten.
type keptText func() ([]byte, error)

func (t *texts) keep(c *source.Chunk) (keptText, error) {
	if c.Kept != nil {
		return c.Kept, nil
	}
	if c.Path != "" && c.Offset >= copiedBytes {
		if _, tried := t.files[c.Path]; !tried && len(t.files) < maxOpenFiles {
			t.files[c.Path], _ = os.Open(c.Path) // A file that is gone is copied.
		}
		if file := t.files[c.Path]; file != nil {
			return stretchOf(file, c.Offset, len(c.Text), xxh3.Hash(c.Text)), nil
		}
	}
	block, err := t.pool.Stash(c.Text)
	return func() ([]byte, error) { return t.pool.Read(block, nil) }, err
}

func stretchOf(file *os.File, offset int64, size int, sum uint64) keptText {
	return func() ([]byte, error) {
		text := make([]byte, size)
		if n, _ := file.ReadAt(text, offset); n < size || xxh3.Hash(text) != sum {
			return nil, nil
		}
		return text, nil
	}
}

func (t *texts) close() {
	for _, file := range t.files {
		_ = file.Close() // It was only read, or is nil.
	}
}
