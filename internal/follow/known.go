package follow

import (
	"context"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// maxKnown keeps knownVertices to about 50 MB.
const maxKnown = 1 << 20

// knownVertices is a target that remembers which vertices it has written or
// found, so that each batch of edges need not ask for its ends again. It misses
// what others delete, as one load of a file does, so it is kept no longer than a
// backlog takes.
type knownVertices struct {
	target.Target

	mu      sync.RWMutex
	present map[xxh3.Uint128]struct{}
}

func newKnownVertices(t target.Target) *knownVertices {
	return &knownVertices{Target: t, present: map[xxh3.Uint128]struct{}{}}
}

func vertexOf(tag *model.Label, key model.Key) xxh3.Uint128 {
	return xxh3.Hash128Seed(key.Src, xxh3.HashString(tag.Name))
}

// add needs the lock.
func (k *knownVertices) add(tag *model.Label, key model.Key) {
	if len(k.present) < maxKnown {
		k.present[vertexOf(tag, key)] = struct{}{}
	}
}

// Write implements target.Target.
func (k *knownVertices) Write(ctx context.Context, b *target.Batch) error {
	err := k.Target.Write(ctx, b)
	if b.Label.Edge {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for i := range b.Changes {
		if key := b.Changes[i].Key; b.Mode == target.Delete {
			delete(k.present, vertexOf(b.Label, key))
		} else if err == nil {
			k.add(b.Label, key)
		}
	}
	return err
}

// Get implements target.Target. It answers by itself only where no column is read.
func (k *knownVertices) Get(ctx context.Context, label *model.Label, keys []model.Key, visit target.Visit) error {
	if label.Edge || len(label.Columns) > 0 {
		return k.Target.Get(ctx, label, keys, visit)
	}
	known, unknown := k.split(label, keys)
	for _, key := range known {
		if err := visit(key, nil); err != nil {
			return err
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return k.Target.Get(ctx, label, unknown, func(key model.Key, row model.Row) error {
		k.mu.Lock()
		k.add(label, key)
		k.mu.Unlock()
		return visit(key, row)
	})
}

func (k *knownVertices) split(tag *model.Label, keys []model.Key) (known, unknown []model.Key) {
	k.mu.RLock()
	defer k.mu.RUnlock()
	known = make([]model.Key, 0, len(keys))
	for _, key := range keys {
		if _, ok := k.present[vertexOf(tag, key)]; ok {
			known = append(known, key)
		} else {
			unknown = append(unknown, key)
		}
	}
	return known, unknown
}
