package reconcile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// scanShare is how many rows a quick scan reads in the time that one is got by key.
const scanShare = 8

var errTooMany = errors.New("more rows than the scan is worth")

// listLabels lists each label that is to be swept and that the ledger does not
// know in full, and those of which a quick scan saves getting most rows by key.
func (r *Run) listLabels(ctx context.Context) error {
	for _, l := range r.labels {
		var err error
		switch {
		case l.Empty:
		case l.listed:
			if err = r.list(ctx, l, math.MaxInt64); errors.Is(err, model.ErrRefused) && r.mayRevoke() {
				// The label is read by key instead, so that the records at hand can revoke.
				l.listed, l.Sweep = false, false
				r.outcome.Unlisted = cmp.Or(r.outcome.Unlisted, fmt.Errorf("list %s: %w", l.Name, err))
				continue
			}
		case l.Fresh && r.Traits.QuickScan && !r.Blind && l.facts > bulkFacts:
			if err = r.list(ctx, l, scanShare*l.facts); errors.Is(err, errTooMany) {
				continue
			}
			l.listed = true
		}
		if err != nil {
			return fmt.Errorf("list %s: %w", l.Name, err)
		}
	}
	return nil
}

func (r *Run) mayRevoke() bool {
	return !r.Verify && slices.ContainsFunc(r.rules, func(rule rule) bool { return rule.Access })
}

func (r *Run) list(ctx context.Context, l *label, most int64) error {
	depths := l.depths
	if len(depths) == 0 {
		depths = []int{0}
	}
	return r.Target.Scan(ctx, l.readable, func(key model.Key, row model.Row) error {
		if most--; most < 0 {
			return errTooMany
		}
		for _, depth := range depths {
			r.workers[0].emit(l.stream(depth), l.Index, key, &item{kind: stored, row: row})
		}
		return nil
	})
}

// edgeLister gathers vertices, and adds their stored edges to a stream.
type edgeLister struct {
	w     *worker
	into  stream
	label *label
	side  target.Side
	ids   []model.ID
}

func (e *edgeLister) add(ctx context.Context, l *label, side target.Side, id model.ID) (err error) {
	if l != e.label || side != e.side || len(e.ids) == target.ReadKeys {
		err = e.flush(ctx)
	}
	if len(e.ids) == 0 || !bytes.Equal(id, e.ids[len(e.ids)-1]) {
		e.label, e.side, e.ids = l, side, append(e.ids, bytes.Clone(id))
	}
	return err
}

func (e *edgeLister) flush(ctx context.Context) error {
	ids := e.ids
	if e.ids = nil; len(ids) == 0 {
		return nil
	}
	return e.w.Target.Edges(ctx, e.label.readable, ids, e.side, func(key model.Key, row model.Row) error {
		if e.side == target.In {
			e.w.emitArrival(e.label, key)
		} else {
			e.w.emit(e.into, e.label.Index, key, &item{kind: stored, row: row})
		}
		return nil
	})
}

// listers returns an edgeLister for each worker, and a function that flushes them.
func (r *Run) listers(into stream) (map[*worker]*edgeLister, func(context.Context) error) {
	listers := map[*worker]*edgeLister{}
	for _, w := range r.workers {
		listers[w] = &edgeLister{w: w, into: into}
	}
	return listers, func(ctx context.Context) (err error) {
		for _, lister := range listers {
			err = errors.Join(err, lister.flush(ctx))
		}
		return err
	}
}

// listScopes passes the scopes on to their edge pass, with the stored edges of
// those that ask to be listed, or that the ledger has not recorded.
func (r *Run) listScopes(ctx context.Context, depth int) error {
	scopes, err := r.seal(scopeStream(depth))
	if err != nil {
		return err
	}
	into := edgeStream(depth)
	listers, flush := r.listers(into)
	err = r.eachBucket(ctx, func(ctx context.Context, w *worker, bucket int) error {
		var l *label
		var previous []byte
		err := scopes.EachIn(bucket, func(scope *extsort.Record) error {
			w.writer(into).Add(bucket, scope.Order, scope.Key, scope.Value)
			if next := r.labels[labelOf(scope.Order)]; next != l {
				l, previous = next, previous[:0]
				w.have.Open(r.Ledger, l.Name, bucket)
			}
			if bytes.Equal(previous, scope.Key) {
				return nil
			}
			entry := seek(&w.have, ledgerOrder(scope.Order), scope.Key)
			if kind(scope.Value[0]&kindMask) != listedScope && (l.known() || entry != nil && entry.State == ledger.Present) {
				return nil
			}
			previous = append(previous[:0], scope.Key...)
			key := model.DecodeKey(scope.Key)
			w.emit(into, l.Index, key, &item{kind: listedScope})
			return listers[w].add(ctx, l, target.Out, key.Src)
		})
		return errors.Join(err, w.have.Err())
	})
	if err != nil {
		return err
	}
	return flush(ctx)
}

// seek moves a cursor up to a key, and returns its entry or nil.
func seek(c *ledger.Cursor, order uint64, key []byte) *ledger.Entry {
	for ; c.Head != nil; c.Next() {
		if position := c.Head.Compare(order, key); position == 0 {
			return &c.Head.Entry
		} else if position > 0 {
			break
		}
	}
	return nil
}

// listEdgesOfGone adds the stored edges at deleted vertices to the edge pass,
// where the ledger does not know them all.
func (r *Run) listEdgesOfGone(ctx context.Context) error {
	gone, err := r.seal(goneStream)
	if err != nil {
		return err
	}
	listers, flush := r.listers(edgeStream(0))
	err = r.eachBucket(ctx, func(ctx context.Context, w *worker, bucket int) error {
		return gone.EachIn(bucket, func(vertex *extsort.Record) error {
			return listers[w].add(ctx, r.labels[vertex.Order>>1], target.Side(vertex.Order&1), vertex.Key)
		})
	})
	if err != nil {
		return err
	}
	return flush(ctx)
}

// noteGone asks for the edges at a deleted vertex to be listed.
func (w *worker) noteGone(tag *label, id model.ID) {
	for _, l := range w.labels {
		if !l.Edge || l.known() {
			continue
		}
		for side := range 2 {
			if l.endsAt(side, tag) {
				// Few buckets, so that few vertices make few requests.
				w.writer(goneStream).Add(w.bucket%len(w.workers), uint64(l.Index<<1|side), id, nil)
			}
		}
	}
}
