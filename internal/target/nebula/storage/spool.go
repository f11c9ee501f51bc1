package storage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
)

const (
	// fewGroups keeps runs long in a space of many partitions.
	fewGroups = 128
	// One key in sampleStride is offered to a sample of sampleKeys.
	sampleStride, sampleKeys = 256, 4096
)

// Spool holds rows back, on disk if need be, and yields them in the order of
// storaged's keys, for one group of neighbouring partitions at a time.
//
// A batch is kept as it came, with each edge once. Batches come sorted by the
// partitions of both ends, so they fall into long runs, and a group needs only
// a list of the runs that have an end in it.
type Spool struct {
	space *Space
	pool  *extsort.Pool
	// width is how many partitions a group has.
	width int

	mu      sync.Mutex
	tape    *extsort.Tape
	tables  map[int32]*Table
	batches uint32
	groups  []group
	samples [IndexKeys + 1]sample
}

type group struct {
	runs [IndexKeys + 1][]run
	done bool
}

// run is a stretch of a batch on the tape. If in is set, the group holds its edges' in-halves.
type run struct {
	offset      int64
	size, batch uint32
	label       int32
	in          bool
}

// sample is a reservoir of the starts of keys.
type sample struct {
	keys    [][]byte
	offered int
}

func newSpool(s *Space, pool *extsort.Pool) *Spool {
	width := min((s.Partitions+fewGroups-1)/fewGroups, extsort.Buckets)
	return &Spool{
		space: s, pool: pool, width: width, tape: pool.NewTape(),
		tables: map[int32]*Table{}, groups: make([]group, (s.Partitions+width-1)/width),
	}
}

func (sp *Spool) groupOf(id model.ID) int { return (sp.space.Part(id) - 1) / sp.width }

// Parts returns a group's partitions.
func (sp *Spool) Parts(group int) []int {
	return sp.space.Parts()[group*sp.width : min((group+1)*sp.width, sp.space.Partitions)]
}

// Size returns how many bytes of records have been added.
func (sp *Spool) Size() int64 {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	return sp.tape.Size()
}

// Pending returns the groups, of the first so many partitions, that have records and
// are not Done.
func (sp *Spool) Pending(partitions int) []int {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	var pending []int
	for i, g := range sp.groups {
		if i*sp.width < partitions && !g.done && len(g.runs[TagKeys])+len(g.runs[EdgeKeys]) > 0 {
			pending = append(pending, i)
		}
	}
	return pending
}

// Done records that a group is written, so that a further try can leave it out.
func (sp *Spool) Done(group int) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.groups[group].done = true
}

// Records gathers one batch for a Spool.
type Records struct {
	spool         *Spool
	table         *Table
	rows, entries chunk
}

// chunk is encoded records, cut where the group of either end changes.
type chunk struct {
	data    []byte
	cuts    []cut
	count   int
	samples [][]byte
}

type cut struct{ start, src, dst int }

var recordsPool = sync.Pool{New: func() any { return new(Records) }}

// AddRow adds a vertex or an edge whose key has been checked.
func (r *Records) AddRow(key *model.Key, value []byte) {
	src, dst := r.spool.groupOf(key.Src), 0
	if r.table.Edge {
		dst = r.spool.groupOf(key.Dst)
	}
	if r.rows.count%sampleStride == 0 {
		if r.sample(key.Src); r.table.Edge {
			r.sample(key.Dst)
		}
	}
	r.rows.add(src, dst, key, value)
}

func (r *Records) sample(id model.ID) {
	r.rows.samples = append(r.rows.samples, r.spool.space.AppendID(nil, id)[:len(id)])
}

// AddIndexEntry adds an entry for the row at id. Its key has no prefix.
func (r *Records) AddIndexEntry(id model.ID, key, value []byte) {
	if r.entries.count%sampleStride == 0 {
		r.entries.samples = append(r.entries.samples, bytes.Clone(key))
	}
	r.entries.add(r.spool.groupOf(id), 0, &model.Key{Src: id, Dst: key}, value)
}

