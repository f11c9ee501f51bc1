package reconcile

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// aliasTable finds the vertices of this run by fields other than their keys.
type aliasTable struct {
	mu  sync.Mutex
	ids map[mapping.Alias]string
}

// ambiguous stands for the id of an alias that several vertices have.
const ambiguous = ""

func (t *aliasTable) add(aliases []byte, id model.ID) {
	if len(aliases) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ids == nil {
		t.ids = map[mapping.Alias]string{}
	}
	for alias := range slices.Chunk(aliases, len(mapping.Alias{})) {
		if other, taken := t.ids[mapping.Alias(alias)]; !taken {
			t.ids[mapping.Alias(alias)] = string(id)
		} else if other != string(id) {
			t.ids[mapping.Alias(alias)] = ambiguous
		}
	}
}

// find returns the one vertex with any of the aliases, and otherwise how many
// there are: 0, or 2 for several.
func (t *aliasTable) find(aliases []byte) (id model.ID, matches int) {
	for alias := range slices.Chunk(aliases, len(mapping.Alias{})) {
		if other, found := t.ids[mapping.Alias(alias)]; found && (other == ambiguous || id != nil && other != string(id)) {
			return nil, 2
		} else if found {
			id, matches = model.ID(other), 1
		}
	}
	return id, matches
}

// resolveAliases fills in the ends that are found `by` a field, and sends their
// edges on.
func (r *Run) resolveAliases(ctx context.Context) error {
	parked, err := r.seal(aliasStream)
	if err != nil {
		return err
	}
	return r.eachBucket(ctx, func(_ context.Context, w *worker, bucket int) error {
		return parked.EachIn(bucket, func(edge *extsort.Record) error {
			var it item
			it.decode(edge.Value)
			w.resolve(model.DecodeKey(edge.Key), &it)
			return nil
		})
	})
}

func (w *worker) resolve(key model.Key, it *item) {
	rule, named := &w.rules[it.rule], decodeEnds(it.extra)
	for side, id := range [...]*model.ID{&key.Src, &key.Dst} {
		tags := rule.endTags(side)
		if len(tags) == 0 || !rule.end(side).By {
			continue
		}
		var matches int
		switch *id, matches = w.aliases.find(named[side].aliases); {
		case matches == 1:
			continue
		case it.kind != put:
		case matches == 0:
			w.tallies[rule.label.Index].Dangling++
			w.reject(it, account.Dangling, fmt.Sprintf("%s is dangling: no %s of this run has %q in its `by` field", rule.label.Name, tagNames(tags), named[side].name))
		default:
			w.reject(it, 0, fmt.Sprintf("%s is ambiguous: several %s have %q in their `by` field; choose a field that is unique", rule.label.Name, tagNames(tags), named[side].name))
		}
		if side == 0 {
			return
		}
	}
	w.emitFoundEdge(rule, &key, it)
}
