package profile

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/idemgraph/idemgraph/internal/extsort"
)

// eachKey visits the first rows that have a value in all the columns, with a hash
// of those values and one of the whole row. With no columns, the row is the key.
func (t *Table) eachKey(rows int64, columns []*Column, visit func(key, whole uint64)) error {
	lists := []*hashes{&t.wholes}
	for _, c := range columns {
		lists = append(lists, &c.hashes)
	}
	return t.eachRow(rows, lists, func(row []uint64) {
		if slices.Contains(row[1:], 0) {
			return
		}
		key := row[len(row)-1]
		for i := len(row) - 2; i > 0; i-- {
			key = mix(key, row[i])
		}
		visit(key, row[0])
	})
}

// MayIdentify is a quick Identifies, of the first rows only.
func (t *Table) MayIdentify(columns []*Column) (bool, error) {
	wholes, unique := map[uint64]uint64{}, true
	err := t.eachKey(blockRows, columns, func(key, whole uint64) {
		if other, met := wholes[key]; met && other != whole {
			unique = false
		}
		wholes[key] = whole
	})
	return unique, err
}

// Identifies reports whether rows that agree in the columns are always equal, and
// if so how many repeat another. Rows that lack a value in any of them are left out.
func (t *Table) Identifies(ctx context.Context, columns []*Column) (unique bool, repeats int64, err error) {
	sorter := t.pool.NewSorter()
	w := sorter.NewWriter()
	var encoded [hashBytes]byte
	err = t.eachKey(t.Rows, columns, func(key, whole uint64) {
		binary.LittleEndian.PutUint64(encoded[:], whole)
		w.Add(int(key%extsort.Buckets), key, nil, encoded[:])
	})
	if err = cmp.Or(err, w.Flush(), ctx.Err()); err != nil {
		return false, 0, err
	}
	var lastKey, lastWhole uint64
	unique = true
	err = sorter.Each(func(r *extsort.Record) error {
		whole := binary.LittleEndian.Uint64(r.Value)
		if r.Order == lastKey {
			unique = unique && whole == lastWhole
			repeats++
		}
		lastKey, lastWhole = r.Order, whole
		return nil
	})
	return unique, repeats, err
}

// Complete counts the rows that have a value in all the columns.
func (t *Table) Complete(columns []*Column) (rows int64, err error) {
	if !slices.ContainsFunc(columns, func(c *Column) bool { return c.Empty() > 0 }) {
		return t.Rows, nil
	}
	err = t.eachKey(t.Rows, columns, func(_, _ uint64) { rows++ })
	return rows, err
}

func (c *Column) each(rows int64, visit func(hash uint64)) error {
	return c.table.eachRow(rows, []*hashes{&c.hashes}, func(row []uint64) {
		if row[0] != 0 {
			visit(row[0])
		}
	})
}

// Overlap says how much of one column is in another.
type Overlap struct {
	// Rows counts the rows whose value is there, and Values the distinct values.
	Rows, Values int64
}

// In looks for all of c's values in key, spelt as keys are.
func (c *Column) In(ctx context.Context, key *Column) (Overlap, error) {
	return AllIn(ctx, []*Column{c}, []*Column{key})
}

// AllIn is In for a key of several columns.
func AllIn(ctx context.Context, columns, key []*Column) (Overlap, error) {
	sorter := columns[0].table.pool.NewSorter()
	w := sorter.NewWriter()
	// An empty mark sorts the key's own record first.
	add := func(columns []*Column, mark []byte) error {
		t := columns[0].table
		return t.eachKey(t.Rows, columns, func(hash, _ uint64) { w.Add(int(hash%extsort.Buckets), hash, mark, nil) })
	}
	if err := cmp.Or(add(key, nil), add(columns, []byte{1}), w.Flush(), ctx.Err()); err != nil {
		return Overlap{}, err
	}
	var overlap Overlap
	var lastKey, lastFound uint64
	err := sorter.Each(func(r *extsort.Record) error {
		if len(r.Key) == 0 {
			lastKey = r.Order
		} else if r.Order == lastKey {
			if overlap.Rows++; r.Order != lastFound {
				overlap.Values++
			}
			lastFound = r.Order
		}
		return nil
	})
	return overlap, err
}

// sampleValues is how many of a column's first values stand for it in Within.
const sampleValues = 64

// Within is a quick In for many columns: it returns those that have any of their
// first values in c.
func (c *Column) Within(columns []*Column) ([]*Column, error) {
	found := map[uint64]bool{}
	for _, other := range columns {
		if err := other.takeSample(); err != nil {
			return nil, err
		}
		for _, hash := range other.sample {
			found[hash] = false
		}
	}
	err := c.each(c.table.Rows, func(hash uint64) {
		if _, wanted := found[hash]; wanted {
			found[hash] = true
		}
	})
	return slices.DeleteFunc(slices.Clone(columns), func(other *Column) bool {
		return !slices.ContainsFunc(other.sample, func(hash uint64) bool { return found[hash] })
	}), err
}

func (c *Column) takeSample() error {
	if c.sample != nil {
		return nil
	}
	firstFilled := slices.IndexFunc(c.hashes.blocks, func(b *extsort.Block) bool { return b != nil })
	return c.each(int64(firstFilled+1)*blockRows, func(hash uint64) {
		if len(c.sample) < sampleValues && !slices.Contains(c.sample, hash) {
			c.sample = append(c.sample, hash)
		}
	})
}
