package nebula

import (
	"context"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

const ifAbsent = "IF NOT EXISTS "

// CreateNeedsRead reports whether IF NOT EXISTS alone would get a label's rows
// wrong. In a space with any edge index it keeps an edge's outgoing side but
// overwrites the incoming one, and it keeps a row that has expired.
func CreateNeedsRead(label *model.Label) bool { return label.Edge || label.TTL != 0 }

// create writes the keys that are absent.
func (w writer) create(ctx context.Context, changes []target.Change) error {
	if !CreateNeedsRead(w.label) {
		return w.insert(ctx, ifAbsent, changes)
	}
	whole := w
	var err error
	if whole.label, err = w.describeColumns(ctx, w.label.Name, w.label.Edge); err != nil {
		return err
	}
	absent, stored, err := whole.sortOut(ctx, changes)
	if err != nil {
		return err
	}
	option := ifAbsent
	if w.label.TTL != 0 {
		option = ""
	}
	if err := w.insert(ctx, option, absent); err != nil || !w.label.Edge {
		return err
	}
	// This completes an edge that an earlier try left half written.
	return whole.insert(ctx, ifAbsent, stored)
}

// sortOut returns the changes whose keys are absent, and the rows of the others.
func (w writer) sortOut(ctx context.Context, changes []target.Change) (absent, stored []target.Change, err error) {
	keys := make([]model.Key, len(changes))
	for i := range changes {
		keys[i] = changes[i].Key
	}
	found := map[string]bool{}
	var encoded []byte
	err = w.Get(ctx, w.label, keys, func(key model.Key, row model.Row) error {
		encoded = model.AppendKey(encoded[:0], key)
		found[string(encoded)] = true
		stored = append(stored, target.Change{Key: key.Clone(), Row: slices.Clone(row)})
		return nil
	})
	for _, change := range changes {
		if encoded = model.AppendKey(encoded[:0], change.Key); !found[string(encoded)] {
			absent = append(absent, change)
		}
	}
	return absent, stored, err
}
