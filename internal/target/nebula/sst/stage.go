package sst

import (
	"context"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

// Stage implements target.Stager. What files cannot express is written at once.
func (t *Target) Stage(ctx context.Context, pool *extsort.Pool, b *target.Batch) error {
	if t.HoldIn(pool); !storage.Stageable(b) {
		return t.Write(ctx, b)
	}
	table, err := t.WritableTable(ctx, b.Label)
	if err != nil {
		return err
	}
	if !fitsInFiles(table, b.Mode) {
		return t.Write(ctx, b)
	}
	encoder, err := t.encoder(ctx, table)
	if err != nil {
		return err
	}
	return t.Hold(table, func(r *storage.Records) error {
		var row, indexKey, indexValue []byte
		return t.Complete(ctx, table, b, func(key *model.Key, values []model.Value) {
			row = encoder.encode(row, values)
			r.AddRow(key, row)
			for i := range table.Indexes {
				indexKey = appendIndexKey(indexKey[:0], table, &table.Indexes[i], *key, values)
				indexValue = appendIndexValue(indexValue[:0], table, values)
				r.AddIndexEntry(key.Src, indexKey, indexValue)
			}
		})
	})
}

func fitsInFiles(table *storage.Table, mode target.Mode) bool {
	switch {
	// A full-text index is fed from the raft log.
	case table.FullText:
		return false
	// No storaged can be asked whether it has heard of a new type, and one that
	// has not drops such rows when it compacts.
	case table.Retyped:
		return false
	case mode == target.Insert:
		return !hasGeoIndex(table)
	default:
		// Only the server knows which index entries an old row has.
		return len(table.Indexes) == 0
	}
}

// encoder returns a table's encoder, once all replicas can read what it writes.
func (t *Target) encoder(ctx context.Context, table *storage.Table) (*rowEncoder, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.encoders[table] == nil {
		if err := awaitReplicas(ctx, func() error { return t.CheckReplicas(ctx, table) }); err != nil {
			return nil, err
		}
		t.encoders[table] = newRowEncoder(table)
	}
	return t.encoders[table], nil
}