func (c *chunk) add(src, dst int, key *model.Key, value []byte) {
	if last := len(c.cuts) - 1; last < 0 || c.cuts[last].src != src || c.cuts[last].dst != dst {
		c.cuts = append(c.cuts, cut{len(c.data), src, dst})
	}
	data := model.AppendBytes(model.AppendBytes(c.data, key.Src), key.Dst)
	c.data = model.AppendBytes(binary.AppendUvarint(data, uint64(key.Rank)), value)
	c.count++
}

// cutRecord splits off what add wrote.
func cutRecord(data []byte) (src, dst model.ID, rank int64, value, rest []byte) {
	src, data = model.CutBytes(data)
	dst, data = model.CutBytes(data)
	bits, data := model.CutUvarint(data)
	value, rest = model.CutBytes(data)
	return src, dst, int64(bits), value, rest
}

// add keeps the records that fill gathers, unless it fails. It is safe for
// concurrent use. Of two records with one key, the one added later counts.
func (sp *Spool) add(table *Table, fill func(*Records) error) error {
	r := recordsPool.Get().(*Records)
	defer recordsPool.Put(r)
	*r = Records{spool: sp, table: table, rows: chunk{data: r.rows.data[:0]}, entries: chunk{data: r.entries.data[:0]}}
	err := sp.admit(table)
	if err == nil {
		err = fill(r)
	}
	if err != nil {
		return err
	}
	sp.mu.Lock()
	defer sp.mu.Unlock()
	rows, rowsErr := sp.keep(&r.rows)
	entries, entriesErr := sp.keep(&r.entries)
	if err := cmp.Or(rowsErr, entriesErr); err != nil {
		return err
	}
	sp.batches++
	kind := TagKeys
	if table.Edge {
		kind = EdgeKeys
	}
	sp.list(kind, table, &r.rows, rows)
	sp.list(IndexKeys, table, &r.entries, entries)
	return nil
}

func (sp *Spool) admit(table *Table) error {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	first := cmp.Or(sp.tables[table.ID], table)
	if table.Space.ID != sp.space.ID || !first.sameAs(table) {
		return errChanged(table)
	}
	sp.tables[table.ID] = first
	return nil
}

// check fails if the records no longer suit the space as it is now.
func (sp *Spool) check(now *Space) error {
	for _, table := range sp.tables {
		if !table.sameAs(now.Table(table.Name)) {
			return errChanged(table)
		}
	}
	return nil
}

func errChanged(table *Table) error {
	return fmt.Errorf("the schema or the indexes of %s changed during the run; running again continues", table.Name)
}

// keep puts a chunk on the tape, and returns where it starts.
func (sp *Spool) keep(c *chunk) (int64, error) {
	start := sp.tape.Size()
	return start, sp.tape.Append(c.data)
}

// list tells the groups of their runs in a chunk that has been kept.
func (sp *Spool) list(kind int, table *Table, c *chunk, start int64) {
	for i, at := range c.cuts {
		end := len(c.data)
		if i+1 < len(c.cuts) {
			end = c.cuts[i+1].start
		}
		r := run{offset: start + int64(at.start), size: uint32(end - at.start), batch: sp.batches, label: table.ID}
		if sp.groups[at.src].add(kind, r); kind == EdgeKeys {
			r.in = true
			sp.groups[at.dst].add(kind, r)
		}
	}
	for _, key := range c.samples {
		sp.samples[kind].offer(key)
	}
}

func (g *group) add(kind int, r run) { g.runs[kind], g.done = append(g.runs[kind], r), false }

func (s *sample) offer(key []byte) {
	if s.offered++; len(s.keys) < sampleKeys {
		s.keys = append(s.keys, key)
	} else if at := rand.IntN(s.offered); at < sampleKeys {
		s.keys[at] = key
	}
}
