package reconcile

import (
	"bytes"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// Collector takes in the facts of records, from one goroutine.
type Collector struct{ w *worker }

// Collectors returns one collector for each processor.
func (r *Run) Collectors() []Collector {
	collectors := make([]Collector, len(r.workers))
	for i, w := range r.workers {
		collectors[i] = Collector{w}
	}
	return collectors
}

// Add takes the facts of the record at a position.
func (c Collector) Add(at account.Position, facts []mapping.Fact) {
	w := c.w
	var versions uint32
	for i := range facts {
		if facts[i].Status != mapping.Filtered {
			versions++
		}
	}
	var it item
	it.at, it.facts = at, versions
	for i := range facts {
		f := &facts[i]
		rule := &w.rules[f.Rule.Index]
		tally := &w.tallies[rule.label.Index]
		if f.Status != mapping.Filtered {
			tally.Read++
		}
		if f.Status >= mapping.Rejected {
			tally.Rejected++
			w.Book.Reject(at, 0, f.Reason)
		}
		if f.Status == mapping.Keyless {
			continue
		}
		w.extraBuffer = appendExtra(w.extraBuffer[:0], f)
		it.kind, it.rule, it.nth, it.check, it.row, it.extra = kind(f.Status), uint32(rule.Index), uint32(i), f.Check, f.Row, w.extraBuffer
		w.notePrefix(f.Key.Src)
		if rule.label.Edge {
			w.emitEdge(rule, &f.Key, &it)
		} else {
			w.emitInPlace(vertexStream(0), rule.label.Index, &f.Key, &it)
		}
	}
}

// emitEdge sends an edge to its pass, or to have its ends found first.
func (w *worker) emitEdge(rule *rule, key *model.Key, it *item) {
	if rule.To.By || rule.Role == mapping.Edge && rule.From.By {
		w.parked++
		w.keyBuffer = model.AppendKey(w.keyBuffer[:0], edgeKey(*key))
		w.itemBuffer = it.append(w.itemBuffer[:0])
		w.writer(aliasStream).Add(int(byte(w.parked>>8)), w.parked, w.keyBuffer, w.itemBuffer)
		return
	}
	w.emitFoundEdge(rule, key, it)
}

func (w *worker) emitFoundEdge(rule *rule, key *model.Key, it *item) {
	if rule.Mirror == mapping.MirrorFrom && rule.Role == mapping.Edge && !bytes.Equal(key.Src, w.lastFrom[rule.Index]) {
		w.lastFrom[rule.Index] = append(w.lastFrom[rule.Index][:0], key.Src...)
		w.emit(scopeStream(0), rule.label.Index, model.Key{Src: key.Src}, &item{kind: exactScope, rule: it.rule})
	}
	if len(key.Dst) > 0 {
		w.emitInPlace(edgeStream(0), rule.label.Index, key, it)
	}
}

// notePrefix keeps what the ids seen so far begin with.
func (w *worker) notePrefix(id model.ID) {
	switch {
	case len(id) == 0:
	case w.prefix == nil:
		w.prefix = bytes.Clone(id)
	default:
		w.prefix = w.prefix[:extsort.SharedBytes(w.prefix, id)]
	}
}

func (r *Run) sharedPrefix() int {
	var shared worker
	for _, w := range r.workers {
		if w.prefix != nil && len(w.prefix) == 0 {
			return 0
		}
		shared.notePrefix(w.prefix)
	}
	return len(shared.prefix)
}
