package extsort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"sync"
)

// Buckets is how many buckets a Sorter has.
const Buckets = 256

// Record is what is sorted: by Order, and then by Key. Equal records come in no
// particular order.
type Record struct {
	Order      uint64
	Key, Value []byte
}

func (r *Record) compare(other *Record) int {
	if r.Order != other.Order {
		return cmp.Compare(r.Order, other.Order)
	}
	return bytes.Compare(r.Key, other.Key)
}

// headerBytes is the most that a record's order and two lengths take.
const headerBytes = 8 + 2*binary.MaxVarintLen32

func appendRecord(b []byte, order uint64, key, value []byte) []byte {
	b = binary.LittleEndian.AppendUint64(b, order)
	b = binary.AppendUvarint(b, uint64(len(key)))
	b = binary.AppendUvarint(b, uint64(len(value)))
	return append(append(b, key...), value...)
}

// decode reads the record at the start of b, and returns its size.
func (r *Record) decode(b []byte) int {
	r.Order = binary.LittleEndian.Uint64(b)
	keySize, valueSize, at := uint64(b[8]), uint64(b[9]), 10
	if keySize|valueSize >= 0x80 {
		var n, m int
		keySize, n = binary.Uvarint(b[8:])
		valueSize, m = binary.Uvarint(b[8+n:])
		at = 8 + n + m
	}
	middle := at + int(keySize)
	end := middle + int(valueSize)
	r.Key, r.Value = b[at:middle:middle], b[middle:end:end]
	return end
}

// Sorter collects records through Writers, and yields each bucket once.
type Sorter struct {
	pool    *Pool
	mu      sync.Mutex
	buckets [Buckets][]Block
}

// NewSorter returns an empty sorter.
func (p *Pool) NewSorter() *Sorter { return &Sorter{pool: p} }

// Empty reports whether a bucket has no flushed records.
func (s *Sorter) Empty(bucket int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.buckets[bucket]) == 0
}

// Writer adds records to a Sorter from one goroutine.
type Writer struct {
	sorter *Sorter
	open   [Buckets][]byte
	err    error
}

// NewWriter returns a writer whose records count once it is flushed.
func (s *Sorter) NewWriter() *Writer { return &Writer{sorter: s} }

// Add copies a record into a bucket. Flush reports any failure.
func (w *Writer) Add(bucket int, order uint64, key, value []byte) {
	size := headerBytes + len(key) + len(value)
	if b := w.open[bucket]; len(b)+size > cap(b) {
		w.makeRoom(bucket, size)
	}
	w.open[bucket] = appendRecord(w.open[bucket], order, key, value)
	if size > blockBytes {
		// Only a sealed block counts against the budget.
		w.seal(bucket)
	}
}

func (w *Writer) makeRoom(bucket, size int) {
	b := w.open[bucket]
	// A bucket starts small, so that a small job stays small.
	if len(b)+size <= blockBytes/8 {
		return
	}
	if len(b)+size > blockBytes {
		w.seal(bucket)
		b = w.open[bucket]
	}
	switch {
	case size > blockBytes:
		w.open[bucket] = make([]byte, 0, size)
	case cap(b) != blockBytes:
		w.open[bucket] = append(w.sorter.pool.buffer(), b...)
	}
}

func (w *Writer) seal(bucket int) {
	if len(w.open[bucket]) == 0 {
		return
	}
	block, spare, err := w.sorter.pool.keep(w.open[bucket])
	if w.open[bucket] = nil; cap(spare) == blockBytes {
		w.open[bucket] = spare
	}
	if err != nil {
		w.err = err
		return
	}
	w.sorter.mu.Lock()
	defer w.sorter.mu.Unlock()
	w.sorter.buckets[bucket] = append(w.sorter.buckets[bucket], block)
}

// Err returns the failure that Flush would report, if there has been one.
func (w *Writer) Err() error { return w.err }

// Flush hands the writer's records to the sorter. The writer can be used again.
func (w *Writer) Flush() error {
	for bucket := range w.open {
		w.seal(bucket)
		w.open[bucket] = nil
	}
	return w.err
}
