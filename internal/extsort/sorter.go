package extsort

import (
	"cmp"
	"sync"
)

// Buckets is how many buckets a Sorter has.
const Buckets = 256

// Sorter collects records through Writers, and yields each bucket once.
type Sorter struct {
	pool *Pool
	// ignoresKeys is true for a grouper.
	ignoresKeys bool
	buckets     [Buckets]bucket
}

type bucket struct {
	mu     sync.Mutex
	blocks []Block
	open   []byte
	// large is true once the bucket has filled a block.
	large bool
}

// NewSorter returns an empty sorter.
func (p *Pool) NewSorter() *Sorter { return &Sorter{pool: p} }

// NewGrouper returns an empty sorter that goes by Order alone.
func (p *Pool) NewGrouper() *Sorter { return &Sorter{pool: p, ignoresKeys: true} }

// Empty reports whether a bucket has no flushed records.
func (s *Sorter) Empty(bucket int) bool {
	b := &s.buckets[bucket]
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.blocks)+len(b.open) == 0
}

// add copies whole records into a bucket.
func (s *Sorter) add(bucket int, records []byte) error {
	b, p := &s.buckets[bucket], s.pool
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.open) > 0 && len(b.open)+len(records) > p.blockBytes {
		if err := b.seal(p); err != nil {
			return err
		}
		b.large = true
	}
	if b.open = p.extend(b.open, records, !b.large); len(b.open) > p.blockBytes {
		return b.seal(p)
	}
	return nil
}

func (b *bucket) seal(p *Pool) error {
	block, spare, err := p.seal(b.open)
	if err != nil {
		return err
	}
	if b.blocks, b.open = append(b.blocks, block), spare; cap(spare) > p.blockBytes {
		b.dropOpen(p)
	}
	return nil
}

// rest gives up a bucket's open block if memory is short, as it may wait long.
func (s *Sorter) rest(bucket int) error {
	b := &s.buckets[bucket]
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil || s.pool.fits() {
		return nil
	}
	if len(b.open) > 0 {
		if err := b.seal(s.pool); err != nil {
			return err
		}
	}
	b.dropOpen(s.pool)
	return nil
}

func (b *bucket) dropOpen(p *Pool) {
	if b.open != nil {
		p.release(Block{data: b.open})
		b.open = nil
	}
}

// take empties a bucket.
func (s *Sorter) take(bucket int) []Block {
	b := &s.buckets[bucket]
	b.mu.Lock()
	defer b.mu.Unlock()
	blocks := b.blocks
	if b.open != nil {
		blocks = append(blocks, Block{data: b.open, size: len(b.open)})
	}
	b.blocks, b.open = nil, nil
	return blocks
}

// trayBytes lets all of a Writer's trays stay in the processor's cache. Writing
// each record straight into its block would miss the cache each time.
const trayBytes = 1500

// Writer adds records to a Sorter from one goroutine.
type Writer struct {
	sorter *Sorter
	trays  [Buckets][]byte
	// bucket is that of the record begun.
	bucket int
	err    error
}

// NewWriter returns a writer whose records count, at the latest, once it is flushed.
func (s *Sorter) NewWriter() *Writer { return &Writer{sorter: s} }

// Add copies a record into a bucket. Flush reports any failure.
func (w *Writer) Add(bucket int, order uint64, key, value []byte) {
	keyed := append(w.Begin(bucket, order), key...)
	w.End(append(keyed, value...), len(keyed))
}

// Begin and End are Add for a record that is encoded in place: the caller appends
// the key and then the value to what Begin returns.
func (w *Writer) Begin(bucket int, order uint64) []byte {
	w.bucket = bucket
	return beginRecord(w.trays[bucket], order)
}

// End takes the result, and the length that it had after the key.
func (w *Writer) End(tray []byte, keyEnd int) {
	bucket := w.bucket
	if w.trays[bucket] = endRecord(tray, len(w.trays[bucket]), keyEnd); len(tray) >= trayBytes {
		if w.empty(bucket); cap(tray) > 4*trayBytes {
			w.trays[bucket] = nil
		}
	}
}

func (w *Writer) empty(bucket int) {
	if tray := w.trays[bucket]; len(tray) > 0 {
		w.err, w.trays[bucket] = cmp.Or(w.err, w.sorter.add(bucket, tray)), tray[:0]
	}
}

// Err returns the failure that Flush would report, if there has been one.
func (w *Writer) Err() error { return w.err }

// Flush hands the writer's records to the sorter. The writer can be used again.
func (w *Writer) Flush() error {
	for bucket := range w.trays {
		w.empty(bucket)
		w.err = cmp.Or(w.err, w.sorter.rest(bucket))
	}
	return w.err
}
