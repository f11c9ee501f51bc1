package ledger

import (
	"bytes"
	"cmp"

	"github.com/idemgraph/idemgraph/internal/model"
)

// Cursor yields the entries of one label and bucket in order, each key once.
// The zero value is empty, and a cursor can be opened again and again.
type Cursor struct {
	// Head is nil at the end. It is valid until Next.
	Head    *Head
	readers []*reader
	spare   [][]byte
	err     error
}

// Head is an entry with its key.
type Head struct {
	Entry
	Order uint64
	Key   []byte
}

// Compare orders the head against another key of its bucket.
func (h *Head) Compare(order uint64, key []byte) int {
	if h.Order != order {
		return cmp.Compare(h.Order, order)
	}
	return bytes.Compare(h.Key, key)
}

// reader walks one run.
type reader struct {
	Head
	layer        *layer
	blocks       []extent
	buffer, rest []byte
	last         neighbour
	// passed is true once the head has been yielded or overridden.
	passed bool
}

// Open puts the cursor on the first entry of a label's bucket. A nil ledger has
// no entries.
func (c *Cursor) Open(l *Ledger, label string, bucket int) {
	if l == nil {
		c.open(nil, nil, label, bucket)
	} else {
		c.open(l.Layers, l.Labels[label], label, bucket)
	}
}

func (c *Cursor) open(layers []*layer, known *Label, label string, bucket int) {
	for _, r := range c.readers {
		c.spare = append(c.spare, r.buffer)
	}
	c.readers = c.readers[:0]
	// Readers stand in order of precedence.
	for i := len(layers) - 1; i >= 0 && known != nil && layers[i].Number >= known.Since; i-- {
		for _, run := range layers[i].runsIn(label, bucket) {
			r := &reader{layer: layers[i], blocks: run.Blocks, passed: true}
			if last := len(c.spare) - 1; last >= 0 {
				r.buffer, c.spare = c.spare[last], c.spare[:last]
			}
			c.readers = append(c.readers, r)
		}
	}
	c.Next()
}

// Next moves Head on.
func (c *Cursor) Next() {
	var least *reader
	for _, r := range c.readers {
		if r.passed {
			c.advance(r)
		}
		if r.Key == nil {
			continue
		}
		if least == nil {
			least = r
		} else if order := r.Compare(least.Order, least.Key); order < 0 {
			least = r
		} else if order == 0 {
			r.passed = true
		}
	}
	if c.Head = nil; least != nil && c.err == nil {
		c.Head, least.passed = &least.Head, true
	}
}

func (c *Cursor) advance(r *reader) {
	r.passed, r.Key = false, nil
	if len(r.rest) == 0 {
		if len(r.blocks) == 0 || c.err != nil {
			return
		}
		if r.buffer, c.err = r.layer.read(r.blocks[0], r.buffer); c.err != nil {
			return
		}
		r.rest, r.blocks = r.buffer, r.blocks[1:]
		r.last.reset()
	}
	r.rest = r.last.decode(r.rest, &r.Entry)
	r.Key = r.last.key
	src, _ := model.CutBytes(r.Key)
	r.Order = PlaceOf(src).Order()
	if r.Op != 0 {
		r.layer.Outcome.settle(&r.Entry)
	}
}

// Err reports whether the cursor ever ended early.
func (c *Cursor) Err() error { return c.err }
