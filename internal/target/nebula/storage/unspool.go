package storage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/idemgraph/idemgraph/internal/extsort"
)

const (
	// rangeBytes of spooled records can be sorted in the processor's cache.
	rangeBytes = 96 << 10
	// ageBytes end each key while it is sorted, and put later batches first.
	ageBytes = 4
	// sortingShare is the memory that the readers take on top of the spool's.
	sortingShare = 0.25
)

// Record is a vertex, half an edge or an index entry.
type Record struct {
	Part int
	// Key is the stored key.
	Key, Value []byte
}

// Reader sorts a Spool's groups, one at a time.
type Reader struct {
	spool  *Spool
	scales *[IndexKeys + 1]scale
	sorter *extsort.Sorter
	writer *extsort.Writer
	in     []byte
}

// Read calls read for each of the groups, from so many goroutines, each with a
// Reader of its own. After a failure it starts no more, but waits for those that
// have started, so that no request goes unanswered.
func (sp *Spool) Read(groups []int, readers int, read func(r *Reader, group int) error) error {
	var scales [IndexKeys + 1]scale
	for kind := range scales {
		scales[kind] = newScale(sp.samples[kind].keys, kind == IndexKeys || !sp.space.IntIDs)
	}
	failures := make([]error, readers)
	var taken atomic.Int64
	var workers sync.WaitGroup
	for i := range readers {
		workers.Go(func() {
			pool := sp.pool.Annex(sortingShare / float64(readers))
			defer func() { failures[i] = cmp.Or(failures[i], pool.Close()) }()
			r := &Reader{spool: sp, scales: &scales, sorter: pool.NewSorter()}
			r.writer = r.sorter.NewWriter()
			for n := taken.Add(1); n <= int64(len(groups)); n = taken.Add(1) {
				if failures[i] = read(r, groups[n-1]); failures[i] != nil {
					taken.Store(int64(len(groups)))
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
// record is valid only during its visit. After a failure the Reader is of no more use.
func (r *Reader) Each(kind, group int, visit func(*Record) error) error {
	runs, size := r.spool.groups[group].runs[kind], 0
	for _, run := range runs {
		size += int(run.size)
	}
	// Each partition's keys are dealt into ranges, which are sorted in turn.
	width := r.spool.width
	d := dealer{Reader: r, kind: kind, first: group*width + 1, scale: &r.scales[kind]}
	d.bounds = d.scale.bounds(min(size/rangeBytes, extsort.Buckets) / width)
	if err := d.deal(runs); err != nil {
		return err
	}
	var record Record
	for bucket := range width * len(d.bounds) {
		record.Part = d.first + bucket/len(d.bounds)
		record.Key = AppendPrefix(record.Key[:0], kind, record.Part)
		var order uint64
		err := d.sorter.EachIn(bucket, func(sorted *extsort.Record) error {
			key := sorted.Key[:len(sorted.Key)-ageBytes]
			if sorted.Order == order && bytes.Equal(key, record.Key[PrefixBytes:]) {
				return nil
			}
			order, record.Key, record.Value = sorted.Order, append(record.Key[:PrefixBytes], key...), sorted.Value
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
	scale       *scale
	bounds      []uint64
}

func (d *dealer) deal(runs []run) (err error) {
	for i := range runs {
		if d.in, err = d.spool.tape.Read(d.in, runs[i].offset, int(runs[i].size)); err != nil {
			return err
		}
		d.dealRun(&runs[i], d.in)
	}
	return d.writer.Flush()
}

func (d *dealer) dealRun(run *run, data []byte) {
	s, w := d.spool.space, d.writer
	h := half{edgeType: run.label}
	if run.in {
		h.edgeType = -run.label
	}
	for len(data) > 0 {
		var value []byte
		if h.at, h.other, h.rank, value, data = cutRecord(data); run.in {
			h.at, h.other = h.other, h.at
		}
		var order uint64
		switch {
		case d.kind == IndexKeys:
			order = d.scale.order(h.other)
		case s.IntIDs:
			order = bits.ReverseBytes64(uint64(h.at.Int()))
		default:
			order = d.scale.order(h.at)
		}
		bucket := rangeOf(d.bounds, order)
		if d.spool.width > 1 {
			bucket += (s.Part(h.at) - d.first) * len(d.bounds)
		}

		key := w.Begin(bucket, order)
		switch d.kind {
		case TagKeys:
			key = s.appendOwner(key, h.at, h.edgeType)
		case EdgeKeys:
			key = s.appendHalf(key, &h)
		default:
			key = append(key, h.other...)
		}
		key = binary.BigEndian.AppendUint32(key, math.MaxUint32-run.batch)
		w.End(append(key, value...), len(key))
	}
}

// scale maps the starts of keys to numbers that never fall as the keys rise, and that tell
// most of them apart, so that few keys have to be compared.
type scale struct {
	// stem is how all the sampled keys start.
	stem []byte
	// orders are those of the sample, sorted.
	orders []uint64
}

func newScale(sample [][]byte, stemmed bool) (s scale) {
	if len(sample) > 0 && stemmed {
		s.stem = sample[0]
	}
	for _, key := range sample {
		s.stem = s.stem[:extsort.SharedBytes(s.stem, key)]
	}
	for _, key := range sample {
		s.orders = append(s.orders, s.order(key))
	}
	slices.Sort(s.orders)
	return s
}

func (s *scale) order(key []byte) uint64 {
	switch {
	case bytes.HasPrefix(key, s.stem):
		return extsort.Head(key[len(s.stem):])
	case bytes.Compare(key, s.stem) < 0:
		return 0
	default:
		return math.MaxUint64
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
