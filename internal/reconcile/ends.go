package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// endCache remembers which vertices outside the run the graph has.
type endCache struct {
	mu    sync.Mutex
	found map[endKey]bool
}

type endKey struct {
	label int
	place ledger.Place
}

// maxCachedEnds keeps the cache to about 50 MB.
const maxCachedEnds = 1 << 20

// openEnd is an end that only the graph can vouch for.
type openEnd struct {
	slot *slot
	side int
}

func (s *slot) end(side int) model.ID {
	if side == 0 {
		return s.key.Src
	}
	return s.key.Dst
}

// postpone passes an edge on to waitStream if a stub could still save it from
// dangling.
func (w *worker) postpone(s *slot) bool {
	waits := false
	for i := range s.items {
		if rule := &w.rules[s.items[i].rule]; s.items[i].kind == put {
			if rule.Dangling == mapping.StubDangling {
				return false
			}
			waits = waits || rule.needsEnds() && (w.presenceOf(rule.endTags(0), ledger.PlaceOf(s.key.Src)) != present || w.presenceOf(rule.endTags(1), ledger.PlaceOf(s.key.Dst)) != present)
		}
	}
	for i := 0; waits && i < len(s.items); i++ {
		w.emit(waitStream, w.label.Index, s.key, &s.items[i])
	}
	return waits
}

// findEnds marks the ends of the window's wanted edges that the graph will not have.
func (w *worker) findEnds(ctx context.Context) error {
	w.warmEnds()
	var open []openEnd
	for i := range w.window.slots {
		s := &w.window.slots[i]
		if s.verdict != wanted || s.best().rule.Dangling == mapping.AllowDangling {
			continue
		}
		rule := s.best().rule
		for side := range 2 {
			switch w.presenceOf(rule.endTags(side), s.places[side]) {
			case present:
			case unknown:
				// The stub pass looks for itself, and an unchanged edge was checked when written.
				s.absent[side] = rule.Dangling == mapping.StubDangling || !s.same || rule.Dangling == mapping.CountDangling
				if s.absent[side] && rule.Dangling != mapping.StubDangling {
					open = append(open, openEnd{s, side})
				}
			default:
				s.absent[side] = true
			}
		}
	}
	return w.lookUpEnds(ctx, open)
}

// haveEnds reports for each of a label's keys whether the graph will have both its
// ends, as some rule of the label names them.
func (w *worker) haveEnds(ctx context.Context, l *label, keys []model.Key) ([]bool, error) {
	have := make([]bool, len(keys))
	for _, rule := range l.rules {
		slots, parts := make([]slot, len(keys)), []part{{rule: rule}}
		var open []openEnd
		for i, key := range keys {
			s := &slots[i]
			s.key, s.parts = key, parts
			for side := range 2 {
				p := w.presenceOf(rule.endTags(side), ledger.PlaceOf(s.end(side)))
				if s.absent[side] = p != present; p == unknown {
					open = append(open, openEnd{s, side})
				}
			}
		}
		if err := w.lookUpEnds(ctx, open); err != nil {
			return nil, err
		}
		for i := range slots {
			have[i] = have[i] || slots[i].absent == [2]bool{}
		}
	}
	return have, nil
}

// warmEnds places the ends of the window's wanted edges, and warms their cells.
func (w *worker) warmEnds() {
	w.cells = w.cells[:0]
	for i := range w.window.slots {
		if s := &w.window.slots[i]; s.verdict == wanted {
			s.places[0], s.places[1] = ledger.PlaceOf(s.key.Src), ledger.PlaceOf(s.key.Dst)
			w.noteCells(s.best().rule, &s.places)
		}
	}
	w.warmCells()
}

// presenceOf returns what the run knows of a vertex with one of the tags.
func (w *worker) presenceOf(tags []*mapping.Label, place ledger.Place) presence {
	if len(tags) == 0 {
		return present
	}
	result := missing
	for _, tag := range tags {
		switch p := w.vertices.get(tag.Index, place); {
		case p == present:
			return present
		case p == unknown && w.mayHaveOthers(w.labels[tag.Index]):
			result = unknown
		}
	}
	return result
}

// mayHaveOthers reports whether a tag may keep vertices that the run has not met.
func (r *Run) mayHaveOthers(l *label) bool { return !l.Empty && !l.Sweep }

func (w *worker) lookUpEnds(ctx context.Context, open []openEnd) error {
	if len(open) == 0 {
		return nil
	}
	found, asks := map[endKey]bool{}, map[int][]model.Key{}
	each := func(visit func(e openEnd, key endKey)) {
		for _, e := range open {
			place := ledger.PlaceOf(e.slot.end(e.side))
			for _, tag := range e.slot.best().rule.endTags(e.side) {
				if w.mayHaveOthers(w.labels[tag.Index]) && w.vertices.get(tag.Index, place) == unknown {
					visit(e, endKey{tag.Index, place})
				}
			}
		}
	}

	cache := &w.ends
	cache.mu.Lock()
	each(func(e openEnd, key endKey) {
		if _, met := found[key]; !met {
			var cached bool
			if found[key], cached = cache.found[key]; !cached {
				asks[key.label] = append(asks[key.label], model.Key{Src: e.slot.end(e.side)})
			}
		}
	})
	cache.mu.Unlock()

	for tag, keys := range asks {
		for keys := range slices.Chunk(keys, target.ReadKeys) {
			err := w.Target.Get(ctx, &model.Label{Name: w.labels[tag].Name}, keys, func(key model.Key, _ model.Row) error {
				found[endKey{tag, ledger.PlaceOf(key.Src)}] = true
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	each(func(e openEnd, key endKey) { e.slot.absent[e.side] = e.slot.absent[e.side] && !found[key] })

	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.found == nil || len(cache.found) > maxCachedEnds {
		cache.found = map[endKey]bool{}
	}
	maps.Copy(cache.found, found)
	return nil
}

// admitDangling deals with an edge that has an absent end, and reports whether
// it may be written.
func (w *worker) admitDangling(s *slot) bool {
	best := s.best()
	named := decodeEnds(best.extra)
	var faults []string
	for side, absent := range s.absent {
		if !absent {
			continue
		}
		tags := best.rule.endTags(side)
		if best.rule.Dangling == mapping.StubDangling && !best.rule.end(side).By {
			w.extraBuffer = model.AppendBytes(w.extraBuffer[:0], named[side].name)
			it := item{kind: stub, rule: best.item.rule, at: best.at, nth: best.nth, check: named[side].check, row: named[side].stub, extra: w.extraBuffer}
			w.emit(stubStream, tags[0].Index, model.Key{Src: s.end(side)}, &it)
		} else if best.rule.Dangling != mapping.CountDangling {
			faults = append(faults, tagNames(tags)+" "+w.endName(s.end(side), named[side].name))
		}
	}
	if best.rule.Dangling != mapping.StubDangling {
		w.tally.Dangling++
	}
	if len(faults) == 0 {
		return true
	}
	reason := fmt.Sprintf("%s %s is dangling: the graph has no %s; load it, or set `dangling: stub` or `allow`",
		w.label.Name, w.name(s.key, best.item), strings.Join(slices.Compact(faults), " and no "))
	for i := range s.parts {
		w.reject(s.parts[i].item, account.Dangling, reason)
	}
	return false
}

func tagNames(tags []*mapping.Label) string {
	names := make([]string, len(tags))
	for i, tag := range tags {
		names[i] = tag.Name
	}
	return strings.Join(names, " or ")
}
