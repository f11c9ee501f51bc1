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

// keptText is a copy, or else a stretch of a file with its hash.
type keptText struct {
	copy   extsort.Block
	file   *os.File
	offset int64
	size   int
	sum    uint64
}

func (t *texts) keep(c *source.Chunk) (kept keptText, err error) {
	if c.Path != "" && c.Offset >= copiedBytes {
		if _, tried := t.files[c.Path]; !tried && len(t.files) < maxOpenFiles {
			t.files[c.Path], _ = os.Open(c.Path) // A file that is gone is copied.
		}
		if file := t.files[c.Path]; file != nil {
			return keptText{file: file, offset: c.Offset, size: len(c.Text), sum: xxh3.Hash(c.Text)}, nil
		}
	}
	kept.copy, err = t.pool.Stash(c.Text)
	return kept, err
}

// read returns nil if the file has been overwritten.
func (t *texts) read(kept keptText) ([]byte, error) {
	if kept.file == nil {
		return t.pool.Read(kept.copy, nil)
	}
	text := make([]byte, kept.size)
	if n, _ := kept.file.ReadAt(text, kept.offset); n < kept.size || xxh3.Hash(text) != kept.sum {
		return nil, nil
	}
	return text, nil
}

func (t *texts) close() {
	for _, file := range t.files {
		_ = file.Close() // It was only read, or is nil.
	}
}
