package reconcile

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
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

// noteHalf marks an edge that only its destination has. It must be sent or deleted,
// whatever is wanted.
func (w *worker) noteHalf(s *slot) {
	if !s.seen || s.exists || s.find(arriving) == nil {
		return
	}
	s.entry.State, s.entry.WasAbsent, s.half = ledger.Doubt, true, true
	l, depth := w.label, w.pass.depth
	if s.verdict != unmentioned || depth == 0 {
		return
	}
	// No parent leads to its child any more, so that goes too. Where the label has
	// several depths, another pass may be the one to say.
	if s.scope != nil {
		s.scope = &scope{exact: true, owners: s.scope.owners}
	} else if len(l.depths) == 1 || depth == l.lastDepth() && !w.ownerMet(s) {
		s.scope = &scope{exact: true, owners: slices.DeleteFunc(slices.Clone(l.owners), func(owner *rule) bool { return owner.Depth != depth-1 })}
	}
}

// expectHalf lists an edge. One that is written anyway is spared the comparison,
// unless that write depends on what each half holds.
func (w *worker) expectHalf(s *slot, written bool) {
	conditional := s.verdict == wanted && (s.best().rule.conditional() || s.exists && !s.best().rule.whole)
	switch {
	case written && !conditional && w.label.Halves == CheckRead:
	case written && !conditional:
		w.emit(halfStream, w.label.Index, reverse(s.key), &item{kind: spared})
	case s.seen && s.exists:
		it := item{kind: stored, check: xxh3.Hash(s.stored)}
		if s.verdict == wanted || s.entry.State == ledger.Present {
			it.kind = put
		}
		w.emit(halfStream, w.label.Index, reverse(s.key), &it)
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
	// vouched is true if the input or the ledger has the edge.
	spared, vouched, arrived bool
	print                    uint64
}

// oddEdge is an edge that is not at its destination as expected.
type oddEdge struct {
	key model.Key
	// in is the row there, or nil.
	in      model.Row
	vouched bool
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
		c.expected[string(half.Key)] = expectation{spared: earlier.spared || it.kind == spared, vouched: it.kind == put, print: it.check}
	}
	return err
}

func (c *halfCheck) flush(ctx context.Context) error {
	if len(c.ids) == 0 {
		return nil
	}
	odd := map[string]oddEdge{}
	note := func(turned string, in model.Row) {
		odd[turned] = oddEdge{key: reverse(model.DecodeKey([]byte(turned))), in: in, vouched: c.expected[turned].vouched}
	}
	var turned []byte
	err := c.w.Target.Edges(ctx, c.label.readable, c.ids, target.In, func(key model.Key, row model.Row) error {
		turned = model.AppendKey(turned[:0], reverse(key))
		e, expected := c.expected[string(turned)]
		if !expected || !e.spared && e.print != xxh3.Hash(row) {
			note(string(turned), append(model.Row{}, row...))
		}
		if e.arrived = true; expected {
			c.expected[string(turned)] = e
		}
		return nil
	})
	for turned, e := range c.expected {
		if !e.arrived && !e.spared {
			note(turned, nil)
		}
	}
	c.ids = c.ids[:0]
	clear(c.expected)

	for edges := range slices.Chunk(slices.Collect(maps.Values(odd)), target.ReadKeys) {
		if err == nil {
			err = c.mend(ctx, edges)
		}
	}
	return err
}

// mend reads the leaving halves of some odd edges, and plans to make each whole.
// A half that nothing vouches for goes instead if it lacks an end: the fault that
// took its other half may have taken that vertex, which no delete will find again.
func (c *halfCheck) mend(ctx context.Context, edges []oddEdge) error {
	w, l := c.w, c.label
	keys := make([]model.Key, len(edges))
	for i := range edges {
		keys[i] = edges[i].key
	}
	leaving := map[string]model.Row{}
	err := w.Target.Get(ctx, l.readable, keys, func(key model.Key, row model.Row) error {
		leaving[string(model.AppendKey(nil, key))] = append(model.Row{}, row...)
		return nil
	})
	if err != nil {
		return err
	}
	joined, err := w.haveEnds(ctx, l, keys)
	if err != nil {
		return err
	}
	for i, e := range edges {
		encoded := model.AppendKey(nil, e.key)
		row, detail, drop := leaving[string(encoded)], "its two sides differ", false
		switch {
		case (row == nil) == (e.in == nil) && bytes.Equal(row, e.in):
			continue
		case e.in == nil:
			detail, drop = "it is stored only at its source", !e.vouched && !joined[i]
		case row == nil:
			row, detail, drop = e.in, onlyArrives, l.owned() || !joined[i]
		}
		// Mending comes before the edges' own step, which may change them again.
		op := write.Op{Step: write.PutVertices, Label: l.Index, Mode: target.Delete, Key: encoded}
		if !drop {
			op.Mode, op.Row = target.Put, append(row, l.unsetRow[l.StoredColumns:]...)
		} else if l.onlyGrants() && l.Halves == CheckAll {
			// Only this check knows that no other revocation has the key.
			op.Step = write.Revoke
		}
		w.ops.Add(&op)
		w.tallies[l.Index].Halves++
		w.showHalf(l, e.key, detail)
	}
	return nil
}
