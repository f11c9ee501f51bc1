package extsort

import "container/heap"

// Cursor yields one bucket's records in order. Its Record is valid until the
// next call to Next.
type Cursor struct {
	Record
	pool    *Pool
	scratch *scratch
	next    int
	merging bool
	runs    runHeap
	err     error
}

// Open takes a bucket's flushed records out of the sorter and sorts them.
// Separate buckets may be opened concurrently. The cursor must be closed.
func (s *Sorter) Open(bucket int) *Cursor {
	blocks := s.take(bucket)
	c := &Cursor{pool: s.pool, scratch: s.pool.takeScratch()}
	c.scratch.ignoresKeys = s.ignoresKeys
	if c.firstRun(blocks) == len(blocks) {
		c.err = c.scratch.sortBlocks(c.pool, blocks)
		return c
	}
	c.merging = true
	for len(blocks) > 0 && c.err == nil {
		n := c.firstRun(blocks)
		c.err, blocks = c.writeRun(blocks[:n]), blocks[n:]
	}
	heap.Init(&c.runs)
	return c
}

// firstRun is how many of the leading blocks can be sorted together.
func (c *Cursor) firstRun(blocks []Block) int {
	size := 0
	for i, b := range blocks {
		if size += b.size; size > c.pool.sortLimit() && i > 0 {
			return i
		}
	}
	return len(blocks)
}

// writeRun turns blocks into a sorted run.
func (c *Cursor) writeRun(blocks []Block) error {
	if err := c.scratch.sortBlocks(c.pool, blocks); err != nil {
		return err
	}
	run := new(run)
	var out []byte
	var r Record
	for i := range c.scratch.entries {
		c.read(i, &r)
		if len(out)+longHead+len(r.Key)+len(r.Value) > c.pool.blockBytes {
			if err := run.add(c.pool, out); err != nil {
				return err
			}
			out = out[:0]
		}
		out = appendRecord(out, r.Order, r.Key, r.Value)
	}
	if err := run.add(c.pool, out); err != nil {
		return err
	}
	c.runs = append(c.runs, run)
	_, err := run.advance(c.pool)
	return err
}

// Next moves to the next record, and is false at the end or after a failure.
func (c *Cursor) Next() bool {
	switch {
	case c.err != nil:
		return false
	case c.merging:
		return c.nextMerged()
	case c.next == len(c.scratch.entries):
		return false
	}
	c.read(c.next, &c.Record)
	c.next++
	return true
}

// Peek reads the record that is so far ahead of the current one, if that is cheap.
// It stays valid until Close. After one success, false means the bucket's end.
func (c *Cursor) Peek(ahead int, into *Record) bool {
	at := c.next - 1 + ahead
	if c.merging || at >= len(c.scratch.entries) {
		return false
	}
	c.read(at, into)
	return true
}

// Skip passes over so many of the records that Peek has shown to lie ahead.
func (c *Cursor) Skip(records int) { c.next += records }

func (c *Cursor) read(at int, into *Record) {
	s := c.scratch
	if at%warmRecords == 0 {
		s.warm(s.entries[at:])
	}
	into.decode(s.records, s.entries[at].offset)
}

func (c *Cursor) nextMerged() bool {
	if c.next > 0 && len(c.runs) > 0 {
		var more bool
		if more, c.err = c.runs[0].advance(c.pool); more {
			heap.Fix(&c.runs, 0)
		} else {
			heap.Pop(&c.runs)
		}
	}
	if c.err != nil || len(c.runs) == 0 {
		return false
	}
	c.Record = c.runs[0].head
	c.next++
	return true
}

// Close frees the bucket's memory, and reports any failure to read it.
func (c *Cursor) Close() error {
	if c.scratch != nil {
		c.pool.returnScratch(c.scratch)
		c.scratch = nil
	}
	return c.err
}

// Each visits all the records, a bucket at a time, and leaves the sorter empty.
func (s *Sorter) Each(visit func(*Record) error) error {
	for bucket := range Buckets {
		if err := s.EachIn(bucket, visit); err != nil {
			return err
		}
	}
	return nil
}

// EachIn visits one bucket's records, and leaves it empty.
func (s *Sorter) EachIn(bucket int, visit func(*Record) error) error {
	if s.Empty(bucket) {
		return nil
	}
	c := s.Open(bucket)
	for c.err == nil && c.Next() {
		c.err = visit(&c.Record)
	}
	return c.Close()
}

// run is a sorted sequence of spilled blocks.
type run struct {
	head         Record
	blocks       []Block
	buffer, rest []byte
}

func (r *run) add(p *Pool, records []byte) error {
	if len(records) == 0 {
		return nil
	}
	block, err := p.file.write(records)
	r.blocks = append(r.blocks, block)
	return err
}

func (r *run) advance(p *Pool) (more bool, err error) {
	if len(r.rest) == 0 {
		if len(r.blocks) == 0 {
			return false, nil
		}
		if r.buffer, err = p.Read(r.blocks[0], r.buffer); err != nil {
			return false, err
		}
		p.release(r.blocks[0])
		r.rest, r.blocks = r.buffer, r.blocks[1:]
	}
	r.rest = r.rest[r.head.decode(r.rest, 0):]
	return true, nil
}

type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return h[i].head.compare(&h[j].head) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*run)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
