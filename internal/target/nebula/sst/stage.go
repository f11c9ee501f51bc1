package sst

import (
	"context"
	"errors"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

// Stage implements target.Stager. What files cannot express is written at once.
func (t *Target) Stage(ctx context.Context, b *target.Batch) error {
	if len(b.Changes) == 0 {
		return nil
	}
	table, err := t.WritableTable(ctx, b.Label)
	if err != nil {
		return err
	}
	if !fitsInFiles(table, b.Mode) {
		return t.Write(ctx, b)
	}
	t.flushing.RLock()
	defer t.flushing.RUnlock()
	spool, encoder, err := t.admit(ctx, table)
	if err != nil {
		return err
	}
	w := spool.Begin(b)
	var row, indexKey, indexValue []byte
	err = t.Complete(ctx, table, b, func(key model.Key, values []model.Value) {
		row = encoder.encode(row, values)
		w.AddRow(table, key, row)
		for i := range table.Indexes {
			indexKey = appendIndexKey(indexKey[:0], table, &table.Indexes[i], key, values)
			indexValue = appendIndexValue(indexValue[:0], table, values)
			w.AddIndexEntry(table.Space.Part(key.Src), indexKey, indexValue)
		}
	})
	if lost := w.End(); lost != nil {
		return lost
	}
	return err
}

func fitsInFiles(table *storage.Table, mode target.Mode) bool {
	switch {
	// A marker must be there when its write returns, and a full-text index is
	// fed from the raft log.
	case table.Name == model.MarkerTag, table.FullText:
		return false
	// No storaged can be asked whether it has heard of a new type, and one that
	// has not drops such rows when it compacts.
	case table.Retyped:
		return false
	case mode == target.Insert:
		return !hasGeoIndex(table)
	default:
		// Only the server knows which index entries an old row has.
		return mode == target.Put && len(table.Indexes) == 0
	}
}

// admit returns what is needed to stage a table's rows, once all replicas can read them.
func (t *Target) admit(ctx context.Context, table *storage.Table) (*storage.Spool, *rowEncoder, error) {
	t.admitting.Lock()
	defer t.admitting.Unlock()
	if t.spool == nil {
		t.spool = storage.NewSpool(table.Space, t.options.TempDir, t.options.MemoryBytes)
	}
	if t.spool.Space.ID != table.Space.ID {
		return nil, nil, errors.New("the space was created anew during the run; running again continues")
	}
	if t.encoders[table] == nil {
		if err := awaitReplicas(ctx, func() error { return t.CheckReplicas(ctx, table) }); err != nil {
			return nil, nil, err
		}
		if t.encoders == nil {
			t.encoders = map[*storage.Table]*rowEncoder{}
		}
		t.encoders[table] = newRowEncoder(table)
	}
	return t.spool, t.encoders[table], nil
}
