package reconcile

import (
	"bytes"
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/write"
)

// A target with Halves stores an edge at both its ends, and the passes see only
// the copy at its source. So they list what they saw under each destination,
// with keys turned round, and checkHalves compares that with what is there.

const onlyArrives = "it is stored only at its destination"

func reverse(key model.Key) model.Key { return model.Key{Src: key.Dst, Dst: key.Src, Rank: key.Rank} }

// expectHalf lists an edge. One that is written anyway is spared the comparison,
// unless that write depends on what each half holds.
func (w *worker) expectHalf(s *slot, written bool) {
	conditional := s.verdict == wanted && (s.best().rule.conditional() || s.exists && !s.best().rule.whole)
	switch {
	case written && !conditional && w.label.Halves == CheckRead:
	case written && !conditional:
		w.emit(halfStream, w.label.Index, reverse(s.key), &item{kind: spared})
	case s.seen && s.exists:
		w.emit(halfStream, w.label.Index, reverse(s.key), &item{kind: stored, check: xxh3.Hash(s.stored)})
	case w.label.Halves == CheckAll || s.doubted():
		w.emit(halfStream, w.label.Index, model.Key{Src: s.key.Dst}, &item{})
	}
}

// visitHalves has a vertex searched for edges that only arrive.
func (w *worker) visitHalves(id model.ID) {
	for _, l := range w.halved {
		if l.Halves != CheckAll {
			continue
		}
		if l.endsAt(1, w.label) || slices.ContainsFunc(w.label.rules, func(r *rule) bool { return r.Role == mapping.Child && r.Owning.Label == l.Label }) {
			w.emit(halfStream, l.Index, model.Key{Src: id}, &item{})
		}
	}
}

// halfCheck gathers destinations, with the edges expected at them.
type halfCheck struct {
	w        *worker
	label    *label
	ids      []model.ID
	expected map[string]expectation
}

type expectation struct {
	spared, arrived bool
	print           uint64
}

// maxExpectations bounds a halfCheck, except for one vertex with more edges.
const maxExpectations = 1 << 16

func (r *Run) checkHalves(ctx context.Context) error {
	halves, err := r.seal(halfStream)
	if err != nil || len(r.halved) == 0 {
		return err
	}
	checks := map[*worker][]halfCheck{}
	for _, w := range r.workers {
		for _, l := range r.labels {
			checks[w] = append(checks[w], halfCheck{w: w, label: l, expected: map[string]expectation{}})
		}
	}
	err = r.eachBucket(ctx, func(ctx context.Context, w *worker, bucket int) error {
		mine := checks[w]
		return halves.EachIn(bucket, func(half *extsort.Record) error { return mine[labelOf(half.Order)].add(ctx, half) })
	})
	for _, mine := range checks {
		for i := 0; i < len(mine) && err == nil; i++ {
			err = mine[i].flush(ctx)
		}
	}
	return err
}

func (c *halfCheck) add(ctx context.Context, half *extsort.Record) (err error) {
	key := model.DecodeKey(half.Key)
	if len(c.ids) == 0 || !bytes.Equal(c.ids[len(c.ids)-1], key.Src) {
		if len(c.ids) == target.ReadKeys || len(c.expected) > maxExpectations {
			err = c.flush(ctx)
		}
		c.ids = append(c.ids, bytes.Clone(key.Src))
	}
	if key.Dst != nil {
		var it item
		it.decode(half.Value)
		earlier := c.expected[string(half.Key)]
		c.expected[string(half.Key)] = expectation{spared: earlier.spared || it.kind == spared, print: it.check}
	}
	return err
}

func (c *halfCheck) flush(ctx context.Context) error {
	if len(c.ids) == 0 {
		return nil
	}
	// odd holds the edges that are not as expected, with their rows as they arrive.
	odd := map[string]model.Row{}
	var turned []byte
	err := c.w.Target.Edges(ctx, c.label.readable, c.ids, target.In, func(key model.Key, row model.Row) error {
		turned = model.AppendKey(turned[:0], reverse(key))
		e, expected := c.expected[string(turned)]
		if expected && (e.spared || e.print == xxh3.Hash(row)) {
			e.arrived = true
			c.expected[string(turned)] = e
		} else {
			odd[string(turned)] = append(model.Row{}, row...)
		}
		return nil
	})
	for turned, e := range c.expected {
		if !e.arrived && !e.spared && odd[turned] == nil {
			odd[turned] = nil
		}
	}
	c.ids = c.ids[:0]
	clear(c.expected)

	var keys []model.Key
	for turned := range odd {
		keys = append(keys, reverse(model.DecodeKey([]byte(turned))))
	}
	for keys := range slices.Chunk(keys, target.ReadKeys) {
		if err == nil {
			err = c.mend(ctx, keys, odd)
		}
	}
	return err
}

// mend reads the leaving halves of some odd edges, and plans to make each whole.
func (c *halfCheck) mend(ctx context.Context, keys []model.Key, arriving map[string]model.Row) error {
	w, l := c.w, c.label
	leaving := map[string]model.Row{}
	err := w.Target.Get(ctx, l.readable, keys, func(key model.Key, row model.Row) error {
		leaving[string(model.AppendKey(nil, key))] = append(model.Row{}, row...)
		return nil
	})
	if err != nil {
		return err
	}
	for _, key := range keys {
		encoded := model.AppendKey(nil, key)
		out, in := leaving[string(encoded)], arriving[string(model.AppendKey(nil, reverse(key)))]
		// Mending comes before the edges' own step, which may change them again.
		op := write.Op{Step: write.PutVertices, Label: l.Index, Mode: target.Put, Key: encoded, Row: out}
		detail := "its two sides differ"
		switch {
		case out == nil && in == nil, out != nil && in != nil && bytes.Equal(out, in):
			continue
		case in == nil:
			detail = "it is stored only at its source"
		case out == nil:
			if detail, op.Row = onlyArrives, in; l.owned() || w.endIsGone(l, key) {
				op.Mode, op.Row = target.Delete, nil
			}
		}
		if op.Mode == target.Put {
			op.Row = append(op.Row, l.unsetRow[l.StoredColumns:]...)
		}
		w.ops.Add(&op)
		w.tallies[l.Index].Halves++
		w.showHalf(l, key, detail)
	}
	return nil
}
