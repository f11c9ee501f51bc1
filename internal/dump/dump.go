// Package dump prints labels as JSON Lines. Targets that hold the same graph give
// the same bytes.
package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Write prints the rows of labels, which must exist in t: tags and then edge
// types, each by name, and their rows by id, destination and rank. What does not
// fit in pool's memory is sorted on disk.
func Write(ctx context.Context, w io.Writer, t target.Target, space model.Space, labels []*model.Label, pool *extsort.Pool) error {
	out := bufio.NewWriterSize(w, 64<<10)
	for _, label := range slices.SortedFunc(slices.Values(labels), compareLabels) {
		sorter := pool.NewSorter()
		if err := collect(ctx, t, space, label, sorter.NewWriter()); err != nil {
			return fmt.Errorf("reading %s: %w", label.Name, err)
		}
		if err := printSorted(ctx, out, newLayout(space, label), sorter); err != nil {
			return err
		}
	}
	return out.Flush()
}

func compareLabels(a, b *model.Label) int {
	switch {
	case a.Edge == b.Edge:
		return cmp.Compare(a.Name, b.Name)
	case a.Edge:
		return 1
	default:
		return -1
	}
}

func collect(ctx context.Context, t target.Target, space model.Space, label *model.Label, w *extsort.Writer) error {
	var order, encoded, entry []byte
	err := t.Scan(ctx, label, func(key model.Key, row model.Row) error {
		order = appendOrder(order[:0], space, key)
		encoded = model.AppendKey(encoded[:0], key)
		entry = append(model.AppendBytes(entry[:0], encoded), row...)
		w.Add(int(order[0]), binary.BigEndian.Uint64(order[1:]), order, entry)
		return w.Err()
	})
	return cmp.Or(err, w.Flush())
}

// appendOrder appends at least nine bytes that sort as keys are printed. Text ids
// hold no NUL, so one can end them.
func appendOrder(b []byte, space model.Space, key model.Key) []byte {
	for _, id := range []model.ID{key.Src, key.Dst} {
		if b = append(b, id...); !space.IntIDs {
			b = append(b, 0)
		}
	}
	return model.AppendIntID(b, key.Rank)
}

func printSorted(ctx context.Context, out *bufio.Writer, l *layout, sorter *extsort.Sorter) error {
	var previous []byte
	return sorter.Each(func(r *extsort.Record) error {
		// A scan that was retried has visited some rows twice.
		if bytes.Equal(r.Key, previous) {
			return nil
		}
		previous = append(previous[:0], r.Key...)
		key, row := model.CutBytes(r.Value)
		if _, err := out.Write(l.line(model.DecodeKey(key), row)); err != nil {
			return err
		}
		return ctx.Err()
	})
}
