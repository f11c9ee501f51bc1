package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
)

const (
	// rangeBytes of spooled records can be sorted in the processor's cache.
	rangeBytes = 96 << 10
	// ageBytes end each key while it is sorted, and put later batches first.
	ageBytes = 4
)

// Record is a vertex, half an edge or an index entry.
type Record struct {
	Part int
	// Key is the stored key, less its prefix and any EdgeKeyEnd.
	Key, Value []byte
}

// Reader sorts a Spool's groups, one at a time.
type Reader struct {
	spool   *Spool
	scales  *[IndexKeys + 1]scale
	budget  int64
	pool    *extsort.Pool
	in, key []byte
}

// Read calls read for each pending group, from so many goroutines, each with a
// Reader of its own. After a failure it starts no more, but waits for those that
// have started, so that no request goes unanswered.
func (sp *Spool) Read(readers int, read func(r *Reader, group int) error) error {
	var scales [IndexKeys + 1]scale
	for kind := range scales {
		scales[kind] = newScale(sp.samples[kind].keys)
	}
	pending := sp.Pending()
	failures := make([]error, readers)
	var taken atomic.Int64
	var workers sync.WaitGroup
	for i := range readers {
		workers.Go(func() {
			r := &Reader{spool: sp, scales: &scales, budget: sortingBytes(sp.options) / int64(readers)}
			for n := taken.Add(1); n <= int64(len(pending)); n = taken.Add(1) {
				if failures[i] = read(r, pending[n-1]); failures[i] != nil {
					taken.Store(int64(len(pending)))
					return
				}
			}
		})
	}
	workers.Wait()
	var err error
	for _, failure := range failures {
		err = worse(err, failure)
	}
	return err
}

// Each visits one kind of a group's records, by partition and then by key. A
// record is valid only during its visit.
func (r *Reader) Each(kind, group int, visit func(*Record) error) (err error) {
	runs, size := r.spool.groups[group].runs[kind], 0
	for _, run := range runs {
		size += int(run.end - run.start)
	}
	if r.pool == nil {
		r.pool = extsort.NewPool(r.spool.options.TempDir, r.budget)
	}
	defer func() {
		// A pool's memory is worth keeping, but its file would only grow.
		if err != nil || r.pool.Spilled() > 0 {
			err, r.pool = errors.Join(err, r.pool.Close()), nil
		}
	}()

	// Each partition's keys are dealt into ranges, which are sorted in turn.
	width := r.spool.width
	d := dealer{Reader: r, kind: kind, first: group*width + 1, sorter: r.pool.NewSorter(), scale: &r.scales[kind]}
	d.bounds = d.scale.bounds(min(size/rangeBytes, extsort.Buckets) / width)
	if err := d.deal(runs); err != nil {
		return err
	}
	var record Record
	for bucket := range width * len(d.bounds) {
		record.Part, record.Key = d.first+bucket/len(d.bounds), record.Key[:0]
		err := d.sorter.EachIn(bucket, func(sorted *extsort.Record) error {
			key := sorted.Key[:len(sorted.Key)-ageBytes]
			if bytes.Equal(key, record.Key) {
				return nil
			}
			record.Key, record.Value = append(record.Key[:0], key...), sorted.Value
			return visit(&record)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// dealer gives a sorter the stored keys of a group, whose first partition is first.
type dealer struct {
	*Reader
	kind, first int
	sorter      *extsort.Sorter
	scale       *scale
	bounds      []uint64
}

func (d *dealer) deal(runs []run) error {
	s, w := d.spool.space, d.sorter.NewWriter()
	var key model.Key
	var value []byte
	for _, run := range runs {
		data, err := d.spool.read(run, &d.in)
		if err != nil {
			return err
		}
		label := d.spool.batches[run.batch].table.ID
		for len(data) > 0 {
			value, data = cutRecord(data, &key)
			stored, at := d.key[:0], key.Src
			switch {
			case d.kind == TagKeys:
				stored = s.appendOwner(stored, at, label)
			case d.kind == IndexKeys:
				stored = append(stored, key.Dst...)
			case run.in:
				at = key.Dst
				stored = s.appendHalf(stored, half{at, key.Src, -label, key.Rank})
			default:
				stored = s.appendHalf(stored, half{at, key.Dst, label, key.Rank})
			}
			order := d.scale.order(stored)
			bucket := rangeOf(d.bounds, order)
			if d.spool.width > 1 {
				bucket += (s.Part(at) - d.first) * len(d.bounds)
			}
			d.key = binary.BigEndian.AppendUint32(stored, math.MaxUint32-run.batch)
			w.Add(bucket, order, d.key, value)
		}
	}
	return w.Flush()
}

// scale maps keys to numbers that never fall as the keys rise, and that tell
// most of them apart, so that few keys have to be compared.
type scale struct {
	// stem is how all the sampled keys start.
	stem []byte
	// orders are those of the sample, sorted.
	orders []uint64
}

func newScale(sample [][]byte) (s scale) {
	if len(sample) > 0 {
		s.stem = sample[0]
	}
	for _, key := range sample {
		s.stem = s.stem[:SharedBytes(s.stem, key)]
	}
	for _, key := range sample {
		s.orders = append(s.orders, s.order(key))
	}
	slices.Sort(s.orders)
	return s
}

func (s *scale) order(key []byte) uint64 {
	shared := SharedBytes(key, s.stem)
	switch rest := key[shared:]; {
	case shared < len(s.stem) && bytes.Compare(key, s.stem) < 0:
		return 0
	case shared < len(s.stem):
		return math.MaxUint64
	case len(rest) >= 8:
		return binary.BigEndian.Uint64(rest)
	default:
		var padded [8]byte
		copy(padded[:], rest)
		return binary.BigEndian.Uint64(padded[:])
	}
}

// bounds returns the lowest orders of about so many equal ranges: at least one,
// and a power of two.
func (s *scale) bounds(ranges int) []uint64 {
	bounds := make([]uint64, 1<<(bits.Len(uint(max(ranges, 1)))-1))
	for i := 1; i < len(bounds); i++ {
		bounds[i] = s.orders[i*len(s.orders)/len(bounds)]
	}
	return bounds
}

// rangeOf is a binary search with no branch to mispredict.
func rangeOf(bounds []uint64, order uint64) (at int) {
	for step := len(bounds) / 2; step > 0; step /= 2 {
		_, below := bits.Sub64(order, bounds[at+step], 0)
		at += step & (int(below) - 1)
	}
	return at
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
