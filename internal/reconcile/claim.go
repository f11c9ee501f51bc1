package reconcile

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// claimID has a vertex that the ledger does not know checked against the other
// tags: they may share an id only if they share the key and its namespace.
func (w *worker) claimID(s *slot) {
	if w.tags < 2 || s.entry.State == ledger.Present {
		return
	}
	best := s.best()
	name, _ := cutSection(best.extra)
	w.extraBuffer = model.AppendBytes(w.extraBuffer[:0], name)
	w.emit(claimStream, 0, s.key, &item{rule: uint32(w.label.Index), at: best.at, check: best.check, extra: w.extraBuffer})
}

func (r *Run) checkClaims(ctx context.Context) error {
	claims, err := r.seal(claimStream)
	if err != nil {
		return err
	}
	cursors := map[*worker][]ledger.Cursor{}
	for _, w := range r.workers {
		cursors[w] = make([]ledger.Cursor, len(r.labels))
	}
	return r.eachBucket(ctx, func(_ context.Context, w *worker, bucket int) error {
		if claims.Empty(bucket) {
			return nil
		}
		loaded := cursors[w]
		for i, l := range r.labels {
			if !l.Edge {
				loaded[i].Open(r.Ledger, l.Name, bucket)
			}
		}
		var previousKey, previousValue []byte
		err := claims.EachIn(bucket, func(claim *extsort.Record) error {
			var it, previous item
			it.decode(claim.Value)
			key := model.DecodeKey(claim.Key)
			if bytes.Equal(previousKey, claim.Key) {
				if previous.decode(previousValue); previous.check != it.check {
					w.collision(key, w.describeClaim(key, &it), w.describeClaim(key, &previous))
				}
				return nil
			}
			previousKey, previousValue = append(previousKey[:0], claim.Key...), append(previousValue[:0], claim.Value...)
			for i := range loaded {
				entry := seek(&loaded[i], claim.Order, claim.Key)
				if entry != nil && entry.State == ledger.Present && entry.Check != 0 && entry.Check != it.check &&
					w.vertices.get(i, ledger.PlaceOf(key.Src)) < missing {
					w.collision(key, w.describeClaim(key, &it), "the "+r.labels[i].Name+" that an earlier run loaded")
				}
			}
			return nil
		})
		for i := range loaded {
			err = errors.Join(err, loaded[i].Err())
		}
		return err
	})
}

// describeClaim names the vertex of a claim, whose rule field holds its label.
func (w *worker) describeClaim(key model.Key, it *item) string {
	return fmt.Sprintf("%s %s at %s", w.labels[it.rule].Name, w.name(key, it), w.Book.Place(it.at))
}

func (w *worker) describeItem(key model.Key, it *item) string {
	if rule := &w.rules[it.rule]; rule.Role == mapping.Grant {
		return fmt.Sprintf("%s %s (%s) at %s", w.label.Name, w.name(key, it), tagNames(rule.To.Tags), w.Book.Place(it.at))
	}
	return fmt.Sprintf("%s %s at %s", w.label.Name, w.name(key, it), w.Book.Place(it.at))
}

// collision stops the run.
func (w *worker) collision(key model.Key, one, other string) {
	if other < one {
		one, other = other, one
	}
	cure := "under `vid: key`, use `vid: hash`, or give the tags one `namespace` if they are the same things; under `vid: hash`, use `hash128`"
	if key.Rank != 0 {
		cure = "give the edges a `rank:` instead of a `key:`"
	}
	message := fmt.Sprintf("collision: %s and %s both get the id %s: %s", one, other, w.Program.Space.FormatKey(key), cure)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outcome.Collisions++; w.outcome.Collision == "" || message < w.outcome.Collision {
		w.outcome.Collision = message
	}
}
