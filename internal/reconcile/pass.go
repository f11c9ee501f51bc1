package reconcile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
)

// pass is one merge of a stream with the ledger.
type pass struct {
	depth int
	// stubs and waited mark the passes of stubStream and waitStream.
	stubs, waited bool
	// precedence decides between passes that write a ledger entry for one key: the stub
	// pass has the last word, and otherwise the earliest.
	precedence int
	labels     []*label
	// visitsAll has, for each of the labels, whether entries matter that no item
	// names.
	visitsAll []bool
}

func (r *Run) vertexPass(depth int) func(context.Context) error {
	return func(ctx context.Context) error {
		err := r.runPass(ctx, vertexStream(depth), r.newPass(depth, false))
		for _, w := range r.workers {
			for i, l := range r.labels {
				l.lost, l.lacking = l.lost || w.tallies[i].lost, l.lacking || w.tallies[i].lacking
			}
		}
		return err
	}
}

func (r *Run) edgePass(depth int) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := r.listScopes(ctx, depth); err != nil {
			return err
		}
		return r.runPass(ctx, edgeStream(depth), r.newPass(depth, true))
	}
}

func (r *Run) stubPass(ctx context.Context) error {
	return r.runPass(ctx, stubStream, r.itemsOnly(&pass{stubs: true}, func(l *label) bool { return l.stubbed }))
}

func (r *Run) waitPass(ctx context.Context) error {
	return r.runPass(ctx, waitStream, r.itemsOnly(&pass{waited: true}, r.mayEndAtStubs))
}

// itemsOnly has a pass visit only the keys that have items.
func (r *Run) itemsOnly(p *pass, takesPart func(*label) bool) *pass {
	for _, l := range r.labels {
		if takesPart(l) {
			p.labels, p.visitsAll = append(p.labels, l), append(p.visitsAll, false)
		}
	}
	return p
}

func (r *Run) newPass(depth int, edges bool) *pass {
	p := &pass{depth: depth, precedence: 1 + depth}
	for _, l := range r.labels {
		last := depth == l.lastDepth()
		if l.Edge == edges && (slices.Contains(l.depths, depth) || last) {
			p.labels = append(p.labels, l)
			p.visitsAll = append(p.visitsAll, last && (r.Lingering || l.Sweep || r.losesEnds(l)))
		}
	}
	return p
}

func (r *Run) runPass(ctx context.Context, s stream, p *pass) error {
	items, err := r.seal(s)
	if err != nil || len(p.labels) == 0 {
		return err
	}
	visitsAll := slices.Contains(p.visitsAll, true)
	return r.eachBucket(ctx, func(ctx context.Context, w *worker, bucket int) (err error) {
		if items.Empty(bucket) && !visitsAll {
			return nil
		}
		w.pass, w.bucket = p, bucket
		wants := wantCursor{Cursor: items.Open(bucket)}
		wants.advance()
		for i := 0; i < len(p.labels) && err == nil; i++ {
			err = w.mergeLabel(ctx, p.labels[i], &wants, p.visitsAll[i])
		}
		if err == nil && wants.more {
			// Going on would take the keys behind it for absent.
			err = fmt.Errorf("internal error: %s has an item in a pass that it takes no part in", r.labels[labelOf(wants.Order)].Name)
		}
		return errors.Join(err, wants.Close(), w.have.Err())
	})
}

// wantCursor is a cursor that knows whether it is on a record.
type wantCursor struct {
	*extsort.Cursor
	more bool
}

func (c *wantCursor) advance() { c.more = c.Next() }

func (c *wantCursor) on(l *label) bool { return c.more && labelOf(c.Order) == l.Index }

// mergeLabel pairs one label's items with its ledger entries, key by key, and
// judges them a window at a time.
func (w *worker) mergeLabel(ctx context.Context, l *label, wants *wantCursor, visitsAll bool) error {
	if !wants.on(l) && !visitsAll {
		return nil
	}
	w.label, w.tally = l, &w.tallies[l.Index]
	w.have.Open(w.Ledger, l.Name, w.bucket)
	waits := !w.pass.waited && w.mayEndAtStubs(l) && slices.ContainsFunc(l.rules, (*rule).needsEnds)
	routine, plain := w.routine(l), w.plain(l)
	var within *scope
	for {
		if plain && w.have.Head == nil && len(w.window.slots) == 0 && w.tally.shown[created] >= examplesEach {
			w.passPlain(wants)
		}
		wanted, had := wants.on(l), w.have.Head
		if !wanted && (had == nil || !visitsAll && within == nil) {
			break
		}
		order := -1
		if had == nil {
			order = 1
		} else if wanted {
			order = had.Compare(ledgerOrder(wants.Order), wants.Key)
		}

		if order < 0 {
			if within != nil && !within.covers(had.Key) {
				within = nil
			}
			if visitsAll || within != nil {
				w.window.open(had.Key, had.Entry).scope = within
			}
			w.have.Next()
		} else {
			var entry ledger.Entry
			if order == 0 {
				entry = had.Entry
				w.have.Next()
			}
			s := w.gather(wants, entry)
			if routine && w.passUnchanged(s, within) {
				continue
			}
			if l.Edge && s.key.Dst == nil {
				within = w.newScope(s)
			} else if within != nil && !within.covers(s.encoded) {
				within = nil
			}
			if s.scope = within; waits && w.postpone(s) {
				w.window.dropLast()
			}
		}
		if w.window.full() {
			if err := w.judge(ctx); err != nil {
				return err
			}
		}
	}
	err := w.judge(ctx)
	w.entries.EndRun(l.Name, w.bucket, w.pass.precedence)
	return err
}

// gather opens a slot with all the items of the key that wants is on.
func (w *worker) gather(wants *wantCursor, entry ledger.Entry) *slot {
	order, s := wants.Order, w.window.open(wants.Key, entry)
	limit := thinningItems
	for {
		w.window.addItem(s, wants.Value)
		if wants.advance(); !wants.more || wants.Order != order || !bytes.Equal(wants.Key, s.encoded) {
			return s
		}
		if len(s.items) >= limit {
			w.thin(s)
			limit = max(thinningItems, 2*len(s.items))
		}
	}
}

// judge decides every slot of the window, asking the graph what the ledger
// cannot say, and empties it.
func (w *worker) judge(ctx context.Context) error {
	slots := w.window.slots
	for i := range slots {
		w.settle(&slots[i])
		w.recall(&slots[i])
	}
	if err := w.readRows(ctx); err != nil {
		return err
	}
	if err := w.readTombstones(ctx); err != nil {
		return err
	}
	if w.label.Edge {
		if err := w.findEnds(ctx); err != nil {
			return err
		}
	}
	for i := range slots {
		s := &slots[i]
		for j := range s.items {
			w.judged += int64(min(s.items[j].facts, 1))
		}
		switch {
		case w.pass.stubs:
			w.decideStub(s)
		case !w.label.Edge:
			w.decideVertex(s)
		case s.key.Dst == nil:
			w.decideScope(s)
		default:
			w.decideEdge(s)
		}
	}
	w.window.reset()
	w.Progress(w.compared.Add(w.judged), w.facts)
	w.judged = 0
	return context.Cause(ctx)
}
