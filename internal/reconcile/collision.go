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

// noteNewID has a vertex that the ledger does not know checked against the other
// tags: they may share an id only if they share the key and its namespace.
func (w *worker) noteNewID(s *slot) {
	if w.tags < 2 || s.entry.State == ledger.Present {
		return
	}
	best := s.best()
	name, _ := cutSection(best.extra)
	w.extraBuffer = model.AppendBytes(w.extraBuffer[:0], name)
	w.emit(newIDStream, 0, s.key, &item{rule: uint32(w.label.Index), at: best.at, check: best.check, extra: w.extraBuffer})
}

func (r *Run) checkNewIDs(ctx context.Context) error {
	ids, err := r.seal(newIDStream)
	if err != nil {
		return err
	}
	cursors := map[*worker][]ledger.Cursor{}
	for _, w := range r.workers {
		cursors[w] = make([]ledger.Cursor, len(r.labels))
	}
	return r.eachBucket(ctx, func(_ context.Context, w *worker, bucket int) error {
		if ids.Empty(bucket) {
			return nil
		}
		loaded := cursors[w]
		for i, l := range r.labels {
			if !l.Edge {
				loaded[i].Open(r.Ledger, l.Name, bucket)
			}
		}
		var previousKey, previousValue []byte
		err := ids.EachIn(bucket, func(id *extsort.Record) error {
			var it, previous item
			it.decode(id.Value)
			key := model.DecodeKey(id.Key)
			if bytes.Equal(previousKey, id.Key) {
				if previous.decode(previousValue); previous.check != it.check {
					w.collision(key, w.describeNewID(key, &it), w.describeNewID(key, &previous))
				}
				return nil
			}
			previousKey, previousValue = append(previousKey[:0], id.Key...), append(previousValue[:0], id.Value...)
			for i := range loaded {
				entry := seek(&loaded[i], id.Order, id.Key)
				if entry != nil && entry.State == ledger.Present && entry.Check != 0 && entry.Check != it.check &&
					w.vertices.get(i, ledger.PlaceOf(key.Src)) < missing {
					w.collision(key, w.describeNewID(key, &it), "the "+r.labels[i].Name+" that an earlier run loaded")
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

// describeNewID names the vertex of a new id, whose rule field holds its label.
func (w *worker) describeNewID(key model.Key, it *item) string {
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

// collides reports whether two different keys have the slot's id.
func (w *worker) collides(s *slot) bool {
	var first *item
	for i := range s.items {
		it := &s.items[i]
		switch {
		case it.check == 0 || it.kind == malformed:
		case first != nil && it.check != first.check:
			w.collision(s.key, w.describeItem(s.key, it), w.describeItem(s.key, first))
			return true
		case s.entry.Check != 0 && it.check != s.entry.Check && s.entry.State == ledger.Present:
			w.collision(s.key, w.describeItem(s.key, it), "another key that an earlier run loaded")
			return true
		default:
			first = it
		}
	}
	return false
}
