package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"sync"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// SpoolBuckets is how many groups of partitions a Spool has.
const SpoolBuckets = extsort.Buckets

// ageBytes end each spooled key, and put later batches first.
const ageBytes = 4

// Spool holds records back, on disk if need be, and gives them up in the order
// in which storaged keeps them. Of two with one key, the later batch's counts.
type Spool struct {
	Space   *Space
	pool    *extsort.Pool
	sorters [IndexKeys + 1]*extsort.Sorter
	// groupBits of a record's order tell apart the partitions of one bucket.
	groupBits int

	mu      sync.Mutex
	idle    []*SpoolWriter
	batches uint32
	// stem is how the ids of the first batch start.
	stem []byte
}

// NewSpool returns a spool that uses about memory bytes, and a file in dir.
func NewSpool(s *Space, dir string, memory int64) *Spool {
	// The rest is for sorting, and for the blocks being filled.
	sp := &Spool{Space: s, pool: extsort.NewPool(dir, memory*3/4), groupBits: bits.Len(uint(s.Partitions / SpoolBuckets))}
	for kind := TagKeys; kind <= IndexKeys; kind++ {
		sp.sorters[kind] = sp.pool.NewSorter()
	}
	return sp
}

// Close removes the spool's file.
func (sp *Spool) Close() error { return sp.pool.Close() }

// SpoolWriter adds the records of one batch.
type SpoolWriter struct {
	spool   *Spool
	writers [IndexKeys + 1]*extsort.Writer
	age     uint32
	key     []byte
}

// Begin starts a batch that is not empty. It is safe for concurrent use. The first batch shows
// which leading bytes of ids are not worth sorting by.
func (sp *Spool) Begin(b *target.Batch) *SpoolWriter {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	if sp.batches++; sp.batches == 1 && !sp.Space.IntIDs {
		sp.stem = bytes.Clone(b.Changes[0].Key.Src)
		for _, change := range b.Changes {
			sp.stem = sp.stem[:SharedBytes(sp.stem, change.Key.Src)]
		}
		sp.stem = sp.stem[:min(len(sp.stem), max(sp.Space.IDBytes-8, 0))]
	}
	var w *SpoolWriter
	if last := len(sp.idle) - 1; last >= 0 {
		w, sp.idle = sp.idle[last], sp.idle[:last]
	} else {
		w = &SpoolWriter{spool: sp}
		for kind := TagKeys; kind <= IndexKeys; kind++ {
			w.writers[kind] = sp.sorters[kind].NewWriter()
		}
	}
	w.age = math.MaxUint32 - sp.batches
	return w
}

// SharedBytes returns the length of the longest prefix of both a and b.
func SharedBytes(a, b []byte) int {
	n, size := 0, min(len(a), len(b))
	for ; n+8 <= size; n += 8 {
		if differing := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
	}
	for n < size && a[n] == b[n] {
		n++
	}
	return n
}

// End finishes the batch, and reports any failure to keep a record.
func (w *SpoolWriter) End() error {
	err := errors.Join(w.writers[TagKeys].Err(), w.writers[EdgeKeys].Err(), w.writers[IndexKeys].Err())
	w.spool.mu.Lock()
	defer w.spool.mu.Unlock()
	w.spool.idle = append(w.spool.idle, w)
	return err
}

// AddRow adds a vertex, or both halves of an edge, whose key has been checked.
func (w *SpoolWriter) AddRow(table *Table, key model.Key, value []byte) {
	s := w.spool.Space
	if !table.Edge {
		w.key = s.appendOwner(w.key[:0], key.Src, table.ID)
		w.add(TagKeys, s.Part(key.Src), w.spool.idOrder(w.key), value)
		return
	}
	for _, h := range table.halves(key) {
		w.key = s.appendHalf(w.key[:0], h)
		w.add(EdgeKeys, s.Part(h.at), w.spool.idOrder(w.key), value)
	}
}

// AddIndexEntry adds an entry whose key, less its prefix, is given.
func (w *SpoolWriter) AddIndexEntry(part int, key, value []byte) {
	w.key = append(w.key[:0], key...)
	w.add(IndexKeys, part, leadingWord(key), value)
}

func (w *SpoolWriter) add(kind, part int, order uint64, value []byte) {
	groupBits := w.spool.groupBits
	order = uint64(part/SpoolBuckets)<<(64-groupBits) | order>>groupBits
	w.key = binary.BigEndian.AppendUint32(w.key, w.age)
	w.writers[kind].Add(part%SpoolBuckets, order, w.key, value)
}

// idOrder returns a number that never falls as keys rise, and that tells most
// of them apart, so that few have to be compared.
func (sp *Spool) idOrder(key []byte) uint64 {
	switch bytes.Compare(key[:len(sp.stem)], sp.stem) {
	case -1:
		return 0
	case 1:
		return math.MaxUint64
	default:
		return leadingWord(key[len(sp.stem):])
	}
}

func leadingWord(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}

// Seal makes the records readable. No batch may be under way.
func (sp *Spool) Seal() error {
	var err error
	for _, w := range sp.idle {
		for _, writer := range w.writers[TagKeys:] {
			err = errors.Join(err, writer.Flush())
		}
	}
	sp.idle = nil
	return err
}

// Empty reports whether a sealed spool has no records left for a partition's bucket.
func (sp *Spool) Empty(part int) bool {
	bucket := part % SpoolBuckets
	return sp.sorters[TagKeys].Empty(bucket) && sp.sorters[EdgeKeys].Empty(bucket) && sp.sorters[IndexKeys].Empty(bucket)
}

// SpoolCursor yields records by partition and then by key. Its fields are valid
// until the next call to Next.
type SpoolCursor struct {
	Part int
	// Key is the stored key, less its prefix and any EdgeKeyEnd.
	Key, Value []byte

	records           *extsort.Cursor
	bucket, groupBits int
}

// Open takes one kind of record out of a bucket. Separate buckets may be opened
// concurrently. The cursor must be closed.
func (sp *Spool) Open(kind, bucket int) *SpoolCursor {
	return &SpoolCursor{records: sp.sorters[kind].Open(bucket), bucket: bucket, groupBits: sp.groupBits}
}

// Next moves to the next record, and is false at the end or after a failure.
func (c *SpoolCursor) Next() bool {
	for c.records.Next() {
		r := &c.records.Record
		part, key := int(r.Order>>(64-c.groupBits))*SpoolBuckets+c.bucket, r.Key[:len(r.Key)-ageBytes]
		if part != c.Part || !bytes.Equal(key, c.Key) {
			c.Part, c.Key, c.Value = part, append(c.Key[:0], key...), r.Value
			return true
		}
	}
	return false
}

// Close reports any failure to read the bucket.
func (c *SpoolCursor) Close() error { return c.records.Close() }
