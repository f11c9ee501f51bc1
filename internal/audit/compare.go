package audit

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/value"
)

// The graph is copied before and after the second load.
const (
	before byte = iota
	after
)

// maxExamples is how many differences of each kind are shown.
const maxExamples = 5

// addGrouped adds a record that sorts next to those whose keys differ only in
// their last byte.
func addGrouped(w *extsort.Writer, key, value []byte) error {
	hash := xxh3.Hash(key[:len(key)-1])
	w.Add(int(hash%extsort.Buckets), hash, key, value)
	return w.Err()
}

// snapshot adds every row of the graph, keyed by its label, its key and the moment.
func (c *check) snapshot(ctx context.Context, graphs *extsort.Sorter, moment byte) error {
	w := graphs.NewWriter()
	var entry []byte
	for _, l := range c.program.Labels {
		if !l.Exists {
			continue
		}
		if err := c.Target.Scan(ctx, &l.Label, func(key model.Key, row model.Row) error {
			entry = append(model.AppendKey(binary.AppendUvarint(entry[:0], uint64(l.Index)), key), moment)
			return addGrouped(w, entry, row)
		}); err != nil {
			return err
		}
	}
	return w.Flush()
}

// compare reports how the two snapshots differ.
func (c *check) compare(graphs *extsort.Sorter) error {
	d := &report.Differences{}
	// name and row are those of a row from before, until its partner is met.
	var name, row []byte
	unmatched := func() {
		if len(name) > 0 {
			c.differ(&d.Missing, "missing", name, func(*mapping.Label) string { return "the second load deleted it" })
		}
		name = name[:0]
	}
	err := graphs.Each(func(r *extsort.Record) error {
		current, moment := r.Key[:len(r.Key)-1], r.Key[len(r.Key)-1]
		switch {
		case moment == before:
			unmatched()
			name, row = append(name, current...), append(row[:0], r.Value...)
		case !bytes.Equal(current, name):
			c.differ(&d.Extra, "extra", current, func(*mapping.Label) string { return "the second load added it" })
		default:
			if !bytes.Equal(row, r.Value) {
				c.differ(&d.Different, "different", name, func(l *mapping.Label) string { return firstChange(l, row, r.Value) })
			}
			name = name[:0]
		}
		return nil
	})
	unmatched()
	c.report.Differences = d
	return err
}

// differ counts a difference, and keeps the first few as examples.
func (c *check) differ(count *int64, kind string, name []byte, detail func(*mapping.Label) string) {
	if *count++; *count > maxExamples {
		return
	}
	index, key := model.CutUvarint(name)
	l := c.program.Labels[index]
	c.report.Examples = append(c.report.Examples,
		report.Example{Kind: kind, Label: l.Name, Key: c.program.Space.FormatKey(model.DecodeKey(key)), Detail: detail(l)})
}

// firstChange describes the first column in which two rows differ.
func firstChange(l *mapping.Label, first, second model.Row) string {
	for i, column := range l.Columns {
		if was, is := first.At(i), second.At(i); !was.Equal(is) {
			return fmt.Sprintf("the second load changed %s from %.60s to %.60s",
				column.Name, value.AppendJSON(nil, column.Type, was), value.AppendJSON(nil, column.Type, is))
		}
	}
	return ""
}
